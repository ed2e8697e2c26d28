apiVersion: v1
kind: ConfigMap
metadata:
  name: storefront
data:
  BANNER: This is stage
  ORDERS_URL: https://orders.stage.example.com
