image:
  repository: qfleet
  tag: ""      # default: the chart's appVersion
  digest: ""   # wins over the tag
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A qontract-server URL or s3://bucket/key. Default: [graphql] server in config.toml.
bundle: ""
# Or a Git repository, in place of `bundle`.
git:
  # https://git.example.com/app-interface.git or ssh://git@git.example.com/app-interface.git
  url: ""
  branch: ""      # default: the repository's own
  directory: ""   # the one that has data/, if that is not the top
  # For HTTPS, a Secret with the key `token`; none for a public repository. For SSH, with `ssh-privatekey` and `known_hosts`.
  secret: ""
  # Whose token it is, if the host asks.
  user: ""
  # A Secret with ca.crt.
  caSecret: ""
  # Each producer keeps a copy of the repository on its node's disk.
  cacheSize: 4Gi
# Default: the seventeen of the first release. A later one runs only when it is listed.
integrations: []
# Each as INTEGRATION.NAME=VALUE.
options: []
# Shadow mode: write nothing, and show in `qfleet status` what would have been written.
dryRun: false
logLevel: info

# One pod that is producer, worker and NATS. It takes the values of `producer`, but for replicas, and of
# `worker` slots, drainSeconds, fieldValidation, configSecret and mountServiceAccountToken.
small:
  enabled: false
  # For the queue.
  storage:
    size: 5Gi
    className: ""

# The chart reads these Secrets and never makes them.
secrets:
  config: qfleet-config   # config.toml
  tokens: qfleet-tokens   # token, webhook-token
  nats: qfleet-nats       # password, route-password

# Leaves uid and gid to OpenShift. Detected, except by `helm template`.
openshift: false

# For producers and workers. It is given no rights.
serviceAccount:
  create: true
  name: ""
  annotations: {}

producer:
  # Off for a release of workers only, which needs nats.external.url.
  enabled: true
  replicas: 2
  # Producers read only [graphql], so they can have a config.toml of their own. Default: secrets.config.
  configSecret: ""
  pollInterval: 30s
  resyncInterval: 10m
  # What one bundle may delete without approval; -1 for no limit. Critical are namespaces, machine pools and external resources.
  deletionBudget: {objects: 50, critical: 3}
  resources:
    requests: {cpu: 200m, memory: 1Gi}
    limits: {memory: 2Gi}
  # Workers take all that follows too, and NATS all but the extras.
  extraArgs: []
  extraEnv: []
  extraEnvFrom: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  podLabels: {}
  podSecurityContext: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}
  topologySpreadConstraints: []   # default: over nodes and zones, where possible

worker:
  replicas: 2
  # Targets that one worker runs at once.
  slots: 16
  # How long running steps get after SIGTERM. The pod's grace period is 10 seconds longer.
  drainSeconds: 25
  # warn, or strict to refuse an object with a field that its API server does not know.
  fieldValidation: warn
  # all, internal or external: by `internal` in the cluster's file.
  scope: all
  # Default: all of the scope.
  clusters: []
  # Default: secrets.config.
  configSecret: ""
  # Vault's Kubernetes login needs it; nothing else does.
  mountServiceAccountToken: true
  resources:
    requests: {cpu: 200m, memory: 256Mi}
    limits: {memory: 1Gi}
  # Needs KEDA, and a Prometheus that scrapes the producers. It takes the place of `replicas`.
  autoscaling:
    enabled: false
    minReplicas: 2
    maxReplicas: 10
    prometheus: ""          # its URL
    authenticationRef: {}   # a TriggerAuthentication, as {name, kind}
    triggerMetadata: {}     # such as authModes
  # More Deployments, by name. Each takes any key of `worker`, and inherits all but scope and clusters.
  #   private: {scope: internal, nodeSelector: {network: private}}
  #   big: {clusters: [prod-1, prod-2], replicas: 4}
  pools: {}

nats:
  user: qfleet
  image:
    repository: nats
    tag: 2.15.3
    digest: ""
    pullPolicy: IfNotPresent
  # For each of the three nodes. Kubernetes refuses a later change.
  storage:
    size: 10Gi
    className: ""
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 2Gi}
  external:
    # Your own NATS, 2.15.3 or later, in place of the three nodes. Several URLs with commas between.
    url: ""
    # password: nats.user and the key `password` of secrets.nats. creds: its key `nats.creds`. Or none.
    auth: password
    # A Secret with ca.crt.
    caSecret: ""
    # A Secret with tls.crt and tls.key.
    clientCertSecret: ""

# /metrics needs no token, so only /v1 is published.
ingress:
  enabled: false
  host: ""
  path: /v1   # with /, the web page and /metrics too
  className: ""
  tlsSecret: ""   # default: the controller's own certificate
  annotations: {}

route:
  enabled: false
  host: ""   # default: OpenShift picks one
  path: /v1
  annotations: {}

networkPolicy:
  enabled: true
  # Who may reach producers and workers: list the ingress controller and Prometheus. Default: anyone.
  httpFrom: []
  # Who may reach NATS, besides this release.
  natsFrom: []
  # Egress rules for producers and workers, besides DNS and this release's NATS: list the Git host, Vault,
  # the clusters and the rest. Default: no limit.
  egress: []

podDisruptionBudgets: true

monitoring:
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
    # Added to each alert.
    alertLabels: {}
    # Names of alerts to leave out.
    disabled: []
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
    annotations: {}
