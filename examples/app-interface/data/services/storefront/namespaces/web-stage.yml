$schema: /openshift/namespace-1.yml
labels: {}

name: web-stage
description: The web site in stage

cluster:
  $ref: /clusters/demo.yml
app:
  $ref: /services/storefront/app.yml
environment:
  $ref: /products/shop/stage.yml

quota:
  $ref: /quotas/small.yml

managedRoles: true

managedResourceTypes:
- ConfigMap
- Deployment
- Service
- ServiceAccount

sharedResources:
- $ref: /shared-resources/logging.yml

openshiftResources:
- provider: resource
  path: /storefront/stage.configmap.yml
- provider: resource
  path: /storefront/serviceaccount.yml
- provider: resource
  path: /storefront/deployment.yml
- provider: resource
  path: /storefront/service.yml
