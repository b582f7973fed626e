- route:
    from:
      uri: direct:in
      steps:
      - doTry:
          steps:
          - choice:
              when:
              - simple: ${body} == 10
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
              - simple: ${body} == '10'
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
              - simple: ${body} == 10.0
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
              - simple: ${body} > 9.5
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
              - simple: ${body} > 9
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
              - simple: ${body} < 100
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
              - simple: ${body} >= '10'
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
              - simple: ${body} != 10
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
              - simple: ${body} == ${header.n}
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
              - simple: ${body} > ${header.n}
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
              - simple: ${body} in '10,abc,'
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
              - simple: ${body} range '1..10'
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
              - simple: ${body} !range '1..10'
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
              - simple: ${body}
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
              - simple: ${body} < 5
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
              - simple: ${body} <= null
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
              - simple: ${body} =~ 10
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
              - simple: ${body} == true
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
              - simple: ${body} != false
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
              - simple: ${body} > -1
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
              - simple: ${body} == "abc"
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
              - simple: ${body} > '9.5'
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
      - setBody:
          constant: end
