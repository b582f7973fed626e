- route:
    from:
      uri: direct:in
      steps:
      - setHeader:
          name: a
          xpath:
            expression: /o/@n
            resultType: java.lang.Integer
      - filter:
          xpath: /o/p > 3 and not(/o/none)
          steps:
          - setBody:
              xpath: /o/i[2]
          - to: mock:out
      - choice:
          when:
          - xpath: /i/j
            steps:
            - transform:
                xpath:
                  expression: name(/i/*)
                  resultType: String
