apiVersion: v1
kind: ConfigMap
metadata:
  name: orders
data:
  BATCH_SIZE: "{{ batch_size }}"
  ENVIRONMENT: "{{ resource.namespace.environment.name }}"
  WAREHOUSE_URL: https://warehouse.example.com
