$schema: /app-sre/environment-1.yml
labels: {}

name: shop-production
description: The shop's production environment
servicePhase: prod
product:
  $ref: /products/shop/product.yml
