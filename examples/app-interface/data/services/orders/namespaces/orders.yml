$schema: /openshift/namespace-1.yml
labels: {}

name: orders
description: Order processing in production

cluster:
  $ref: /clusters/demo.yml
app:
  $ref: /services/orders/app.yml
environment:
  $ref: /products/shop/production.yml

managedResourceTypes:
- ConfigMap
- PriorityClass

# A cluster-scoped kind must be managed by name, since no namespace owns all of its objects.
managedResourceNames:
- resource: PriorityClass
  resourceNames:
  - orders-critical

sharedResources:
- $ref: /shared-resources/logging.yml

openshiftResources:
- provider: resource-template
  path: /orders/configmap.yml
  variables:
    batch_size: 50
# A Secret with the fields of [orders.database] in config.toml.
- provider: vault-secret
  path: orders/database
  version: 1
- provider: resource
  path: /orders/priorityclass.yml
