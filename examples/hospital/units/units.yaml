# Converts glucose results to the unit that the clinicians read, and passes every result on to the medical record.
- route:
    id: lab-units
    from:
      uri: kafka:{{results}}?autoOffsetReset=earliest
      steps:
        - filter:
            expr: body.code == "2345-7" && body.unit == "mmol/L"
            steps:
              - setBody:
                  jq: '.value = (.value * 18.016 | round) | .unit = "mg/dL"'
        - setHeader: {name: mapped_at, simple: "${date:now:yyyy-MM-dd'T'HH:mm:ss.SSS}"}
        - wireTap: {id: WT-UNITS, uri: "store:units", redact: phi}
        - to: kafka:{{record}}
