version: "2"

run:
  build-tags: [integration]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - makezero
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - wastedassign
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: error-return
        - name: unconditional-recursion
        - name: waitgroup-by-value
  exclusions:
    # Unchecked Close, Flush, os.Remove and printing.
    presets: [std-error-handling]
    rules:
      # The type of a handler fixes its results, which unparam cannot see through generics.
      - linters: [unparam]
        text: '\(error\) is always nil'

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
