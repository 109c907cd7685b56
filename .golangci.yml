version: "2"

run:
  build-tags: [browser, compat, long]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        core:
          files: ["**/sdk/*.go", "**/sdk/internal/**", "**/sdk/paytype/**", "!$test"]
          deny:
            - {pkg: "github.com/payonce/payonce/adapters", desc: &core the core knows no adapter and no surface}
            - {pkg: "github.com/payonce/payonce/wave", desc: *core}
            - {pkg: "github.com/payonce/payonce/cinetpay", desc: *core}
            - {pkg: "github.com/payonce/payonce/paydunya", desc: *core}
            - {pkg: "github.com/payonce/payonce/orangemoney", desc: *core}
            - {pkg: "github.com/payonce/payonce/cmd", desc: *core}
            - {pkg: "github.com/payonce/payonce/sdk/console", desc: *core}
            - {pkg: "github.com/payonce/payonce/sdk/sdktest", desc: *core}
        stages:
          files: ["**/sdk/internal/**", "!$test"]
          deny:
            - {pkg: "github.com/payonce/payonce/sdk$", desc: the stages know nothing of the app's face}
        pure:
          files: ["**/sdk/internal/rules/**", "**/sdk/internal/checks/schedule/**", "**/sdk/paytype/**", "!$test"]
          deny:
            - {pkg: "github.com/payonce/payonce/sdk/internal/pg", desc: &pure rules and types do no I/O}
            - {pkg: "github.com/payonce/payonce/sdk/internal/telemetry", desc: *pure}
            - {pkg: "database/sql", desc: *pure}
            - {pkg: "github.com/uptrace/bun", desc: *pure}
            - {pkg: "github.com/jackc/pgx", desc: *pure}
            - {pkg: "github.com/hibiken/asynq", desc: *pure}
            - {pkg: "github.com/redis/go-redis", desc: *pure}
            - {pkg: "go.opentelemetry.io", desc: *pure}
        adapters:
          files: ["**/adapters/*.go", "**/wave/*.go", "**/cinetpay/*.go", "**/paydunya/*.go", "**/orangemoney/*.go", "!$test"]
          deny:
            - {pkg: "github.com/payonce/payonce/sdk$", desc: &adapters an adapter imports paytype and the kit}
            - {pkg: "github.com/payonce/payonce/adapters/statement", desc: *adapters}
            - {pkg: "github.com/uptrace/bun", desc: *adapters}
            - {pkg: "github.com/jackc/pgx", desc: *adapters}
            - {pkg: "github.com/hibiken/asynq", desc: *adapters}
            - {pkg: "github.com/redis/go-redis", desc: *adapters}
            - {pkg: "go.opentelemetry.io", desc: *adapters}
        leaves:
          files: ["${config-path}/internal/**"]
          list-mode: lax
          allow: ["github.com/payonce/payonce/internal"]
          deny:
            - {pkg: "github.com/payonce/payonce", desc: internal holds only leaves}
        product:
          files: ["!${config-path}/tools/**"]
          deny:
            - {pkg: "github.com/payonce/payonce/tools", desc: the product imports none of this project's own tools}
    misspell:
      ignore-rules: [succes, marchand, paiement, adresse, connexion, exemple, activit, decembre, commandes, attendent, partiel, continuons, correspondant] # French
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
