apiVersion: v1
kind: ConfigMap
metadata:
  name: hello
data:
  message: "{{ greeting }} from {{ resource.namespace.cluster.name }}"
