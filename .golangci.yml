version: "2"

run:
  allow-parallel-runners: true
  build-tags: [chaos, record]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - misspell # No locale is set, so UK and US spellings both pass.
    - nilerr
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    # The layers of docs/architecture.md. A name is a prefix, unless it ends in $.
    depguard:
      rules:
        core:
          files: ["**/internal/core/**", "!$test"]
          list-mode: strict
          allow: [$gostd, qfleet/internal/core]
        engine:
          files: ["**/internal/engine/**", "!$test"]
          list-mode: strict
          allow: [$gostd, qfleet/internal/core, qfleet/internal/engine, qfleet/messages]
          deny:
            - {pkg: context, desc: the engine does no I/O}
            - {pkg: log, desc: the engine does no I/O}
            - {pkg: net, desc: the engine does no I/O}
            - {pkg: os, desc: the engine does no I/O}
            - {pkg: math/rand, desc: the engine is given its jitter}
        base:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          allow:
            - qfleet/internal/base
          deny:
            - {pkg: qfleet/, desc: base knows nothing of qfleet}
        compat:
          files: ["**/internal/compat/**", "!$test"]
          list-mode: lax
          allow:
            - qfleet/internal/base
            - qfleet/internal/compat
          deny:
            - {pkg: qfleet/, desc: compat knows nothing of qfleet}
        clients:
          files: ["**/internal/clients/**", "!$test"]
          list-mode: lax
          allow:
            - qfleet/internal/base
            - qfleet/internal/clients
            - qfleet/internal/core
          deny:
            - {pkg: qfleet/, desc: a client is given its credentials}
            - {pkg: github.com/Khan/genqlient, desc: a client knows nothing of bundles}
        bundle:
          files: ["**/internal/bundle/**", "!$test"]
          list-mode: lax
          allow:
            - qfleet/internal/base
            - qfleet/internal/bundle
            - qfleet/internal/compat
            - qfleet/internal/core
          deny:
            - {pkg: qfleet/, desc: a bundle is compiled without clusters or secrets}
            - {pkg: k8s.io/client-go, desc: a bundle is compiled without clusters}
        messages:
          files: ["**/messages/*.go", "!$test"]
          list-mode: lax
          allow:
            - qfleet/internal/base
            - qfleet/internal/core
          deny:
            - {pkg: qfleet/, desc: what is stored is defined here or in core}
        secrets:
          files: ["**/internal/secrets/**", "!$test"]
          list-mode: lax
          allow:
            - qfleet/internal/base
            - qfleet/internal/clients
            - qfleet/internal/compat
            - qfleet/internal/core
          deny:
            - {pkg: qfleet/, desc: secrets lie below rendering and applying}
        render:
          files: ["**/internal/render/**", "!$test"]
          list-mode: lax
          allow:
            - qfleet/internal/base
            - qfleet/internal/clients
            - qfleet/internal/compat
            - qfleet/internal/core
            - qfleet/internal/render
            - qfleet/internal/secrets
          deny:
            - {pkg: qfleet/, desc: rendering reaches no cluster}
        plan:
          files: ["**/internal/plan/**", "!$test"]
          list-mode: lax
          allow:
            - qfleet/internal/core
            - qfleet/internal/kube/manifest
          deny:
            - {pkg: qfleet/, desc: a plan knows no service}
        kube:
          files: ["**/internal/kube/**", "!$test"]
          list-mode: lax
          allow:
            - qfleet/internal/base
            - qfleet/internal/compat
            - qfleet/internal/core
            - qfleet/internal/kube
            - qfleet/internal/plan
          deny:
            - {pkg: qfleet/, desc: kube is given its objects and tokens}
        integrations:
          files: ["**/integrations/**", "!**/steptest/**", "!$test"]
          list-mode: lax
          allow:
            - qfleet/integrations
            - qfleet/internal/base
            - qfleet/internal/bundle
            - qfleet/internal/clients
            - qfleet/internal/compat
            - qfleet/internal/core
            - qfleet/internal/kube
            - qfleet/internal/plan
            - qfleet/internal/render
            - qfleet/internal/secrets
          deny:
            - {pkg: qfleet/, desc: a step knows nothing of the queue}
        producer:
          files: ["**/producer/*.go", "!$test"]
          list-mode: lax
          allow:
            - qfleet/internal/base
            - qfleet/internal/bundle
            - qfleet/internal/core
            - qfleet/internal/engine
            - qfleet/messages
          deny:
            - {pkg: qfleet/, desc: the producer reaches no cluster and no secret}
        worker:
          files: ["**/worker/*.go", "!$test"]
          list-mode: lax
          allow:
            - qfleet/integrations$
            - qfleet/internal/base
            - qfleet/internal/core
            - qfleet/internal/engine
            - qfleet/internal/kube$
            - qfleet/internal/plan
            - qfleet/messages
          deny:
            - {pkg: qfleet/, desc: a worker has no bundle}
        nats:
          files: ["$all", "!$test", "!**/messages/*.go", "!**/internal/testing/**", "!**/bench/*.go"]
          deny:
            - {pkg: github.com/nats-io, desc: only package messages speaks to NATS}
        rigs:
          files: ["$all", "!$test", "!**/internal/testing/**", "!**/steptest/**", "!**/bench/*.go", "!**/examples/demo/**"]
          deny:
            - {pkg: qfleet/internal/testing, desc: test rigs stay out of the binary}
            - {pkg: testing$, desc: test rigs stay out of the binary}
            - {pkg: github.com/stretchr/testify, desc: test rigs stay out of the binary}
    exhaustive:
      default-signifies-exhaustive: true
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^http\.(DefaultClient|Get|Post|Head)$', msg: use the shared transport of clients/remote}
        - {pattern: '^time\.Sleep$', msg: a wait must end with its context}
        - {pattern: '^time\.(Now|Since|Until)$', msg: the engine is told the time}
  exclusions:
    presets:
      - std-error-handling
    rules:
      - {linters: [forbidigo], text: the engine is told the time, path-except: internal/engine/}
      - {linters: [forbidigo], path: '_test\.go$|(^|/)(bench|examples|internal/testing)/'}
      # A new phase, class or transition must be thought about wherever one is decided on.
      - {linters: [exhaustive], path-except: (^|/)(worker|producer|messages|internal/engine)/}

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
