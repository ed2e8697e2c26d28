apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
spec:
  replicas: 2
  selector:
    matchLabels:
      app: storefront
  template:
    metadata:
      labels:
        app: storefront
    spec:
      serviceAccountName: storefront
      containers:
      - name: storefront
        image: images.example.com/shop/storefront:1.4.2
        ports:
        - name: http
          containerPort: 8080
        envFrom:
        - configMapRef:
            name: storefront
        - configMapRef:
            name: logging
        resources:
          requests:
            cpu: 250m
            memory: 128Mi
