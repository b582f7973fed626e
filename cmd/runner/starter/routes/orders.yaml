# yaml-language-server: $schema=../sakia.schema.json
# The {{placeholders}} are defined in application.properties. "sakia doc wireTap" lists a step's options.
- route:
    id: orders
    errorHandler:
      deadLetterChannel: "{{orders.dead}}"
    from:
      uri: "{{orders.in}}"
      steps:
        - wireTap:
            id: WT-ORDERS
            uri: "{{orders.audit}}"
            redact: redaction.yaml
            owner: finance
            purpose: Audit of orders
            legalBasis: legal obligation
        - setHeader:
            name: review
            expr: body.total > 1000
        - log: order ${body.id}, review ${header.review}
        - to: "{{orders.out}}"
