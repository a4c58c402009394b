# Sentry's hosted MCP server, read-only: issues, events and traces.
#
# Copy the "sentry" block under your agent's "mcp", and set the secret SENTRY_MCP_TOKEN to a user auth token with the
# scopes org:read, project:read, team:read and event:read. Everyone who can talk to the agent can read what the token can.

agents:
  default:
    mcp:
      sentry:
        # The skill "inspect" has the tools that read.
        url: https://mcp.sentry.dev/mcp?skills=inspect
        headers:
          # Not "Bearer", which this server keeps for its own OAuth tokens.
          Authorization: "Sentry-Bearer ${SENTRY_MCP_TOKEN}"
        timeout: 2m  # a search may call a model of Sentry's own
        # Some versions of the server also have execute_sentry_tool, which runs any other tool. It stays off.
        tools:
          "find_*": {approval: never, replay: safe}
          "get_*": {approval: never, replay: safe}
          "search_*": {approval: never, replay: safe}
