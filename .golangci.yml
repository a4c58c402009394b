version: "2"
run:
  build-tags: [conformance]
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - forbidigo
    - gosec
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    misspell:
      ignore-rules: [cancelled, cancelling]
    nolintlint:
      require-explanation: true
      require-specific: true
    gosec:
      # These flag every file path, command and URL that comes from a flag or the config, and every integer conversion.
      excludes: [G115, G204, G304, G702, G703, G704]
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: the core is told the time
    depguard:
      rules:
        core:
          list-mode: strict
          files: ["**/pkg/internal/conversation/*.go", "!$test"]
          allow:
            - bytes
            - cmp
            - crypto/sha256
            - encoding/hex
            - encoding/json
            - errors
            - fmt
            - maps
            - reflect
            - regexp
            - slices
            - strconv
            - strings
            - sync
            - time
            - unicode
            - github.com/baton-agent/baton/pkg/internal/text/clip
            - github.com/baton-agent/baton/pkg/internal/text/tokens
            - github.com/baton-agent/baton/pkg/internal/text/markdown
            - github.com/baton-agent/baton/pkg/internal/conversation/timetable
            - github.com/baton-agent/baton/pkg/model
        contracts:
          list-mode: strict
          files: ["**/pkg/model/*.go", "**/pkg/tool/*.go", "!$test"]
          allow: [$gostd, github.com/google/jsonschema-go]
        inward:
          files: ["**/pkg/internal/**", "!**/pkg/internal/testing/sim/*.go", "!**/pkg/internal/testing/world/*.go", "!$test"]
          deny:
            - {pkg: github.com/baton-agent/baton/pkg/api, desc: "handlers import the internals, never the reverse"}
            - {pkg: github.com/baton-agent/baton/pkg/heartbeat, desc: "handlers import the internals, never the reverse"}
            - {pkg: github.com/baton-agent/baton/pkg/ingress, desc: "handlers import the internals, never the reverse"}
            - {pkg: github.com/baton-agent/baton/pkg/worker, desc: "handlers import the internals, never the reverse"}
            - {pkg: github.com/baton-agent/baton/pkg/ops, desc: "ops imports the internals, never the reverse"}
            - {pkg: github.com/baton-agent/baton/pkg/batontest, desc: "stand-ins are for tests and the local stack"}
        library:
          files: ["**/pkg/**"]
          deny:
            - {pkg: github.com/baton-agent/baton/infra, desc: "pkg does not know the command"}
        light:
          files: ["**/pkg/ingress/*.go", "**/pkg/heartbeat/*.go", "**/pkg/api/*.go", "!$test"]
          deny:
            - {pkg: github.com/baton-agent/baton/pkg/internal/llm/provider, desc: "only the worker calls a model"}
            - {pkg: github.com/baton-agent/baton/pkg/internal/surface/slack/webapi, desc: "only the worker calls Slack"}
            - {pkg: github.com/baton-agent/baton/pkg/internal/runner, desc: "only the worker runs a turn"}
            - {pkg: github.com/baton-agent/baton/pkg/internal/runner/effect, desc: "only the worker performs effects"}
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: pkg/internal/(conversation|markdown)/
      - linters: [gosec]
        path: _test\.go
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
