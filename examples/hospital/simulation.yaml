# In the place of the hospital's systems.
- route:
    id: simulation
    from:
      uri: traffic:hospital
      steps:
        - toD: kafka:${exchangeProperty.topic}
