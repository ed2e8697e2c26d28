$schema: /openshift/shared-resources-1.yml
labels: {}

name: logging
description: Where every namespace sends its logs

openshiftResources:
- provider: resource
  path: /shared/logging.configmap.yml
