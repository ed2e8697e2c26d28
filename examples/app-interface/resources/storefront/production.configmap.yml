apiVersion: v1
kind: ConfigMap
metadata:
  name: storefront
data:
  BANNER: Welcome to the shop
  ORDERS_URL: https://orders.example.com
