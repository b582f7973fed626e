- routeTemplate:
    id: t
    parameters:
    - name: name
    - name: opt
      required: 'false'
    route:
      from:
        uri: direct:{{name}}
        steps:
        - setBody:
            simple: ${body} {{name}} ${routeId} {{other:fallback}}
- route:
    from:
      uri: direct:in
      steps:
      - to: direct:one
      - to: direct:two
- templatedRoute:
    routeTemplateRef: t
    routeId: r1
    parameters:
    - name: name
      value: one
- templatedRoute:
    routeTemplateRef: t
    routeId: r2
    parameters:
    - name: name
      value: two
