- route:
    from:
      uri: direct:in
      steps:
      - convertHeaderTo:
          name: t
          type: Long
      - setHeader:
          name: a
          simple: ${date-with-timezone:header.t:UTC:yyyy-MM-dd HH:mm:ss.SSS}
      - setHeader:
          name: b
          simple: ${date-with-timezone:header.t+1h30m:Europe/Paris:d MMM yy h:mm a Z}
