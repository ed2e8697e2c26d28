package main

import (
	"fmt"
	"strings"
)

// The ConfigMap that every namespace has, and the key that a change sets.
const (
	configName  = "config"
	revisionKey = "REVISION"
)

func header(apiVersion, kind, name string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n", apiVersion, kind, name)
}

func configManifest(namespace string, revision int) string {
	text := header("v1", "ConfigMap", configName) + "data:\n"
	for option := range 8 {
		text += fmt.Sprintf("  OPTION_%d: %q\n", option, digest(fmt.Sprint(namespace, option))[:16])
	}
	return text + fmt.Sprintf("  %s: \"%d\"\n", revisionKey, revision)
}

func dashboardManifest(app string) string {
	panels := make([]string, 12)
	for i := range panels {
		panels[i] = fmt.Sprintf(`{"id":%d,"title":"Panel %[1]d","expr":"rate(m%[1]d{app='%s'}[5m])"}`, i, app)
	}
	return header("v1", "ConfigMap", "dashboard") + fmt.Sprintf("data:\n  dashboard.json: %q\n", `{"panels":[`+strings.Join(panels, ",")+"]}")
}

func trustManifest() string {
	pins := make([]string, 8)
	for i := range pins {
		pins[i] = digest(fmt.Sprint("pin ", i))
	}
	return header("v1", "ConfigMap", "trust") + fmt.Sprintf("data:\n  pins: %q\n", strings.Join(pins, " "))
}

// templates returns the Jinja2 templates by name.
func templates() map[string]string {
	const app = `"{{ app }}"`
	all := map[string]string{
		"serviceaccount": header("v1", "ServiceAccount", app),
		"location": header("v1", "ConfigMap", "location") + `data:
  namespace: "{{ resource.namespace.name }}"
  cluster: "{{ resource.namespace.cluster.name }}"
`,
		"secret": header("v1", "Secret", "credentials") + `type: Opaque
data:
  API_KEY: "{{ key }}"
`,
		"service": header("v1", "Service", app) + `spec:
  selector:
    app: "{{ app }}"
  ports:
  - name: http
    protocol: TCP
    port: 80
    targetPort: 8080
`,
		"deployment": header("apps/v1", "Deployment", app) + `spec:
  replicas: {{ replicas }}
  selector:
    matchLabels:
      app: "{{ app }}"
  template:
    metadata:
      labels:
        app: "{{ app }}"
    spec:
      serviceAccountName: "{{ app }}"
      containers:
      - name: main
        image: "images.example.com/{{ app }}:{{ tag }}"
        ports:
        - name: http
          containerPort: 8080
        envFrom:
        - configMapRef:
            name: config
        - secretRef:
            name: credentials
        readinessProbe:
          httpGet:
            path: /healthz
            port: 8080
        resources:
          requests:
            cpu: 100m
            memory: 128Mi
          limits:
            memory: 512Mi
`,
	}
	for _, runtime := range runtimes {
		all["runtime-"+runtime] = header("v1", "ConfigMap", "runtime") + `data:
  runtime: ` + runtime + `
  workers: "{{ replicas * 2 }}"
  level: "{% if replicas > 1 %}warn{% else %}debug{% endif %}"
`
	}
	return all
}
