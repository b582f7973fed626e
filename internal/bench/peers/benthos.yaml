# Benthos's contender in the in-memory benchmark. It uses one thread to keep messages in order, and batches because
# Benthos recommends them for speed.
http: {address: "${ADDRESS}"}
metrics: {json_api: {}}
logger: {level: "OFF"}
input:
  generate:
    interval: ""
    batch_size: 100
    mapping: |
      root = env("BODY")
      meta kind = "lab"
pipeline:
  threads: 1
  processors:
    - mutation: |
        root = if @kind != "lab" { deleted() }
        meta checked = "yes"
output:
  broker:
    pattern: fan_out
    outputs:
      - {label: copies, drop: {}}
      - switch:
          cases:
            - {check: this.status == "final", output: {label: originals, drop: {}}}
            - output: {drop: {}}
