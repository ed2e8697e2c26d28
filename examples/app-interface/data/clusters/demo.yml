$schema: /openshift/cluster-1.yml
labels: {}

name: demo
description: A Kubernetes API server on this machine
serverUrl: https://127.0.0.1:6443
consoleUrl: https://console.demo.example.com
prometheusUrl: https://prometheus.demo.example.com
alertmanagerUrl: https://alertmanager.demo.example.com
elbFQDN: elb.demo.example.com
internal: false

auth:
- service: github-org
  org: example

automationToken:
  path: clusters/demo
  field: token
