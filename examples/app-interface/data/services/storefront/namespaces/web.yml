$schema: /openshift/namespace-1.yml
labels: {}

name: web
description: The web site in production

cluster:
  $ref: /clusters/demo.yml
app:
  $ref: /services/storefront/app.yml
environment:
  $ref: /products/shop/production.yml

# Roles may give access to this namespace.
managedRoles: true

# Objects of these kinds that qfleet made, and that are no longer listed, are deleted.
managedResourceTypes:
- ConfigMap
- Deployment
- Service
- ServiceAccount

sharedResources:
- $ref: /shared-resources/logging.yml

openshiftResources:
- provider: resource
  path: /storefront/production.configmap.yml
- provider: resource
  path: /storefront/serviceaccount.yml
- provider: resource
  path: /storefront/deployment.yml
- provider: resource
  path: /storefront/service.yml
