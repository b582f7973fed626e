# This route simulates the hospital's systems. It publishes the generated traffic to their topics.
- route:
    id: simulation
    from:
      uri: traffic:hospital
      steps:
        - toD: kafka:${exchangeProperty.topic}
