tap:
  source_topic: amqp:queue:orders
  observer_topics:
    - lake
    - orders
    - uri: kpi
      expires: soon
  copy_mode: sampled
  pii_redaction: maybe
