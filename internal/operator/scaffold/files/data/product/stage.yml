$schema: /app-sre/environment-1.yml
labels: {}

name: hello-stage
description: Where changes are tried
servicePhase: stage
product:
  $ref: /product/product.yml
