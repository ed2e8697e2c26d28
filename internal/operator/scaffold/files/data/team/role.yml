$schema: /access/role-1.yml
labels: {}

name: hello-viewer
description: May look at the first namespace
permissions: []

access:
- namespace:
    $ref: /services/hello/namespace.yml
  clusterRole: view
