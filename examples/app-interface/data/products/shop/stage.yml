$schema: /app-sre/environment-1.yml
labels: {}

name: shop-stage
description: The shop's stage environment
servicePhase: stage
product:
  $ref: /products/shop/product.yml
