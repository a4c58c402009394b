# Baton's config. As it stands it needs no secret. specs/config.md has every key, and infra/recipes/ has MCP servers
# to copy in. A misspelt key or a wrong value stops the build, with its line and the fix.

agents:
  default:
    instructions: |
      You help the platform team. Be brief, say what you checked, and say so when you do not know.

    # The first choice, then fallbacks: [anthropic/claude-sonnet-5-5, bedrock/us.anthropic.claude-sonnet-5-5].
    # "auto" is Bedrock on AWS. Elsewhere it is Anthropic or OpenAI if its key is set, or else the scripted demo.
    models: [auto]

    # What ends a runaway turn. These are the defaults.
    limits:
      steps: 500
      time: 6h
      dollars: 20        # a model with no known price is charged a high one; `baton check` says so
      tokens: 5_000_000  # for every model that has no price below

    # mcp:
    #   ops:                                       # the model sees ops_lookup and ops_restart
    #     url: https://mcp.example.com/mcp
    #     headers:
    #       Authorization: "Bearer ${OPS_TOKEN}"   # ${NAME} is a secret; while it is not set, this server is off
    #     deny: ["delete_*"]
    #     tools:                                   # a tool that is not named here waits for a person's approval
    #       lookup: {approval: never, replay: safe}
    #       restart: {approval: never}             # never run a second time after a crash
    #       deploy: {approvers: [S0614TZR7]}       # someone in this group decides, in the requester's place

# providers:
#   ollama:                                        # its models are ollama/<name>
#     api: chat_completions
#     base_url: http://localhost:11434/v1

# models:
#   anthropic/claude-sonnet-5-5:
#     price: {input: 2, output: 10, cache_read: 0.1, cache_write: 2.5}  # dollars a million tokens, in place of the list price

# daily_limits:
#   person: {dollars: 25, tokens: 10_000_000}
#   deployment: {dollars: 500, tokens: 200_000_000}
