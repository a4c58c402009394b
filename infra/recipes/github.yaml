# GitHub's hosted MCP server, read-only: code, issues, pull requests and Actions logs.
#
# Copy the "github" block under your agent's "mcp", and set the secret GITHUB_MCP_TOKEN to a fine-grained personal
# access token that can read Contents, Issues, Pull requests and Actions. Everyone who can talk to the agent can read
# what the token can, so limit it to the repositories that they may all see.

agents:
  default:
    mcp:
      github:
        url: https://api.githubcopilot.com/mcp/readonly
        headers:
          Authorization: "Bearer ${GITHUB_MCP_TOKEN}"
          X-MCP-Toolsets: repos,issues,pull_requests,actions
        tools:
          "get_*": {approval: never, replay: safe}
          "list_*": {approval: never, replay: safe}
          "search_*": {approval: never, replay: safe}
          issue_read: {approval: never, replay: safe}
          pull_request_read: {approval: never, replay: safe}
          actions_get: {approval: never, replay: safe}
          actions_list: {approval: never, replay: safe}
          # To let it comment, take "readonly" off the url, give the token write access to Issues, and add:
          # add_issue_comment: {approval: never}
