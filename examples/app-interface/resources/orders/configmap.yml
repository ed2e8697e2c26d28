apiVersion: v1
kind: ConfigMap
metadata:
  name: orders
data:
  BATCH_SIZE: "50"
  WAREHOUSE_URL: https://warehouse.example.com
