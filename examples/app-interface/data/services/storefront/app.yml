$schema: /app-sre/app-1.yml
labels: {}

name: storefront
description: The shop's web site
appCode: SHOP-001
onboardingStatus: OnBoarded
sopsUrl: https://docs.example.com/storefront/runbooks
architectureDocument: https://docs.example.com/storefront/architecture

grafanaUrls:
- title: Overview
  url: https://grafana.example.com/d/storefront

serviceOwners:
- name: Shop team
  email: shop-team@example.com

escalationPolicy:
  $ref: /teams/shop/escalation-policy.yml
