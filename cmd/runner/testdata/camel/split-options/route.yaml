- route:
    from:
      uri: direct:in
      steps:
      - split:
          simple: ${body}
          delimiter: ;
          steps:
          - to: mock:semi
      - split:
          simple: ${body}
          delimiter: 'false'
          steps:
          - to: mock:single
      - split:
          tokenize:
            token: ;
            skipFirst: 'true'
          steps:
          - to: mock:skip
      - split:
          tokenize:
            token: ;
            group: '2'
            groupDelimiter: '|'
            skipFirst: 'true'
          steps:
          - to: mock:group
      - split:
          tokenize:
            token: ','
            source: header:h
          steps:
          - to: mock:head
      - split:
          tokenize: ;
          group: '2'
          steps:
          - to: mock:list
