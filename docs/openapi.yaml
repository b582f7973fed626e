# The tests of route/admin compare this file with the handlers, so change the two together.
openapi: 3.1.0
info:
  title: Sakia's admin API
  version: "1"
  description: |
    A runner serves this API when it is started with --admin HOST:PORT. docs/admin.md explains tokens, roles and TLS.

    Each operation names the least role that it needs as x-role. The role operate includes view, and bodies and deploy each
    include operate. If the runner has no token file, every caller on loopback has the role operate.

    A request's body is a JSON object of up to 16 KiB; the edit of a dead letter and the operations of the role deploy may be
    larger. An empty body means {}, and a field that the server does not know is refused with 400. Responses leave out some
    fields when they are empty. Every command, and every request that reads messages, is recorded in the audit log.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: http://127.0.0.1:8080
security:
  - token: []
  - {}

paths:
  /healthz:
    get:
      tags: [health]
      operationId: getLiveness
      x-role: none
      summary: Check that the process is alive
      description: Always returns 200, because a restart fixes neither a stuck lane nor a broker that is down.
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Health"}}
        default: {$ref: "#/components/responses/Error"}
  /readyz:
    get:
      tags: [health]
      operationId: getReadiness
      x-role: none
      summary: Check that the instance is ready
      description: Returns 503 while the instance starts or stops, and while a problem affects the main flow.
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Health"}}
        "503":
          description: The instance is not ready.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Health"}}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      tags: [health]
      operationId: getMetrics
      x-role: view
      summary: Get the Prometheus metrics
      description: docs/operating.md lists the metrics.
      responses:
        "200":
          description: Success.
          content:
            text/plain: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /api/whoami:
    get:
      tags: [health]
      operationId: getIdentity
      x-role: view
      summary: Get the caller's name and role
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Identity"}}
        default: {$ref: "#/components/responses/Error"}
  /api/failures:
    get:
      tags: [health]
      operationId: listFailures
      x-role: view
      summary: List each route's last 100 failures
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Failure"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/monitors:
    get:
      tags: [health]
      operationId: listMonitors
      x-role: view
      summary: List the monitors
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Monitor"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/channels:
    get:
      tags: [health]
      operationId: listChannels
      x-role: view
      summary: List consumer lag and retention
      description: The brokers are asked at most every 10 seconds.
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Channel"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/audit:
    get:
      tags: [health]
      operationId: listAudit
      x-role: view
      summary: Read the audit log
      description: If reading fails part-way, the connection is aborted.
      parameters:
        - {name: recent, in: query, allowEmptyValue: true, schema: {type: string}, description: Return only the last 500 entries.}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/routes:
    get:
      tags: [routes]
      operationId: listRoutes
      x-role: view
      summary: List the routes
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Route"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/routes/{id}/start:
    parameters: [{$ref: "#/components/parameters/routes"}]
    post:
      tags: [routes]
      operationId: startRoute
      x-role: operate
      summary: Start a route
      description: >-
        Waits up to 5 seconds, and then reports the route's state in note. If the source fails, the response is 409
        and the route keeps retrying.
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/routes/{id}/stop:
    parameters: [{$ref: "#/components/parameters/routes"}]
    post:
      tags: [routes]
      operationId: stopRoute
      x-role: operate
      summary: Stop a route
      description: >-
        The source finishes its messages in flight and disconnects. The call waits up to 5 seconds, and then reports
        the route's state in note. The route stays stopped after a restart.
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/detours:
    get:
      tags: [routes]
      operationId: listDetours
      x-role: view
      summary: List the detours, and whether each is on
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {type: object, additionalProperties: {type: boolean}}}
        default: {$ref: "#/components/responses/Error"}
  /api/detours/{id}/on:
    parameters: [{$ref: "#/components/parameters/detours"}]
    post:
      tags: [routes]
      operationId: switchDetourOn
      x-role: operate
      summary: Switch a detour on
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/detours/{id}/off:
    parameters: [{$ref: "#/components/parameters/detours"}]
    post:
      tags: [routes]
      operationId: switchDetourOff
      x-role: operate
      summary: Switch a detour off
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/taps:
    get:
      tags: [taps]
      operationId: listTaps
      x-role: view
      summary: List the taps with their ledgers
      parameters:
        - {name: format, in: query, schema: {enum: [csv]}, description: Return the tap catalogue as CSV.}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Tap"}}}
            text/csv: {}
        default: {$ref: "#/components/responses/Error"}
  /api/taps/{id}/disable:
    parameters: [{$ref: "#/components/parameters/taps"}]
    post:
      tags: [taps]
      operationId: disableTap
      x-role: operate
      summary: Disable a tap
      description: Messages that reach a disabled tap count as filtered, and are not copied later.
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/taps/{id}/enable:
    parameters: [{$ref: "#/components/parameters/taps"}]
    post:
      tags: [taps]
      operationId: enableTap
      x-role: operate
      summary: Enable a tap
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/taps/{id}/filter:
    parameters: [{$ref: "#/components/parameters/taps"}]
    post:
      tags: [taps]
      operationId: filterTap
      x-role: operate
      summary: Override a tap's condition
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                value:
                  type: string
                  description: An expr condition. If it is empty, the tap's own condition applies again.
            example: {"value": "body.status == \"final\""}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/taps/{id}/sample:
    parameters: [{$ref: "#/components/parameters/taps"}]
    post:
      tags: [taps]
      operationId: sampleTap
      x-role: operate
      summary: Override a tap's sample
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                value: {type: string, description: "A percentage. If it is empty, the tap's own sample applies again."}
            example: {"value": "10%"}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/taps/{id}/adjust:
    parameters: [{$ref: "#/components/parameters/taps"}]
    post:
      tags: [taps]
      operationId: adjustTap
      x-role: operate
      summary: Override a tap's condition and sample together
      description: >-
        Either both change or neither does. Give at least one. A field that is left out stays unchanged, and an empty
        one restores the tap's own setting.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                filter: {type: string, description: An expr condition.}
                sample: {type: string, description: A percentage.}
            example: {"filter": "", "sample": "50%"}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/taps/{id}/resend:
    parameters: [{$ref: "#/components/parameters/taps"}]
    post:
      tags: [taps]
      operationId: resendCopies
      x-role: operate
      summary: Put a durable tap's set-aside copies back in its spool
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/attach:
    post:
      tags: [taps]
      operationId: attachLiveTap
      x-role: operate
      summary: Attach a live tap
      description: >-
        Without to, the response is a stream of JSON lines, and the tap ends when the client disconnects. With to, the
        response is one object with the tap's ID.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                target:
                  type: string
                  description: ROUTE, or ROUTE/STEP with the step's name or number. The tap copies what enters there.
                when:
                  type: string
                  description: An expr condition. Except for the role bodies, it sees the redacted copy.
                for: {type: string, description: How long the tap lasts. The default is 5m and the limit is 24h.}
                to: {type: string, description: An endpoint to send the copies to. It must be allowed with --admin-allow.}
                raw: {type: boolean, description: Return the content unredacted. It needs the role bodies.}
            example: {"target": "lab", "when": "body.status == \"final\"", "for": "1s"}
      responses:
        "200":
          description: Success.
          content:
            application/x-ndjson: {schema: {$ref: "#/components/schemas/LiveTapEvent"}}
            application/json: {schema: {$ref: "#/components/schemas/LiveTapEvent"}}
        default: {$ref: "#/components/responses/Error"}
  /api/stuck:
    get:
      tags: [stuck lanes]
      operationId: listStuck
      x-role: view
      summary: List the messages that stop a lane
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Stuck"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/stuck/{id}/peek:
    parameters: [{$ref: "#/components/parameters/stuck"}]
    post:
      tags: [stuck lanes]
      operationId: peekStuck
      x-role: operate
      summary: Read a stuck message
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                raw: {type: boolean, description: Return the content unredacted. It needs the role bodies.}
                whole: {type: boolean, description: Return the complete body instead of its first MiB.}
            example: {"whole": true}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Message"}}
        default: {$ref: "#/components/responses/Error"}
  /api/stuck/{id}/retry:
    parameters: [{$ref: "#/components/parameters/stuck"}]
    post:
      tags: [stuck lanes]
      operationId: retryStuck
      x-role: operate
      summary: Retry a stuck message now
      description: The response is 409 if the message fails again.
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/stuck/{id}/skip:
    parameters: [{$ref: "#/components/parameters/stuck"}]
    post:
      tags: [stuck lanes]
      operationId: skipStuck
      x-role: operate
      summary: Send a stuck message elsewhere, so that its lane continues
      description: The message is sent unredacted, with the headers of a dead letter.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                to:
                  type: string
                  description: >-
                    A kafka or amqp URI without options, or an endpoint that is allowed
                    with --admin-allow.
            example: {"to": "store:skipped"}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/stores:
    get:
      tags: [message stores]
      operationId: listStores
      x-role: view
      summary: List the message stores
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Store"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/stores/{id}/search:
    parameters: [{$ref: "#/components/parameters/stores"}]
    post:
      tags: [message stores]
      operationId: searchStore
      x-role: operate
      summary: Search a message store
      description: >-
        A page ends after 100 matches or 5 seconds, so it may be empty although more matches follow. Continue while
        the response has after.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              allOf: [{$ref: "#/components/schemas/StoreSelection"}]
              properties:
                whole: {type: boolean, description: "Return only the first match, with its complete body."}
            example: {"since": "6h", "when": "body.status == \"final\""}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/SearchResult"}}
        default: {$ref: "#/components/responses/Error"}
  /api/stores/{id}/export:
    parameters: [{$ref: "#/components/parameters/stores"}]
    post:
      tags: [message stores]
      operationId: exportStore
      x-role: operate
      summary: Export entries of a message store
      description: >-
        The response has one complete entry on each line. If reading fails part-way, the connection is aborted.
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/StoreSelection"
            example: {"since": "2026-04-07"}
      responses:
        "200":
          description: Success.
          content:
            application/x-ndjson: {schema: {$ref: "#/components/schemas/Entry"}}
        default: {$ref: "#/components/responses/Error"}
  /api/stores/{id}/verify:
    parameters: [{$ref: "#/components/parameters/stores"}]
    post:
      tags: [message stores]
      operationId: verifyStore
      x-role: operate
      summary: Verify a message store's hash chain
      description: >-
        The response is 409 if an entry was changed, removed or reordered. To check seals too, use sakia store verify.
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Verification"}}
        default: {$ref: "#/components/responses/Error"}
  /api/reconcile:
    post:
      tags: [message stores]
      operationId: reconcile
      x-role: operate
      summary: Check that a store has every message of a source
      description: The response is 200 with the signed report even if messages are missing.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              allOf: [{$ref: "#/components/schemas/Period"}]
              properties:
                source:
                  type: string
                  description: The URI of a Kafka topic, a folder or another store. A bare name means a store.
                store: {type: string, description: The name of the store to check.}
                offsets:
                  type: string
                  description: For a topic, a range such as 100-199, or ranges by partition such as 0:100-199,1:5-.
                tap: {type: string, description: Count only the copies of this tap.}
                channel:
                  type: string
                  description: When two stores are compared, count only the messages from this channel.
            example: {"source": "store:raw", "store": "audit", "since": "yesterday"}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/SignedReport"}}
        default: {$ref: "#/components/responses/Error"}
  /api/keys:
    get:
      tags: [business keys]
      operationId: listKeys
      x-role: view
      summary: List the names of the business keys
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {type: array, items: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /api/trace:
    post:
      tags: [business keys]
      operationId: trace
      x-role: operate
      summary: Show what happened to the messages with a business key
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/KeySearch"
            example: {"search": "order=4711"}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Timeline"}}
        default: {$ref: "#/components/responses/Error"}
  /api/subject/export:
    post:
      tags: [business keys]
      operationId: exportPerson
      x-role: bodies
      summary: Export everything that is stored about a person
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/KeySearch"
            example: {"search": "patient=MRN-700123"}
      responses:
        "200":
          description: Success.
          content:
            application/json:
              schema:
                type: object
                allOf: [{$ref: "#/components/schemas/PersonalData"}]
                properties:
                  items:
                    type: array
                    items: {$ref: "#/components/schemas/ExportedItem"}
                    description: The messages and records.
        default: {$ref: "#/components/responses/Error"}
  /api/subject/erase:
    post:
      tags: [business keys]
      operationId: erasePerson
      x-role: operate
      summary: Erase a person's data
      requestBody:
        content:
          application/json:
            schema:
              type: object
              allOf: [{$ref: "#/components/schemas/KeySearch"}]
              properties:
                reason: {type: string, description: "The reason, which is recorded in the store."}
                undelivered: {type: boolean, description: Also erase copies in spools and dead letters that are still open.}
                "yes":
                  type: boolean
                  description: Confirm the erasure. Without it, the response only lists what would be erased.
            example: {"search": "patient=MRN-700123", "reason": "request 2026/41"}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/PersonalData"}}
        default: {$ref: "#/components/responses/Error"}
  /api/dlq/list:
    post:
      tags: [dead letters]
      operationId: listDeadLetters
      x-role: operate
      summary: List dead letters by cause
      description: Listing a RabbitMQ queue moves its dead letters to the state layer.
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/DeadLetterSelection"
            example: {"status": "open", "since": "6h"}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/DeadLetterList"}}
        default: {$ref: "#/components/responses/Error"}
  /api/dlq/show:
    post:
      tags: [dead letters]
      operationId: showDeadLetters
      x-role: operate
      summary: Read dead letters
      description: The field ids is required.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              allOf: [{$ref: "#/components/schemas/DeadLetterSelection"}]
              properties:
                raw: {type: boolean, description: Return the content unredacted. It needs the role bodies.}
                whole: {type: boolean, description: Return complete bodies instead of their first 64 KiB.}
            example: {"ids": ["dead/1"]}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/DeadLetterContent"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/dlq/edit:
    post:
      tags: [dead letters]
      operationId: editDeadLetters
      x-role: bodies
      summary: Change what a redrive will send
      description: The original dead letter is kept.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              allOf: [{$ref: "#/components/schemas/DeadLetterSelection"}]
              properties:
                body: {type: string, description: "The new body. If it is left out, the body is unchanged."}
                headers:
                  type: object
                  additionalProperties: {type: [string, "null"]}
                  description: Headers to set. A null value removes the header.
                all: {type: boolean, description: Confirm that an empty selection is meant to cover every dead letter.}
                dry_run: {type: boolean, description: Only report what would be done.}
            example: {"ids": ["dead/1"], "headers": {"corrected": "yes"}}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/DeadLetterResults"}}
        default: {$ref: "#/components/responses/Error"}
  /api/dlq/redrive:
    post:
      tags: [dead letters]
      operationId: redriveDeadLetters
      x-role: operate
      summary: Send selected dead letters through their routes again
      requestBody:
        content:
          application/json:
            schema:
              type: object
              allOf: [{$ref: "#/components/schemas/DeadLetterSelection"}]
              properties:
                through: {type: string, description: The route to send them through instead of the one in which they failed.}
                to:
                  type: string
                  description: >-
                    An endpoint to send them to instead of a route. The same endpoints are allowed as for skip.
                without_headers:
                  type: boolean
                  description: >-
                    Send dead letters whose envelope is encrypted under another key, without the headers that the
                    envelope contains.
                all:
                  type: boolean
                  description: Not needed here, because an empty selection redrives every open dead letter.
                dry_run: {type: boolean, description: Only report what would be done.}
            example: {"cause": "validate", "dry_run": true}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/DeadLetterResults"}}
        default: {$ref: "#/components/responses/Error"}
  /api/dlq/discard:
    post:
      tags: [dead letters]
      operationId: discardDeadLetters
      x-role: operate
      summary: Discard dead letters
      requestBody:
        content:
          application/json:
            schema:
              type: object
              allOf: [{$ref: "#/components/schemas/DeadLetterSelection"}]
              properties:
                all: {type: boolean, description: Confirm that an empty selection is meant to cover every dead letter.}
                dry_run: {type: boolean, description: Only report what would be done.}
            example: {"all": true, "dry_run": true}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/DeadLetterResults"}}
        default: {$ref: "#/components/responses/Error"}
  /api/routes/{id}/resend:
    parameters: [{$ref: "#/components/parameters/routes"}]
    post:
      tags: [dead letters]
      operationId: resendDeadLetters
      x-role: operate
      summary: Send all of a route's dead letters through it again
      description: >-
        The response is 409 if any of them fails again or gets stuck, or if none gets through for a minute.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                from:
                  type: string
                  description: >-
                    The channel to read instead of the route's dead letter channel, such as one that messages were
                    skipped to.
                without_headers:
                  type: boolean
                  description: >-
                    Send dead letters whose envelope is encrypted under another key, without the headers that the
                    envelope contains.
            example: {"from": "store:skipped"}
      responses:
        "200": {$ref: "#/components/responses/Done"}
        default: {$ref: "#/components/responses/Error"}
  /api/versions:
    get:
      tags: [versions]
      operationId: listVersions
      x-role: deploy
      summary: List the history of the routes
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Version"}}}
        default: {$ref: "#/components/responses/Error"}
  /api/diff:
    post:
      tags: [versions]
      operationId: diff
      x-role: deploy
      summary: Compare route files
      description: Give file and text to compare them with what is running, or give version numbers.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              allOf: [{$ref: "#/components/schemas/RouteFile"}]
              properties:
                from: {type: integer, description: The older version. The default is what the version to replaced.}
                to: {type: integer, description: The newer version. The default is the latest.}
            example: {"from": 1, "to": 2}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Diff"}}
        default: {$ref: "#/components/responses/Error"}
  /api/deploy:
    post:
      tags: [versions]
      operationId: deploy
      x-role: deploy
      summary: Deploy a route file
      description: Its routes replace the running routes that have the same IDs, and the others are added.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              allOf: [{$ref: "#/components/schemas/RouteFile"}, {$ref: "#/components/schemas/ChangeOptions"}]
            example: {"file": "lab.yaml", "text": "- route: {id: lab, from: {uri: \"direct:in\", steps: [to: \"log:lab\"]}}", "why": "log each result"}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Change"}}
        default: {$ref: "#/components/responses/Error"}
  /api/rollback:
    post:
      tags: [versions]
      operationId: rollBack
      x-role: deploy
      summary: Go back to an earlier version
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                route:
                  type: string
                  description: The route to roll back. If it is left out, the latest change is undone.
                to: {type: integer, description: The version to go back to. The default is the route's previous version.}
                why: {type: string, description: "The reason, for the history and the audit log."}
                discard: {type: boolean, description: Allow the rollback to delete stored state that no step would own.}
            example: {"route": "lab", "why": "wrong units"}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Change"}}
        default: {$ref: "#/components/responses/Error"}
  /api/shadow:
    post:
      tags: [versions]
      operationId: startShadow
      x-role: deploy
      summary: Start a shadow
      description: The shadow runs on live traffic, or on the entries of a message store if store is given.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              allOf: [{$ref: "#/components/schemas/RouteFile"}, {$ref: "#/components/schemas/Period"}]
              properties:
                ignore:
                  type: array
                  items: {type: string}
                  description: Fields that are expected to differ, such as processed_at or MSH-7.
                for: {type: string, description: How long a shadow on live traffic lasts. The default is a day.}
                store:
                  type: string
                  description: >-
                    The message store to read. The fields since, until, channel and tap select its entries.
                channel: {type: string, description: Only messages that came from this channel.}
                tap: {type: string, description: Only copies that this tap made.}
            example: {"file": "lab.yaml", "text": "- route: {id: lab, from: {uri: \"direct:in\", steps: [to: \"log:lab\"]}}", "for": "10m"}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/ShadowReport"}}
        default: {$ref: "#/components/responses/Error"}
    get:
      tags: [versions]
      operationId: getShadow
      x-role: deploy
      summary: Get the report of the latest shadow
      description: The response is 404 if no shadow has been started.
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/ShadowReport"}}
        default: {$ref: "#/components/responses/Error"}
  /api/shadow/stop:
    post:
      tags: [versions]
      operationId: stopShadow
      x-role: deploy
      summary: Stop the shadow
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/ShadowReport"}}
        default: {$ref: "#/components/responses/Error"}
  /api/shadow/promote:
    post:
      tags: [versions]
      operationId: promoteShadow
      x-role: deploy
      summary: Deploy the file of the latest shadow
      description: It is refused if the live routes have changed since the shadow started.
      requestBody:
        content:
          application/json:
            schema:
              $ref: "#/components/schemas/ChangeOptions"
            example: {"why": "no differences in an hour"}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Change"}}
        default: {$ref: "#/components/responses/Error"}
  /api/shadow/case:
    post:
      tags: [versions]
      operationId: getShadowCase
      x-role: deploy
      summary: Get a difference as a route test
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                difference: {type: integer, description: The difference's number in the shadow's report.}
            example: {"difference": 1}
      responses:
        "200":
          description: Success.
          content:
            application/json: {schema: {$ref: "#/components/schemas/TestCase"}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: A secret from the file of --admin-tokens.}
  parameters:
    routes: {name: id, in: path, required: true, schema: {type: string}, description: The route's ID.}
    taps: {name: id, in: path, required: true, schema: {type: string}, description: The tap's ID.}
    detours: {name: id, in: path, required: true, schema: {type: string}, description: The detour's name.}
    stuck: {name: id, in: path, required: true, schema: {type: string}, description: The ID from GET /api/stuck.}
    stores: {name: id, in: path, required: true, schema: {type: string}, description: The store's name.}
  responses:
    Done:
      description: The command was carried out.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Done"}}
    Error:
      description: >-
        The status is 400 for an invalid request, 401 for a missing or wrong token, 403 if the caller's role or the
        host name is not allowed, 404 for an unknown ID or name, 413 for a body that is too large, and 409 if the
        request was valid but the work failed or was only partly done.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Error"}}
  schemas:
    Error:
      description: The body of every error response.
      type: object
      properties:
        error: {type: string, description: What went wrong.}
        result: {description: "If part of the work was done, the response that describes that part."}
    Health:
      description: Whether the instance is ready, and what it is waiting for.
      type: object
      properties:
        ready:
          type: boolean
          description: True while the engine runs, its sources are connected and no problem affects the main flow.
        problems:
          type: [array, "null"]
          items: {$ref: "#/components/schemas/Problem"}
          description: The current problems. The list is empty for a caller with no token.
    Problem:
      description: A condition that the engine keeps retrying, such as a stuck lane or a broker that is down.
      type: object
      properties:
        subject: {type: string, description: What has the problem.}
        cause: {type: string, description: The error. The role view gets it without any part that may quote a message.}
        since: {type: string, format: date-time, description: When the problem began.}
        advisory: {type: boolean, description: "True if the main flow is unaffected, so that the instance stays ready."}
    Identity:
      description: The caller, as the server has identified it.
      type: object
      properties:
        name:
          type: string
          description: The token's name, or local for a caller on loopback when the server has no tokens.
        role: {type: string, description: "One of view, operate, bodies and deploy."}
    Route:
      description: A route's structure, and its counts since this process started.
      type: object
      properties:
        id: {type: string, description: The route's ID.}
        source: {type: string, description: The endpoint that the route reads.}
        place: {type: string, description: The file and line that define the route.}
        state:
          type: string
          description: >-
            One of starting, running, failing, stopping and stopped. A route is failing while its source cannot
            connect or listen.
        problem: {type: string, description: Why the route is failing.}
        broker: {type: boolean, description: True if the source is a message broker.}
        observer:
          type: boolean
          description: True if the route reads through a subscription of its own, as the routes of a tap file do.
        dead_letter: {type: string, description: The route's dead letter channel.}
        steps:
          type: [array, "null"]
          items: {$ref: "#/components/schemas/Step"}
          description: The steps. The first is the source, with the number 0.
        rules:
          type: array
          items: {$ref: "#/components/schemas/Branch"}
          description: The steps of the route's error handlers and interceptors.
        messages: {type: integer, description: Messages that have entered the route.}
        failures: {type: integer, description: "Failures of the route's steps, handled or not. Retries are not counted."}
        duration: {$ref: "#/components/schemas/Distribution", description: The time that messages have spent in the route.}
    Step:
      description: One step of a route.
      type: object
      properties:
        number: {type: integer, description: "The step's number, by which a live tap can name it."}
        name: {type: string, description: "The step's ID or description, by which a live tap can also name it."}
        tap: {type: string, description: "The tap's ID, if the step is a wire tap."}
        detour: {type: string, description: "The detour's name, if the step is a detour."}
        sends: {type: array, items: {type: string}, description: The endpoints that the step sends to.}
        branches:
          type: array
          items: {$ref: "#/components/schemas/Branch"}
          description: The nested steps, such as the branches of a choice.
        messages: {type: integer, description: Messages that have entered the step.}
        failures: {type: integer, description: Messages that have failed in the step.}
    Branch:
      description: A sequence of nested steps.
      type: object
      properties:
        label: {type: string, description: "What the branch is, such as its condition."}
        steps: {type: [array, "null"], items: {$ref: "#/components/schemas/Step"}, description: The steps in order.}
    Distribution:
      description: A set of measured durations.
      type: object
      properties:
        count: {type: integer, description: How many durations were measured.}
        seconds: {type: number, description: Their sum in seconds.}
    Ledger:
      description: A tap's counters in this process. The field seen is always the sum of the other six.
      type: object
      properties:
        seen: {type: integer, description: Messages that have reached the tap.}
        delivered: {type: integer, description: Copies that the observer has confirmed.}
        filtered:
          type: integer
          description: >-
            Messages that were not copied because of the tap's condition, or because the tap was disabled or had
            expired.
        sampled_out: {type: integer, description: Messages that sampling left out.}
        dropped: {type: integer, description: "Copies that were discarded because there was no room, or at a shutdown."}
        failed: {type: integer, description: "Copies that could not be made, or that the observer refused."}
        pending: {type: integer, description: "Copies that are in the buffer or the spool, or being sent."}
    Tap:
      description: A wire tap, with its settings and its ledger.
      type: object
      allOf: [{$ref: "#/components/schemas/Ledger"}]
      properties:
        id: {type: string, description: The tap's ID.}
        route: {type: string, description: The route that contains the tap.}
        step: {type: integer, description: The tap's step number in that route.}
        place: {type: string, description: The file and line that define the tap.}
        source: {type: string, description: The endpoint that the route reads.}
        destination: {type: string, description: The observer.}
        delivery: {type: string, description: "One of best-effort, durable and block."}
        buffer: {type: integer, description: How many copies may wait in memory.}
        copy_mode: {type: string, description: "One of full, headers-only, payload-only and summary."}
        fields: {type: array, items: {type: string}, description: The only fields of the body that are copied.}
        redaction:
          type: string
          description: >-
            The redaction profile or policy. It is absent unless every copy is redacted before any step can send it.
        when: {type: string, description: "The condition in force, from the route or from an operator."}
        sample_percent: {type: number, description: The percentage of messages that is copied.}
        live: {type: boolean, description: True for a live tap.}
        expires: {type: string, format: date-time, description: When the tap stops copying.}
        owner: {type: string, description: Who is responsible for the tap.}
        purpose: {type: string, description: Why the tap exists.}
        legal_basis: {type: string, description: The legal basis for copying the data.}
        retention: {type: string, description: "How long the observer keeps copies, such as 7y."}
        review_by: {type: string, description: The date by which the tap is to be reviewed.}
        enabled: {type: boolean, description: False while an operator has disabled the tap.}
        changed: {type: boolean, description: True while an operator's setting overrides the route's.}
        volume: {$ref: "#/components/schemas/Volume", description: What the tap has delivered.}
        spool: {$ref: "#/components/schemas/Spool", description: The spool of a durable tap.}
        unknown_fields:
          $ref: "#/components/schemas/UnknownFields"
          description: The fields that the tap's redaction does not recognise.
    Volume:
      description: What a tap has delivered since this process started.
      type: object
      properties:
        bytes: {type: integer, description: The size of the delivered copies.}
        latency:
          $ref: "#/components/schemas/Distribution"
          description: The time from when a message entered the engine until the observer confirmed its copy.
        seconds: {type: number, description: How long the tap has been measured.}
        monthly_copies: {type: integer, description: The copies that the measured rate amounts to in 30 days.}
        monthly_bytes: {type: integer, description: "The bytes that it amounts to in 30 days, before compression."}
    Spool:
      description: The size of a durable tap's spool over all instances, updated about once a second.
      type: object
      properties:
        name: {type: string, description: "The spool's name, as ID@DESTINATION."}
        waiting: {type: integer, description: Copies that wait for the observer.}
        bytes: {type: integer, description: The size of those copies.}
        max_bytes: {type: integer, description: The spool's size limit.}
        set_aside: {type: integer, description: Copies that could not be delivered and wait for an operator.}
    UnknownFields:
      description: The fields that a tap's redaction has met in this process and does not recognise.
      type: object
      properties:
        count: {type: integer, description: "The number of distinct paths, up to 10,000."}
        paths:
          type: array
          items: {type: string}
          description: >-
            The 100 newest paths, with * for each name that looks personal. The role view does not get them.
    Stuck:
      description: A message that keeps failing, and so stops its lane.
      type: object
      properties:
        id:
          type: string
          description: The ID for peek, retry and skip. It is valid on this instance while the message is stuck.
        route: {type: string, description: The route.}
        tap: {type: string, description: "The tap, if the message is a tap's copy."}
        lane: {type: string, description: "The partition, queue or folder that is stopped."}
        step: {type: string, description: The step that fails.}
        message: {type: string, description: "The message's position, ID or file name."}
        since: {type: string, format: date-time, description: When the message first failed.}
        attempts: {type: integer, description: How often the step has been tried.}
        error:
          type: string
          description: The latest error. The role view gets it without any part that may quote the message.
    Failure:
      description: One failure of a step, whether or not an error handler dealt with it.
      type: object
      properties:
        time: {type: string, format: date-time, description: When the step failed.}
        route: {type: string, description: The route.}
        step: {type: string, description: The step.}
        message: {type: string, description: "The message's position, ID or file name."}
        error: {type: string, description: The error. The role view gets it without any part that may quote the message.}
    AuditEntry:
      description: Something that an operator has done.
      type: object
      properties:
        time: {type: string, format: date-time, description: When it was requested.}
        who: {type: string, description: "The token's name, or the system user who ran a command."}
        action: {type: string, description: "The action, such as disable, peek or search."}
        target: {type: string, description: "The route, tap, store or message that it concerned."}
        value:
          type: string
          description: >-
            The action's argument. Literal values in other people's searches and conditions are masked, except for the
            role bodies.
        outcome:
          type: string
          description: >-
            One of done, failed and unknown. It is unknown while the action runs, or if its process ended first.
    Monitor:
      description: Whether a monitor is keeping up with its sources.
      type: object
      properties:
        id: {type: string, description: The monitor's ID.}
        kind: {type: string, description: "The kind of monitor, such as deadline."}
        route: {type: string, description: The route that contains the monitor.}
        leading:
          type: boolean
          description: False while another instance does this monitor's work. The delay is then not reported here.
        delay_seconds:
          type: number
          description: How long the monitor has lagged behind its sources, or 0 if it is keeping up.
        cause: {type: string, description: Why the monitor lags.}
    Channel:
      description: What a broker reports about a topic or queue that a route reads or a tap writes.
      type: object
      properties:
        channel: {type: string, description: The topic or queue.}
        route: {type: string, description: The route that reads it.}
        tap: {type: string, description: The tap that writes it.}
        lag:
          type: [object, "null"]
          additionalProperties: {type: integer}
          description: The number of unread messages, by consumer group or queue.
        retention_ns:
          type: integer
          description: >-
            How long the broker keeps a message, in nanoseconds. It is negative for no limit, and 0 if unknown.
    Store:
      description: A message store.
      type: object
      properties:
        name: {type: string, description: The store's name.}
        first: {type: integer, description: The number of its oldest entry.}
        last: {type: integer, description: The number of its newest entry.}
        hold: {type: string, description: "The reason for a legal hold, if there is one."}
    Message:
      description: A message. It is redacted unless the request has set raw.
      type: object
      properties:
        time: {type: string, format: date-time, description: The message's time.}
        channel: {type: string, description: "The topic, queue or folder that it came from."}
        headers:
          type: [array, "null"]
          items: {type: array, items: {type: string}}
          description: The headers in order, each as a pair of name and value.
        body: {type: [string, "null"], description: "The body, or null for a message that has none."}
        base64: {type: boolean, description: "True if the body is not UTF-8, and is therefore given in Base64."}
        size: {type: integer, description: The size of the complete body in bytes.}
        cut: {type: boolean, description: True if the body is truncated. Set whole in the request to get all of it.}
    Period:
      description: >-
        A period of time. Each end is a date or time in UTC (2026-04-07, 2026-04-07T14:30:00+02:00), today, yesterday,
        or an age such as 30m, 6h or 7d.
      type: object
      properties:
        since: {type: string, description: "The start of the period, inclusive."}
        until: {type: string, description: "The end of the period, exclusive."}
    StoreSelection:
      description: >-
        Selects entries of a message store. An entry must match every field that is given. Its time is when it was
        tapped, or otherwise when it was stored.
      type: object
      allOf: [{$ref: "#/components/schemas/Period"}]
      properties:
        channel: {type: string, description: "Only messages that came from this topic, queue or folder."}
        tap: {type: string, description: Only copies that this tap made.}
        message_id:
          type: string
          description: >-
            Only the message with this ID. If a tap has redacted the ID, give its pseudonym; the role bodies may give
            the original.
        when:
          type: string
          description: >-
            Only messages for which this expr condition is true. It is the same as the flag --where of sakia store
            query. Except for the role bodies, it sees the redacted message.
        after:
          type: integer
          description: Only entries with a higher number. Pass the after of the previous page to get the next page.
        raw: {type: boolean, description: Return the messages unredacted. It needs the role bodies.}
    Entry:
      description: An entry of a message store.
      type: object
      allOf: [{$ref: "#/components/schemas/Message"}]
      properties:
        seq: {type: integer, description: The entry's number in the store.}
        tap: {type: string, description: The tap that made the copy.}
        message_id: {type: string, description: "The original message's ID, or its pseudonym if redaction would change it."}
        position:
          type: string
          description: The original message's position in its source, such as TOPIC/PARTITION/OFFSET.
        stored: {type: string, format: date-time, description: When the entry was stored.}
        hash: {type: string, description: "The entry's hash, which also covers the entry before it."}
    SearchResult:
      description: One page of a search.
      type: object
      properties:
        entries:
          type: array
          items: {$ref: "#/components/schemas/Entry"}
          description: Up to 100 matches, oldest first. Each body is truncated at 64 KiB.
        after:
          type: integer
          description: Present if more matches may follow. Repeat the request with this value as after.
        warning:
          type: string
          description: Says, for example, how many entries were left out because the condition failed on them.
    Verification:
      description: The result of verifying a store whose hash chain is intact.
      type: object
      properties:
        first: {type: integer, description: The number of the oldest entry. Retention has removed any earlier ones.}
        last: {type: integer, description: The number of the newest entry.}
        sealed:
          type: integer
          description: The newest entry that a seal covers. It is 0 here, because the API checks no seals.
        expired_before: {type: string, format: date-time, description: The cut-off time of the latest run of retention.}
        gaps:
          type: array
          items: {$ref: "#/components/schemas/Gap"}
          description: The periods for which the store is known to lack messages.
        erased: {type: integer, description: How many entries have had their content erased.}
        erasures:
          type: array
          items: {$ref: "#/components/schemas/Erasure"}
          description: The erasures that removed that content.
    Gap:
      description: A period in which a tap did not send the store everything that its route asks for.
      type: object
      properties:
        tap: {type: string, description: The tap.}
        cause:
          type: string
          description: >-
            It is disabled, filtered or sampled after an operator's command, and lost for copies that were dropped or
            failed.
        who: {type: string, description: The operator who gave the command.}
        copies: {type: integer, description: How many copies were lost.}
        from: {type: string, format: date-time, description: When the gap began.}
        until: {type: string, format: date-time, description: When the gap ended. It is absent if the gap is still open.}
    Erasure:
      description: The record of an erasure, which remains in the store.
      type: object
      properties:
        subject: {type: string, description: The business key with the person's pseudonym.}
        who: {type: string, description: Who erased the entries.}
        reason: {type: string, description: The reason that was given.}
        time: {type: string, format: date-time, description: When they were erased.}
        entries: {type: integer, description: How many entries were erased.}
    LiveTapEvent:
      description: One line of a live tap's stream. An empty object is a keep-alive.
      type: object
      properties:
        id: {type: string, description: "The live tap's ID, on the first line."}
        message: {$ref: "#/components/schemas/Message", description: A copy.}
        ledger: {$ref: "#/components/schemas/Ledger", description: "The tap's final counts, on the last line."}
        failed: {type: integer, description: How many copies the condition or the redaction has failed on so far.}
        error: {type: string, description: The latest of those errors.}
    Done:
      description: The response to a command that was carried out. It is usually an empty object.
      type: object
      properties:
        resent: {type: integer, description: "For a resend, how many messages were delivered."}
        others: {$ref: "#/components/schemas/ResendCounts", description: "For a resend, the counts of the other outcomes."}
        note: {type: string, description: "The outcome in words, if there is more to say than that the command is done."}
    ResendCounts:
      description: The messages of a resend that were not simply delivered.
      type: object
      properties:
        failed: {type: integer, description: Messages that failed again.}
        waiting: {type: integer, description: Copies that are back in their tap's spool and have not been tried yet.}
        without_headers:
          type: integer
          description: >-
            Dead letters that had no envelope, and were sent with only the headers that their endpoint had kept.
    KeySearch:
      description: A search by a business key.
      type: object
      properties:
        search:
          type: string
          description: >-
            KEY=VALUE, such as order=4711. A personal value must be given as its pseudonym, unless the caller has the
            role bodies.
    Timeline:
      description: What happened to the messages that have a business key.
      type: object
      properties:
        events:
          type: [array, "null"]
          items: {$ref: "#/components/schemas/TraceEvent"}
          description: The events, oldest first.
        notes: {type: array, items: {type: string}, description: What the timeline may lack.}
    TraceEvent:
      description: One event in the life of a message. It contains nothing from the message except business keys.
      type: object
      properties:
        time: {type: string, format: date-time, description: When it happened.}
        message: {type: string, description: The message's position in its source.}
        route: {type: string, description: The route.}
        what:
          type: string
          description: >-
            The kind of event: received, step, tap, sent, dead letter, stored, replayed, or an action on a dead
            letter.
        where: {type: string, description: "The source, step, tap, endpoint or store entry."}
        detail: {type: string, description: "More about the event, such as a receiver's response code."}
        trouble: {type: boolean, description: "True for a failure, a loss or a wait."}
    DeadLetterSelection:
      description: Selects dead letters. A dead letter must match every field that is given.
      type: object
      allOf: [{$ref: "#/components/schemas/Period"}]
      properties:
        channel:
          type: string
          description: The URI of one dead letter channel. The default is every channel that the routes have used.
        ids:
          type: array
          items: {type: string}
          description: The IDs or positions of dead letters, or of the messages that failed.
        cause: {type: string, description: "Text that occurs in the route, the step or the error, in any letter case."}
        where:
          type: string
          description: An expr condition on the message. Except for the role bodies, it sees the redacted message.
        status: {type: string, description: "One of open, queued, redriven, failed again, discarded and erased."}
    DeadLetterList:
      description: Dead letters, and their counts by cause.
      type: object
      properties:
        causes:
          type: [array, "null"]
          items: {$ref: "#/components/schemas/Cause"}
          description: The causes, starting with the one that has the most open dead letters.
        letters:
          type: [array, "null"]
          items: {$ref: "#/components/schemas/DeadLetter"}
          description: The first 500 dead letters.
        notes: {type: array, items: {type: string}, description: What the list may lack.}
    Cause:
      description: The dead letters that failed in the same way.
      type: object
      properties:
        cause: {type: string, description: "The route, the step and the error that they share."}
        open: {type: integer, description: How many of them are open.}
        letters: {type: integer, description: How many there are in all.}
    DeadLetter:
      description: A dead letter, without its content.
      type: object
      properties:
        id: {type: string, description: The dead letter's ID.}
        channel: {type: string, description: The dead letter channel.}
        place:
          type: string
          description: >-
            Its position or file name in that channel. It is absent if the dead letter has been moved to the state
            layer.
        failed_at: {type: string, format: date-time, description: When the message failed.}
        status: {type: string, description: "One of open, queued, redriven, failed again, discarded and erased."}
        edited: {type: boolean, description: True if it has been edited.}
        route: {type: string, description: The route in which the message failed.}
        step: {type: string, description: The step that failed.}
        attempts: {type: integer, description: How often the step was tried.}
        error: {type: string, description: The error.}
        cause: {type: string, description: The cause under which it is grouped.}
        message_id: {type: string, description: The ID of the message that failed.}
        position: {type: string, description: That message's position in its source.}
        history:
          type: array
          items: {$ref: "#/components/schemas/DeadLetterAction"}
          description: What has been done with the dead letter.
    DeadLetterAction:
      description: One thing that was done with a dead letter.
      type: object
      properties:
        time: {type: string, format: date-time, description: When it was done.}
        who: {type: string, description: Who did it.}
        action: {type: string, description: What was done.}
        through: {type: string, description: The route or the endpoint of a redrive.}
        detail: {type: string, description: Why a redrive failed.}
    DeadLetterContent:
      description: A dead letter with its message.
      type: object
      allOf: [{$ref: "#/components/schemas/DeadLetter"}]
      properties:
        message: {$ref: "#/components/schemas/Message", description: The message as a redrive would send it.}
        original: {$ref: "#/components/schemas/Message", description: The message as it was before an edit.}
        note:
          type: string
          description: >-
            Why the body shown is not the real one. A body that cannot be redacted is shown with x for each letter and
            9 for each digit.
    DeadLetterResults:
      description: The outcome of an action on dead letters.
      type: object
      properties:
        results:
          type: [array, "null"]
          items: {$ref: "#/components/schemas/DeadLetterResult"}
          description: The outcome for each dead letter.
        notes: {type: array, items: {type: string}, description: Further remarks.}
    DeadLetterResult:
      description: The outcome for one dead letter.
      type: object
      properties:
        id: {type: string, description: The dead letter's ID.}
        message_id: {type: string, description: The ID of the message that failed.}
        result:
          type: string
          description: The new status, or edited, skipped or failed. In a dry run it starts with "would be".
        detail: {type: string, description: Why it was skipped or failed.}
    SignedReport:
      description: >-
        A reconciliation report. Save the response byte for byte, and check it with sakia store verify --report.
      type: object
      properties:
        version: {type: integer, description: "The format's version, which is 1."}
        report: {$ref: "#/components/schemas/Report", description: The findings.}
        public_key: {type: string, description: The Ed25519 public key.}
        signature: {type: string, description: "The signature, in Base64. docs/reconciliation.md says what it covers."}
    Report:
      description: The findings of a reconciliation.
      type: object
      properties:
        time: {type: string, format: date-time, description: When it was made.}
        who: {type: string, description: Who asked for it.}
        source: {type: string, description: The source that was read.}
        store: {type: string, description: The store that was checked.}
        since: {type: string, format: date-time, description: The start of the period.}
        until: {type: string, format: date-time, description: The end of the period.}
        offsets: {type: string, description: The offsets that were asked for.}
        tap: {type: string, description: The tap that was asked for.}
        channel: {type: string, description: The channel that was asked for.}
        lanes:
          type: [array, "null"]
          items: {$ref: "#/components/schemas/Range"}
          description: The ranges of the source that were read.
        heads:
          type: [array, "null"]
          items: {$ref: "#/components/schemas/StoreHead"}
          description: The newest entry of each store at the time.
        messages: {type: integer, description: How many messages were compared.}
        counts:
          type: [object, "null"]
          additionalProperties: {type: integer}
          description: Those messages by verdict, such as stored, filtered or missing.
        missing:
          type: [array, "null"]
          items: {$ref: "#/components/schemas/MissingRange"}
          description: The ranges of messages that a store lacks.
        notes: {type: array, items: {type: string}, description: Further remarks.}
    Range:
      description: Consecutive messages of a partition, a folder or a store.
      type: object
      properties:
        lane: {type: string, description: "The partition, folder or store."}
        first: {type: string, description: "The first position, file name or entry."}
        last: {type: string, description: "The last position, file name or entry."}
        messages: {type: integer, description: How many messages the range contains.}
    MissingRange:
      description: Consecutive messages that a store lacks.
      type: object
      allOf: [{$ref: "#/components/schemas/Range"}]
      properties:
        store: {type: string, description: The store.}
        why: {type: string, description: What is known about why they are missing.}
    StoreHead:
      description: The newest entry of a store, whose hash covers all earlier entries.
      type: object
      properties:
        store: {type: string, description: The store.}
        entry: {type: integer, description: The entry's number.}
        hash: {type: string, description: The entry's hash.}
        gaps: {type: array, items: {$ref: "#/components/schemas/Gap"}, description: The store's known gaps.}
    PersonalData:
      description: Where data about a person is stored.
      type: object
      properties:
        subject: {type: string, description: The business key with the person's pseudonym.}
        holdings:
          type: [array, "null"]
          items: {$ref: "#/components/schemas/Holding"}
          description: The places that have the person's messages.
        unreached:
          type: [array, "null"]
          items: {type: string}
          description: Places that Sakia cannot search, such as brokers, which may have more.
        faults:
          type: array
          items: {type: string}
          description: Places that should have been searched but could not be read.
        refusal: {type: string, description: "Why nothing may be erased, such as a legal hold."}
        erased: {type: boolean, description: "True if the holdings have been erased, except those with the field stays."}
    Holding:
      description: The person's messages in one place.
      type: object
      properties:
        place: {type: string, description: "The store, spool, lake, dead letter channel or trail."}
        count: {type: integer, description: How many messages there are.}
        stays: {type: string, description: Why an erasure leaves them.}
    ExportedItem:
      description: >-
        A message about the person, or a tap's record of one. A record has events and none of a message's fields.
      type: object
      allOf: [{$ref: "#/components/schemas/Message"}]
      properties:
        place: {type: string, description: "The store, spool, lake, dead letter channel or trail."}
        ref: {type: string, description: Where the item is in that place.}
        events:
          type: array
          items: {$ref: "#/components/schemas/TraceEvent"}
          description: What a tap has recorded about the message.
    RouteFile:
      description: A route file that is sent to the instance.
      type: object
      properties:
        file:
          type: string
          description: The file's name. If the instance has loaded a file of that name, this is a new version of it.
        text: {type: string, description: "The file's content, in YAML or XML."}
    ChangeOptions:
      description: The reason for a change, and what it may do.
      type: object
      properties:
        why: {type: string, description: "The reason, for the history and the audit log."}
        remove: {type: boolean, description: Allow the change to remove the routes that the file no longer contains.}
        discard:
          type: boolean
          description: Allow the change to delete stored state that no step would own, such as a removed tap's spool.
    Change:
      description: What a change has done.
      type: object
      properties:
        versions: {type: array, items: {type: integer}, description: The numbers of the versions that it created.}
        added: {type: array, items: {type: string}, description: The IDs of the routes that it added.}
        replaced: {type: array, items: {type: string}, description: The IDs of the routes that it replaced.}
        removed: {type: array, items: {type: string}, description: The IDs of the routes that it removed.}
        notes:
          type: array
          items: {type: string}
          description: Further remarks, such as that an old version could not finish its messages.
    Version:
      description: One entry in the history of the routes.
      type: object
      properties:
        number: {type: integer, description: The version's number.}
        time: {type: string, format: date-time, description: When it was created.}
        who: {type: string, description: Who created it.}
        why: {type: string, description: The reason that was given.}
        action: {type: string, description: "One of file, deploy, promote and rollback."}
        file: {type: string, description: The route file's name.}
        routes: {type: [array, "null"], items: {type: string}, description: The routes that it added or changed.}
        removed: {type: array, items: {type: string}, description: The routes that it removed.}
        running: {type: array, items: {type: string}, description: The routes that this instance runs in this version.}
    Diff:
      description: The difference between two route files.
      type: object
      properties:
        diff: {type: string, description: "A unified diff, with secrets masked."}
    ShadowCounts:
      description: Messages by the result of their comparison. Each message is counted once.
      type: object
      properties:
        same: {type: integer, description: Both versions did the same.}
        different: {type: integer, description: The versions differed.}
        not_compared: {type: integer, description: "The message could not be compared, for one of the report's reasons."}
        skipped: {type: integer, description: The message arrived while the shadow was behind.}
    ShadowReport:
      description: What a shadow has found so far. All content in it is redacted.
      type: object
      allOf: [{$ref: "#/components/schemas/ShadowCounts"}]
      properties:
        file: {type: string, description: The file with the new version.}
        who: {type: string, description: Who started the shadow.}
        routes: {type: [array, "null"], items: {type: string}, description: The routes that are shadowed.}
        started: {type: string, format: date-time, description: When the shadow started.}
        store: {type: string, description: The message store that is compared. It is absent for live traffic.}
        ended: {type: string, description: Why the shadow has ended. It is absent while the shadow runs.}
        later:
          $ref: "#/components/schemas/ShadowCounts"
          description: The counts for messages that came out of the live routes' spools and aggregates.
        differences:
          type: [array, "null"]
          items: {$ref: "#/components/schemas/Difference"}
          description: The differences, starting with the most frequent. A message may count in several.
        reasons:
          type: [object, "null"]
          additionalProperties: {type: integer}
          description: Why messages were not compared, with the count for each reason.
        ignored:
          type: [object, "null"]
          additionalProperties: {type: integer}
          description: For each ignored field, the number of messages in which it differed.
        notes: {type: array, items: {type: string}, description: What the shadow cannot test.}
        diff: {type: string, description: How the file differs from what was running.}
    Difference:
      description: A group of messages that came out differently in the same way.
      type: object
      properties:
        number: {type: integer, description: "The difference's number, which does not change while the shadow runs."}
        kind: {type: string, description: "One of field, destination and error."}
        route: {type: string, description: The route.}
        step: {type: string, description: The step whose send or result differs.}
        what: {type: string, description: "The field's name, or how the destination or the error differs."}
        messages: {type: integer, description: How many messages differ in this way.}
        live: {type: string, description: The live version's value in the first of those messages.}
        shadow: {type: string, description: The new version's value in that message.}
    TestCase:
      description: A difference as a route test, with its messages redacted.
      type: object
      properties:
        route: {type: string, description: The route that the message enters.}
        entry: {type: string, description: "The later step at which it enters, such as the one after an aggregate."}
        message: {$ref: "#/components/schemas/TestMessage", description: The input.}
        replies:
          type: object
          additionalProperties: {type: array, items: {$ref: "#/components/schemas/TestMessage"}}
          description: The replies that steps get, by step and in order.
        expect: {$ref: "#/components/schemas/TestOutcome", description: What the live version does with the input.}
        shadow:
          $ref: "#/components/schemas/TestOutcome"
          description: >-
            What the new version does with it. That may be the same, if redaction has removed what the difference
            depends on.
        ignore: {type: array, items: {type: string}, description: The fields that are not compared.}
        isolate: {type: [array, "null"], items: {type: string}, description: The routes that run in the test.}
        file: {type: string, description: The file with the new version.}
    TestMessage:
      description: A message as the files of a route test contain it.
      type: object
      properties:
        body: {type: [string, "null"], description: "The body, or null."}
        headers: {type: [object, "null"], additionalProperties: {type: string}, description: "The headers, by name."}
    TestOutcome:
      description: What a route did with a test's input.
      type: object
      properties:
        result: {$ref: "#/components/schemas/TestMessage", description: The message as it left the route.}
        failure: {type: string, description: "The step that failed, if any."}
        sent:
          type: [object, "null"]
          additionalProperties: {type: array, items: {$ref: "#/components/schemas/TestMessage"}}
          description: The messages that were sent, by destination and in order.
