- route:
    from:
      uri: direct:in
      steps:
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} contains 'b'
                steps:
                - setHeader:
                    name: r00
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r00
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r00
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} !contains 'b'
                steps:
                - setHeader:
                    name: r01
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r01
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r01
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} ~~ 'B'
                steps:
                - setHeader:
                    name: r02
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r02
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r02
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} !~~ 'B'
                steps:
                - setHeader:
                    name: r03
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r03
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r03
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} startsWith 'a'
                steps:
                - setHeader:
                    name: r04
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r04
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r04
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} !startsWith 'a'
                steps:
                - setHeader:
                    name: r05
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r05
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r05
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} endsWith 'c'
                steps:
                - setHeader:
                    name: r06
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r06
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r06
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} !endsWith 'c'
                steps:
                - setHeader:
                    name: r07
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r07
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r07
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} regex '\w+'
                steps:
                - setHeader:
                    name: r08
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r08
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r08
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} !regex '\d+'
                steps:
                - setHeader:
                    name: r09
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r09
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r09
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} in 'a, abc'
                steps:
                - setHeader:
                    name: r10
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r10
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r10
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} !in 'a,abc'
                steps:
                - setHeader:
                    name: r11
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r11
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r11
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} is 'String'
                steps:
                - setHeader:
                    name: r12
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r12
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r12
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} !is 'Integer'
                steps:
                - setHeader:
                    name: r13
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r13
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r13
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} contains ''
                steps:
                - setHeader:
                    name: r14
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r14
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r14
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} contains ${header.no}
                steps:
                - setHeader:
                    name: r15
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r15
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r15
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} == ${header.no}
                steps:
                - setHeader:
                    name: r16
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r16
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r16
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} =~ null
                steps:
                - setHeader:
                    name: r17
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r17
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r17
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} == '${header.p}bc'
                steps:
                - setHeader:
                    name: r18
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r18
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r18
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} in ${header.l}
                steps:
                - setHeader:
                    name: r19
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r19
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r19
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} contains 1
                steps:
                - setHeader:
                    name: r20
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r20
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r20
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} in ',,a'
                steps:
                - setHeader:
                    name: r21
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r21
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r21
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body.length()} > 2 && ${body} != null
                steps:
                - setHeader:
                    name: r22
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r22
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r22
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} != null && ${body.length()} > 2
                steps:
                - setHeader:
                    name: r23
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r23
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r23
                constant: ERR
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} startsWith ${header.no}
                steps:
                - setHeader:
                    name: r24
                    constant: T
              otherwise:
                steps:
                - setHeader:
                    name: r24
                    constant: F
          doCatch:
          - exception:
            - java.lang.Exception
            steps:
            - setHeader:
                name: r24
                constant: ERR
      - setBody:
          constant: end
