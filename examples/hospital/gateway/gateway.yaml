# Receives lab results over MLLP with TLS, and posts their observations to a FHIR server. The laboratory gets its ACK
# once the server has accepted them. A result that is sent twice is stored once. A time with no zone is read as UTC.
- route:
    id: results-to-fhir
    from:
      uri: mllp:{{mllp}}?certFile={{certFile}}&keyFile={{keyFile}}
      steps:
        - unmarshal: {hl7: {}}
        - validate: {expr: field("MSH-9-1") == "ORU" && field("MSH-9-2") == "R01"}
        - setBody:
            jq: |
              def instant: first(("%Y%m%d%H%M%S%z", "%Y%m%d%H%M%z", "%Y%m%d%H%M%S", "%Y%m%d%H%M") as $f | strptime($f)? | todate);
              def concept: {coding: [{code: .c1, display: .c2, system: {LN: "http://loinc.org", SCT: "http://snomed.info/sct"}[.c3 // ""]}]};
              .OBR as $orders | field("PID-3") as $patient | "\(field("MSH-4")).\(field("MSH-10"))" as $message
              | {resourceType: "Bundle", type: "transaction", entry: [.OBX[]? | .index as $n
                | ([$orders[] | select(.index < $n)] | last) as $order | "\($message).\($n)" as $id
                | {request: {method: "POST", url: "Observation", ifNoneExist: @uri "identifier=\($id)"}, resource: ({
                    resourceType: "Observation",
                    identifier: [{value: $id}],
                    status: ({F: "final", P: "preliminary", C: "corrected", X: "cancelled"}[.f11[0].c1 // ""] // "unknown"),
                    subject: {identifier: {value: $patient}},
                    code: (.f3[0] | concept),
                    effectiveDateTime: ((.f14[0].c1 // $order.f7[0].c1 | instant) // null),
                    interpretation: (if .f8 then [.f8[] | concept] else null end),
                    referenceRange: (if .f7 then [{text: .f7[0].c1}] else null end)
                  } + (if .f5 == null then {}
                    elif .f2[0].c1 == "NM" then {valueQuantity: {value: (.f5[0].c1 | tonumber), unit: .f6[0].c1}}
                    elif .f2[0].c1 | IN("CE", "CWE") then {valueCodeableConcept: (.f5[0] | concept)}
                    else {valueString: ([.f5[] | join(" ")] | join("\n"))} end))}]}
              | del(.. | nulls)
        - setHeader: {name: Content-Type, constant: application/fhir+json}
        - to:
            uri: "{{fhir}}"
            parameters: {oauth2TokenEndpoint: "{{tokenEndpoint}}", oauth2ClientId: gateway, oauth2ClientSecret: "{{clientSecret}}"}
