$schema: /app-sre/product-1.yml
labels: {}

name: hello
description: The first product
productOwners:
- name: The team
  email: team@example.com
