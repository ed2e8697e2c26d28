# A plain Prometheus rule file, and the source of the chart's PrometheusRule.
# docs/operations.md has a section for each alert.
#
# Every producer exports the same fleet-wide figures, hence max. The label
# `namespace` is where qfleet runs; it keeps fleets apart, and may be absent.
groups:
  - name: qfleet
    rules:
      - alert: QfleetDown
        expr: absent(qfleet_producer_leading)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No qfleet producer is being scraped.
          description: New bundles are probably not read, and qfleet's other alerts cannot fire. Check the producers' pods.

      - alert: QfleetQueueUnreadable
        expr: max by (namespace) (qfleet_queue_readable) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: qfleet cannot read NATS.
          description: Nothing is reconciled. Check that two of the three NATS nodes are up and have disk space.

      - alert: QfleetNoLeader
        expr: max by (namespace) (qfleet_producer_leading) == 0 and max by (namespace) (qfleet_queue_readable) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No qfleet producer leads.
          description: New bundles are not read, and drift is not repaired. Check the producers' logs.

      - alert: QfleetNoWorkers
        expr: max by (namespace) (qfleet_workers) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: qfleet has no workers.
          description: Work is queued, but nothing reaches the clusters. Check the workers' pods.

      - alert: QfleetBundleRefused
        expr: max by (namespace) (qfleet_bundle_refused) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: qfleet cannot read or accept the newest bundle.
          description: The last good bundle stands, so new commits do not land. `qfleet status` says why.

      - alert: QfleetUnreadableFiles
        expr: max by (namespace) (qfleet_unreadable_files) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: qfleet cannot read some files of app-interface.
          description: 'Files whose changes do not land: {{ $value }}. `qfleet status` names them.'

      - alert: QfleetDeletionsHeld
        expr: sum by (namespace) (max by (namespace, cluster) (qfleet_held_deletions)) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A commit deletes more than qfleet's budget allows.
          description: >-
            Deletions that wait for approval: {{ $value }}. `qfleet status` lists them, and their commit.

      - alert: QfleetDeadLetters
        expr: max by (namespace, cluster, integration) (qfleet_dead_letters) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: qfleet has given up on some steps.
          description: >-
            Dead letters of {{ $labels.integration }} on {{ $labels.cluster }}: {{ $value }}.
            Run `qfleet dlq list --cluster {{ $labels.cluster }}`.

      - alert: QfleetClusterQuarantined
        expr: max by (namespace, cluster) (qfleet_cluster_quarantined) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: qfleet cannot use a cluster.
          description: '{{ $labels.cluster }} is unreachable or rejects the token, and its work is parked. `qfleet status` says which.'

      - alert: QfleetChangesDelayed
        expr: max by (namespace) (qfleet_oldest_item_age_seconds{lane="hi"}) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Changes wait in qfleet's queue.
          description: The oldest has waited {{ $value | humanizeDuration }}. `qfleet status` shows each cluster's backlog.

      - alert: QfleetResyncBehind
        expr: max by (namespace) (qfleet_oldest_item_age_seconds{lane="lo"}) > 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: qfleet is slow to repair drift.
          description: The oldest resync has waited {{ $value | humanizeDuration }}. `qfleet status` shows each cluster's backlog.

      - alert: QfleetPausedForLong
        expr: max by (namespace) (qfleet_pauses) > 0
        for: 24h
        labels: {severity: warning}
        annotations:
          summary: Part of qfleet has been paused for a day.
          description: '`qfleet status` shows each pause and its reason, and `qfleet resume` ends it.'
