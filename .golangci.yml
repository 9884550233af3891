version: "2"

run:
  allow-parallel-runners: true
  build-tags: [long, projects]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - nolintlint
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    # docs/dev/architecture.md explains these rules.
    depguard:
      rules:
        sql-is-in-persistence:
          files: ["**/*.go", "!**/persistence/**", "!**/internal/dev/**"]
          deny:
            - {pkg: database/sql, desc: add an operation to package persistence}
            - {pkg: modernc.org/sqlite, desc: add an operation to package persistence}
        actors-are-in-actors:
          files: ["**/*.go", "!**/actors/**"]
          deny:
            - {pkg: github.com/asynkron/protoactor-go, desc: "every actor is in actors, under its one root"}
        calls-go-down:
          files:
            - "**/*.go"
            - "!**/cmd/dshmcp/**"
            - "!**/tools/**"
            - "!**/internal/service/**"
            - "!**/internal/ui/**"
            - "!**/internal/dev/**"
          deny:
            - {pkg: dshmcp/internal/service, desc: nothing that an actor calls imports the front}
            - {pkg: dshmcp/tools, desc: nothing that an actor calls imports the front}
        the-fronts-parts-do-not-call-it:
          files: ["**/internal/service/*/**"]
          deny:
            - {pkg: dshmcp/internal/service$, desc: give the part the few things that it uses}
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # Error messages are read by people and models, and may be whole sentences.
      checks: [all, -ST1000, -ST1003, -ST1005, -ST1016, -ST1020, -ST1021, -ST1022]
  exclusions:
    presets:
      - std-error-handling

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
