- route:
    from:
      uri: direct:in
      steps:
      - split:
          tokenize: ','
          streaming: 'true'
          steps:
          - setHeader:
              name: SplitIndex
              simple: ${exchangeProperty.CamelSplitIndex}
          - setHeader:
              name: SplitSize
              simple: ${exchangeProperty.CamelSplitSize}
          - setHeader:
              name: SplitComplete
              simple: ${exchangeProperty.CamelSplitComplete}
          - to: mock:out
      - setHeader:
          name: SplitSize
          simple: ${exchangeProperty.CamelSplitSize}
