- route:
    from:
      uri: direct:in
      steps:
      - unmarshal:
          csv:
            useMaps: 'true'
      - marshal:
          csv:
            header: b,a
            delimiter: '|'
            recordSeparator: ;
            quoteMode: ALL
