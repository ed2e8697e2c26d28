apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: orders-critical
value: 1000
description: Keeps order processing running when nodes are full.
