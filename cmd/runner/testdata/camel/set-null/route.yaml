- route:
    from:
      uri: direct:in
      steps:
      - setHeader:
          name: h
          header: 'no'
      - setBody:
          header: 'no'
      - to: mock:null
      - setBody:
          constant: ''
      - setHeader:
          name: e
          constant: ''
      - setHeader:
          name: t
          constant:
            expression: ' a '
            trim: 'false'
      - setHeader:
          name: i
          constant:
            expression: '07'
            resultType: int
      - setHeader:
          name: lit
          constant: ${body}\n
