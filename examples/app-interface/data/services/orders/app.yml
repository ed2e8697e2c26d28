$schema: /app-sre/app-1.yml
labels: {}

name: orders
description: Takes orders and hands them to the warehouse
appCode: SHOP-002
onboardingStatus: OnBoarded
sopsUrl: https://docs.example.com/orders/runbooks
architectureDocument: https://docs.example.com/orders/architecture

grafanaUrls:
- title: Overview
  url: https://grafana.example.com/d/orders

serviceOwners:
- name: Shop team
  email: shop-team@example.com

escalationPolicy:
  $ref: /teams/shop/escalation-policy.yml
