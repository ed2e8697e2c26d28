$schema: /openshift/quota-1.yml
labels: {}

name: small
description: For a namespace with a few pods

quotas:
- name: small
  resources:
    pods: 10
    requests:
      cpu: "2"
      memory: 4Gi
