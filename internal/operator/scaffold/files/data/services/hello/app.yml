$schema: /app-sre/app-1.yml
labels: {}

name: hello
description: The first service
appCode: EXAMPLE-001
onboardingStatus: InProgress
sopsUrl: https://docs.example.com/hello/runbooks
architectureDocument: https://docs.example.com/hello/architecture

grafanaUrls:
- title: Overview
  url: https://grafana.example.com/d/hello

serviceOwners:
- name: The team
  email: team@example.com

escalationPolicy:
  $ref: /team/escalation-policy.yml
