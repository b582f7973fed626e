# Takes zips of invoices from a partner's SFTP server, and puts an answer to each file into its outbox.
- errorHandler:
    deadLetterChannel: {deadLetterUri: "file:unreadable"}
- route:
    id: batches
    from:
      uri: sftp:{{partner}}/inbox?include=.*\.zip&doneFileName=${file:name}.done
      steps:
        - unmarshal: {zipFile: {usingIterator: true}}
        - split:
            simple: ${body}
            streaming: true
            steps:
              - choice:
                  when: [{simple: "${file:ext} == 'xml'", steps: [to: "direct:ubl"]}]
                  otherwise: {steps: [to: "direct:edifact"]}
              - to: sftp:{{partner}}/outbox?fileName=${file:name.noext}.answer.${file:ext}

# An interchange has many invoices, and its CONTRL accepts or rejects each.
- route:
    id: edifact
    from:
      uri: direct:edifact
      steps:
        - acknowledge:
            steps:
              - validate: {expr: 'headers.edi_type == "INVOIC" && field("NAD[SU]-2") != nil'}
              - setVariable: {name: total, field: {expression: "MOA[77]-1-2", resultType: Double}}
              - to: direct:by-amount

# A UBL file is one invoice, and its answer is an ApplicationResponse. For all of EN 16931, name the official rules here.
- route:
    id: ubl
    from:
      uri: direct:ubl
      steps:
        - to: schematron:invoice.sch
        - filter:
            expr: headers.CamelSchematronValidationStatus == "SUCCESS"
            steps:
              - setVariable: {name: total, xpath: {expression: "/*/*/*[local-name()='PayableAmount']", resultType: Double}}
              - to: direct:by-amount
        - to: xslt:response.xsl

- route:
    id: by-amount
    from:
      uri: direct:by-amount
      steps:
        - validate: {expr: variables.total > 0}
        - choice:
            when: [{expr: variables.total > 10000, steps: [to: "file:review"]}]
            otherwise: {steps: [to: "file:approved"]}
