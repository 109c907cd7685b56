version: "2"

run:
  build-tags: [browser, compat]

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
          files: ["**/sdk/*.go", "**/sdk/internal/**", "!$test"]
          deny:
            - pkg: github.com/payonce/payonce/adapters
              desc: the core knows no adapter
    misspell:
      ignore-rules: [succes, marchand, paiement, adresse, connexion, exemple]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
