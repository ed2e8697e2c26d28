openapi: 3.0.3
info:
  title: qfleet
  version: "1"
  description: |
    The API of a producer; any of them serves it. The operator's token (--token) is good for every route, and the
    webhook's (--webhook-token) only for POST /v1/bundles. A producer with neither listens on loopback and asks for none.
    Answers may gain fields. A body that is too large gets 413, and too many calls get 429 with Retry-After.
  license: {name: Apache-2.0}
security: [{bearer: []}]
paths:
  /v1/bundles:
    post:
      operationId: hint
      summary: Tell the producer to look at its source. The body is ignored.
      security: [{bearer: []}, {gitlab: []}, {github: []}]
      responses:
        "202":
          description: Taken.
          content: {application/json: {schema: {type: object, properties: {status: {type: string}}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/status:
    get:
      operationId: status
      summary: The bundle, clusters, backlog, workers and pauses.
      responses:
        "200": {description: The fleet., content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/targets:
    get:
      operationId: targets
      summary: A page of targets, in order of name.
      parameters:
        - {name: search, in: query, schema: {type: string}, description: "Words, each of which must be in the name."}
        - {name: cluster, in: query, schema: {type: string}, description: A name as in the status.}
        - {name: phase, in: query, schema: {type: string}, description: "Phases, with commas between, of which a step must be in one."}
        - &limit {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 200}}
        - &after {name: after, in: query, schema: {type: string}, description: The last page's next.}
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/Targets"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/commits:
    get:
      operationId: commits
      summary: A page of at most 50 accepted bundles, newest first.
      parameters: [*limit, *after]
      responses:
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/Commits"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/targets/{target}:
    get:
      operationId: target
      summary: One target's steps and recent actions.
      parameters:
        - {name: target, in: path, required: true, schema: {type: string}, description: "CLUSTER/NAMESPACE, CLUSTER or KIND:NAME. Slashes may be escaped."}
      responses:
        "200": {description: The target., content: {application/json: {schema: {$ref: "#/components/schemas/Target"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/commits/{commit}:
    get:
      operationId: verdict
      summary: The verdict on a commit, as of now.
      parameters:
        - {name: commit, in: path, required: true, schema: {type: string}, description: "A sha, or its first four digits or more. One that fits two known commits is refused with 404."}
        - {name: time, in: query, schema: {type: string}, description: "The commit's time, in Unix seconds or RFC 3339. With it, a commit that a newer bundle overtook is recognised. A Git source needs none."}
      responses:
        "200": {description: The verdict., content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/steps:
    get:
      operationId: steps
      summary: A page of steps, in order of target.
      parameters: &stepQuery
        - {name: cluster, in: query, schema: {type: string}}
        - {name: namespace, in: query, schema: {type: string}}
        - {name: integration, in: query, schema: {type: string}}
        - {name: target, in: query, schema: {type: string}, description: One target exactly.}
        - {name: phase, in: query, schema: {type: string}, description: "Phases, with commas between."}
        - {name: cause, in: query, schema: {type: string}}
        - {name: discarded, in: query, schema: {type: boolean}, description: Include discarded dead letters.}
        - {name: planned, in: query, schema: {type: boolean}, description: Only steps for which a dry run would have written.}
        - {name: noted, in: query, schema: {type: boolean}, description: Only steps with a warning.}
        - {name: holding, in: query, schema: {type: boolean}, description: Only steps whose deletions are held.}
        - {name: heldBy, in: query, schema: {type: string}, description: Only steps whose deletions are held for this commit.}
        - *limit
        - *after
      responses: &page
        "200": {description: A page., content: {application/json: {schema: {$ref: "#/components/schemas/Page"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/dead-letters:
    get: {operationId: deadLetters, summary: A page of the steps in phase dead., parameters: *stepQuery, responses: *page}
  /v1/dead-letters/causes:
    get:
      operationId: causes
      summary: Dead letters by cause, the commonest first.
      parameters: [*limit]
      responses:
        "200": {description: The first causes., content: {application/json: {schema: {$ref: "#/components/schemas/Causes"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/approve:
    post:
      operationId: approve
      summary: Lift the deletion budget for a commit.
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, additionalProperties: false, required: [commit], properties: {commit: {type: string}, by: {type: string}}}
      responses:
        "200": {description: What was held until now., content: {application/json: {schema: {$ref: "#/components/schemas/Held"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/dead-letters/replay:
    post:
      operationId: replay
      summary: Run dead letters again, with the newest spec.
      requestBody: &order {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
      responses: &result
        "200": {description: What was done., content: {application/json: {schema: {$ref: "#/components/schemas/Result"}}}}
        default: {$ref: "#/components/responses/Failure"}
  /v1/dead-letters/discard:
    post: {operationId: discard, summary: Silence dead letters until their specs change., requestBody: *order, responses: *result}
  /v1/pause:
    post: {operationId: pause, summary: Keep steps from starting., requestBody: *order, responses: *result}
  /v1/resume:
    post: {operationId: resume, summary: End the pauses that lie within the order., requestBody: *order, responses: *result}
  /v1/resync:
    post: {operationId: resync, summary: "Repair drift. Large clusters are surveyed, unless the order is full or names more than a cluster.", requestBody: *order, responses: *result}
  /v1/openapi.yaml:
    get: {operationId: describe, summary: This description., security: [], responses: {"200": {description: OpenAPI.}}}
  /metrics:
    get: {operationId: metrics, summary: Prometheus metrics., security: [], responses: {"200": {description: Metrics.}}}
  /healthz:
    get: {operationId: healthz, summary: Fails if the process is stuck., security: [], responses: &probe {"200": {description: Fine.}, "503": {description: "The reason, as text."}}}
  /readyz:
    get: {operationId: readyz, summary: "Fails before the first look at the source, and without NATS.", security: [], responses: *probe}
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    gitlab: {type: apiKey, in: header, name: X-Gitlab-Token}
    github: {type: apiKey, in: header, name: X-Hub-Signature-256, description: "sha256= and the HMAC of the body, keyed by the token."}
  responses:
    Failure:
      description: "400 for a bad request, 401 or 403 for the token, 404 for what the bundle lacks, 503 without NATS."
      content: {application/json: {schema: {type: object, required: [error], properties: {error: {type: string}}}}}
  schemas:
    Status:
      type: object
      required: [dryRun, bundle, problems, leader, targets, steps, backlog, oldestItemSeconds, clusters, workers, pauses]
      properties:
        <<: &tally
          targets: {type: integer}
          steps: {type: object, additionalProperties: {type: integer}, description: Counts by phase.}
          discarded: {type: integer}
          noted: {type: integer, description: Steps with a warning.}
          planned: {type: integer, description: Writes that a dry run would have made.}
          heldDeletions: {type: integer}
          backlog: {type: object, additionalProperties: {type: integer}, description: "Queued and running items by lane: hi for changes, lo for resyncs."}
        dryRun: {type: boolean}
        bundle:
          type: object
          nullable: true
          properties: &origin
            number: {type: integer}
            commit: {type: string}
            time: &time {type: string, format: date-time}
            accepted: *time
            author: &author {type: string, maxLength: 64, description: "The name of the commit's author, from Git or a clean checkout."}
            subject: &subject {type: string, maxLength: 120, description: The first line of its message.}
        sourceError: {type: string}
        problems: &problems
          type: array
          items: {type: object, properties: {file: {type: string}, error: {type: string}}}
          description: Datafiles that are invalid or cannot be read; at most 500.
        moreProblems: &moreProblems {type: integer, description: How many are not in problems.}
        fileWarnings: &fileWarnings
          type: array
          items: {type: object, properties: {file: {type: string}, error: {type: string}}}
          description: Faults of the newest bundle's files that fail nothing, such as a skipped file; at most 100.
        unreadable: &unreadable
          type: array
          items: {type: object, properties: {record: {type: string}, error: {type: string}}}
          description: Records in NATS that are corrupt, or of a later release. A verdict lists only specs, and fails on them.
        leader: {type: string}
        holds: &holds {type: array, items: {$ref: "#/components/schemas/Held"}}
        budget: {type: object, properties: {objects: {type: integer}, critical: {type: integer}}, description: A budget of -1 means no limit.}
        repoUrl: {type: string, description: app-interface's.}
        oldestItemSeconds: {type: object, additionalProperties: {type: number}}
        clusters:
          type: array
          items:
            type: object
            properties:
              <<: *tally
              name: {type: string}
              internal: {type: boolean}
              spanning: {type: boolean, description: "It is no cluster, but a kind of target that has none."}
              quarantine: {type: string, description: Why it cannot be reached.}
              wantedSlots: {type: integer}
        workers:
          type: array
          items:
            type: object
            properties: {id: {type: string}, version: {type: string}, scope: {type: string}, slots: {type: integer}, busy: {type: integer}, started: *time, seen: *time}
        pauses: &pauses
          type: array
          items:
            type: object
            properties:
              <<: &selector
                cluster: {type: string}
                namespace: {type: string}
                target: {type: string}
                integration: {type: string}
              reason: {type: string}
              by: {type: string}
              since: *time
    Step:
      type: object
      required: [target, cluster, namespace, integration, phase, error, attempts, commit, files]
      properties:
        <<: *selector
        instance: {type: string}
        phase: {type: string, enum: [done, pending, waiting, retrying, parked, paused, dead]}
        running: {type: boolean}
        discarded: {type: boolean}
        held: {type: boolean, description: "It waits, and is unlikely to get on unless a person acts."}
        error: {type: string, description: "The failure, or what the step waits for."}
        code: {type: string, description: "The same for programs: a reason code of docs/operations.md. Later releases may add codes."}
        blockedOn:
          type: array
          items: {type: object, properties: {step: {type: string}, cluster: {type: string}, detail: {type: string}}}
          description: The steps of its target, or the clusters, that it waits for.
        attempts: {type: integer}
        commit: {type: string, description: The commit that last changed what the step wants.}
        since: *time
        ran: *time
        due: *time
        files: {type: array, items: {type: string}, description: Paths in app-interface.}
        notes: {type: array, items: {type: string}}
        planned:
          type: array
          items:
            type: object
            properties: &action {verb: {type: string}, kind: {type: string}, name: {type: string}, detail: {type: string}}
        hold:
          type: object
          description: Its deletions that wait for a commit's approval.
          properties: {bundle: {type: integer}, commit: {type: string}, count: {type: integer}, critical: {type: boolean}, first: {type: array, items: {type: string}}}
        cause: {type: string, description: The same for failures that differ only in where they happened.}
        causeText: {type: string}
    Page:
      type: object
      required: [items, total]
      properties:
        items: &steps {type: array, items: {$ref: "#/components/schemas/Step"}}
        <<: &paging
          total: {type: integer}
          next: {type: string, description: Absent on the last page.}
    Targets:
      type: object
      required: [items, total]
      properties:
        <<: *paging
        items:
          type: array
          items:
            type: object
            description: The phase and the error are those of its worst step.
            properties: {target: {type: string}, phase: {type: string}, error: {type: string}, steps: {type: integer}, commit: {type: string}, ran: *time}
    Commits:
      type: object
      required: [items, total]
      properties:
        <<: *paging
        items:
          type: array
          items:
            type: object
            properties: {<<: *origin, outcome: {type: string}, targets: {type: integer}, done: {type: integer}, applied: *time, heldDeletions: {type: integer}}
    Causes:
      type: object
      required: [items, total]
      properties:
        total: {type: integer}
        items:
          type: array
          items: {type: object, properties: {cause: {type: string}, text: {type: string}, count: {type: integer}, first: *steps}}
    Held:
      type: object
      description: The deletions that wait for one commit's approval.
      required: [commit, deletions, critical, steps]
      properties:
        commit: {type: string}
        deletions: {type: integer}
        critical: {type: integer, description: "Those among them of namespaces, machine pools and external resources."}
        steps: {type: integer}
    Target:
      type: object
      required: [target, steps, recent]
      properties:
        target: {type: string}
        worker: {type: string}
        steps: *steps
        recent:
          type: array
          items: {type: object, properties: {<<: *action, step: {type: string}, commit: {type: string}, at: *time}}
    Verdict:
      type: object
      required: [commit, outcome, targets, done, behind, behindTotal, problems, dryRun]
      properties:
        commit: {type: string}
        outcome: {type: string, enum: [unseen, applying, blocked, failed, applied]}
        author: *author
        subject: *subject
        via: {type: string, description: The later commit whose bundle brought this one's changes.}
        targets: {type: integer}
        done: {type: integer}
        behind: *steps
        holds: *holds
        applied: {type: string, format: date-time, description: "When the last step was done, if all are and that is known."}
        behindTotal: {type: integer, description: behind has at most 100 of them.}
        warnings:
          type: array
          description: The notes of the steps that the commit touched, such as fields that a server has dropped. They do not change the outcome.
          items:
            type: object
            required: [target, integration, text]
            properties: {target: {type: string}, integration: {type: string}, text: {type: string}}
        warningsTotal: {type: integer, description: warnings has at most 100 of them.}
        problems: *problems
        moreProblems: *moreProblems
        fileWarnings: *fileWarnings
        unreadable: *unreadable
        sourceError: {type: string}
        rolledBackTo: {type: string, description: The older commit that an operator has had the fleet go back to.}
        dryRun: {type: boolean}
    Order:
      type: object
      additionalProperties: false
      description: It must narrow, or set all.
      properties:
        <<: *selector
        all: {type: boolean}
        cause: {type: string, description: For replay and discard.}
        dryRun: {type: boolean, description: For replay and discard.}
        reason: {type: string, description: For pause.}
        acceptOlder: {type: boolean, description: For resync.}
        rewrite: {type: boolean, description: "For resync: also write what earlier applies have left wrong. It implies full."}
        full: {type: boolean, description: "For resync: run every step, and survey nothing."}
        by: {type: string, description: "Who asks, for the log."}
    Result:
      type: object
      required: [steps, targets, pauses]
      properties:
        steps: *steps
        targets: {type: integer}
        pauses: *pauses
