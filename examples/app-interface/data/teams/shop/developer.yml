$schema: /access/role-1.yml
labels: {}

name: shop-developer
description: May change stage, and look at production

permissions:
- $ref: /teams/shop/permission.yml

access:
- namespace:
    $ref: /services/storefront/namespaces/web-stage.yml
  clusterRole: edit
- namespace:
    $ref: /services/storefront/namespaces/web.yml
  clusterRole: view
