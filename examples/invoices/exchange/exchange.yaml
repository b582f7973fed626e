# Reads zip archives of invoices from a partner's SFTP server, and writes a response for each file to the outbox there.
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

# An EDIFACT interchange contains many invoices. The response is a CONTRL message that accepts or rejects each one.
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

# A UBL file is one invoice, and the response is an ApplicationResponse. To validate all of EN 16931, replace
# invoice.sch with the official Schematron rules.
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
