apiVersion: v1
kind: ConfigMap
metadata:
  name: logging
data:
  LOG_ENDPOINT: https://logs.example.com
  LOG_LEVEL: info
