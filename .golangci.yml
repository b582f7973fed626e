version: "2"
run:
  build-tags: [long]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      # Closing something that was only read, or writing to a terminal, leaves nothing to handle.
      # Files that were written are checked by hand, with their Sync.
      exclude-functions:
        - (io.Closer).Close
        - (*os.File).Close
        - (*os.Root).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    misspell:
      locale: UK
      mode: restricted
      ignore-rules: [harbor, mosquitto] # HIPAA's Safe Harbor, and a broker
    nolintlint:
      require-explanation: true
      require-specific: true
    staticcheck:
      # ST1005 objects to the question mark of "did you mean ...?".
      # The others would have the code of every library analysed too, which takes half of the linter's time.
      checks: [all, -ST1005, -S1011, -SA4017, -SA4018, -SA4023, -SA5012]
  exclusions:
    rules:
      - linters: [errcheck]
        source: 'defer \w+\.Close\(\)'
      # Its functions share a table, and so a signature.
      - linters: [unparam]
        path: dsl/lang/simplecalls.go
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
