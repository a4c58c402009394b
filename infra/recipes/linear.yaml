# Linear's hosted MCP server, read-only: issues, comments, projects, cycles and documents.
#
# Copy the "linear" block under your agent's "mcp", and set the secret LINEAR_MCP_TOKEN to an API key with the Read
# permission. Everyone who can talk to the agent can read what the key can, so limit it to teams that they may all see.

agents:
  default:
    mcp:
      linear:
        url: https://mcp.linear.app/mcp/readonly
        headers:
          Authorization: "Bearer ${LINEAR_MCP_TOKEN}"
        tools:
          "get_*": {approval: never, replay: safe}
          "list_*": {approval: never, replay: safe}
          # To let it comment, take "/readonly" off the url, let the key create comments, and add:
          # save_comment: {approval: never}
