package e2e

import (
	"crypto/rand"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"qfleet/internal/testing/testenv"
)

var chartVariants = map[string]struct {
	values     string
	has, lacks []string
}{
	"default": {
		has: []string{"Deployment/qfleet-producer", "Deployment/qfleet-worker", "StatefulSet/qfleet-nats", "Service/qfleet",
			"PodDisruptionBudget/qfleet-nats", "PodDisruptionBudget/qfleet-producer", "PodDisruptionBudget/qfleet-worker", "NetworkPolicy/qfleet-nats"},
	},
	"external NATS": {
		values: `nats: {external: {url: "tls://nats.example.com:4222", auth: creds, caSecret: ca, clientCertSecret: cert}}`,
		lacks:  []string{"StatefulSet/qfleet-nats", "NetworkPolicy/qfleet-nats"},
	},
	"workers only": {
		values: `{producer: {enabled: false}, nats: {external: {url: "nats://nats.example.com", auth: none}}, worker: {scope: internal}}`,
		has:    []string{"Deployment/qfleet-worker"},
		lacks:  []string{"Deployment/qfleet-producer", "Service/qfleet"},
	},
	"pools": {
		values: `worker: {scope: external, pools: {private: {scope: internal}, big: {clusters: [a, b], replicas: 4}}}`,
		has:    []string{"Deployment/qfleet-worker-private", "Deployment/qfleet-worker-big", "PodDisruptionBudget/qfleet-worker-big"},
	},
	"KEDA": {
		values: `
worker:
  autoscaling: {enabled: true, prometheus: "https://prometheus.example.com", authenticationRef: {name: reader}, triggerMetadata: {authModes: bearer}}
  pools: {private: {scope: internal}, fixed: {autoscaling: {enabled: false}}}`,
		has:   []string{"ScaledObject/qfleet-worker", "ScaledObject/qfleet-worker-private"},
		lacks: []string{"ScaledObject/qfleet-worker-fixed"},
	},
	"monitoring": {
		values: `monitoring: {serviceMonitor: {enabled: true, labels: {a: b}}, prometheusRule: {enabled: true}, dashboard: {enabled: true}}`,
		has:    []string{"ServiceMonitor/qfleet", "Service/qfleet-worker", "PrometheusRule/qfleet", "ConfigMap/qfleet-dashboard"},
	},
	"Ingress": {
		values: `ingress: {enabled: true, host: qfleet.example.com, className: public, tlsSecret: tls, annotations: {a: b}}`,
		has:    []string{"Ingress/qfleet"},
	},
	"Route":  {values: `{openshift: true, route: {enabled: true}}`, has: []string{"Route/qfleet"}},
	"shadow": {values: `{dryRun: true, integrations: [openshift-namespaces], options: [a.b=c], bundle: "s3://bucket/key"}`},
	"Git over HTTPS": {
		values: `
git: {url: "https://git.example.com/site.git", branch: main, directory: site, secret: token, user: reader, caSecret: ca}
networkPolicy: {egress: [{to: [{ipBlock: {cidr: 192.0.2.0/24}}], ports: [{port: 443}]}]}`,
	},
	"one pod": {
		values: `
small: {enabled: true, storage: {className: fast}}
git: {url: "ssh://git@git.example.com/site.git", secret: key}
worker: {fieldValidation: strict}
route: {enabled: true}
monitoring: {serviceMonitor: {enabled: true}, prometheusRule: {enabled: true}}`,
		has:   []string{"Deployment/qfleet", "PersistentVolumeClaim/qfleet", "Service/qfleet", "Route/qfleet", "ServiceMonitor/qfleet", "PrometheusRule/qfleet"},
		lacks: []string{"Deployment/qfleet-producer", "Deployment/qfleet-worker", "StatefulSet/qfleet-nats", "NetworkPolicy/qfleet-nats"},
	},
	"the first release's values, reused": {values: `{git: null, small: null, networkPolicy: {egress: null}}`, has: []string{"StatefulSet/qfleet-nats"}},
	"a /tmp of the site's own": {
		values: `worker: {extraVolumes: [{name: tmp, emptyDir: {}}], extraVolumeMounts: [{name: tmp, mountPath: /tmp}]}`,
	},
	"tuned pods": {
		values: `
imagePullSecrets: [{name: pull}]
serviceAccount: {create: false, name: own}
networkPolicy: {httpFrom: [{namespaceSelector: {}}], natsFrom: [{ipBlock: {cidr: 192.0.2.0/24}}]}
nats: {storage: {className: fast}, podSecurityContext: {runAsUser: 1000680000}, podAnnotations: {a: b}}
producer:
  extraArgs: [--lease=1m]
  extraEnv: [{name: SSL_CERT_DIR, value: /ca}]
  extraEnvFrom: [{secretRef: {name: aws}}]
  extraVolumes: [{name: ca, configMap: {name: ca}}]
  extraVolumeMounts: [{name: ca, mountPath: /ca}]
  podLabels: {a: b}
  nodeSelector: {a: b}
  tolerations: [{operator: Exists}]
  affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone, labelSelector: {}}]}}
  topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {}}]`,
		lacks: []string{"ServiceAccount/qfleet"},
	},
}

// restrictedNamespace makes a namespace that enforces the restricted Pod Security profile.
func restrictedNamespace(t *testing.T, k *testenv.Kube) string {
	name := "t" + strings.ToLower(rand.Text()[:8])
	k.Create(t, "/api/v1/namespaces", "metadata: {name: "+name+", labels: {pod-security.kubernetes.io/enforce: restricted}}")
	return name
}

func TestChartIsAcceptedByAnAPIServer(t *testing.T) {
	t.Parallel()
	k := testenv.SharedCluster(t, 0)
	// Stand-ins, which take any fields.
	k.InstallCRD(t, "monitoring.coreos.com", "ServiceMonitor", "servicemonitors", true)
	k.InstallCRD(t, "monitoring.coreos.com", "PrometheusRule", "prometheusrules", true)
	k.InstallCRD(t, "route.openshift.io", "Route", "routes", true)
	k.Create(t, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", `
metadata: {name: scaledobjects.keda.sh}
spec:
  group: keda.sh
  scope: Namespaced
  names: {kind: ScaledObject, plural: scaledobjects}
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`)
	testenv.Eventually(t, "ScaledObjects", func() bool { return k.Get(t, "/apis/keda.sh/v1alpha1/scaledobjects") != nil })

	ns := restrictedNamespace(t, k)
	client, err := rest.HTTPClientFor(&rest.Config{BearerToken: testenv.AdminToken, TLSClientConfig: rest.TLSClientConfig{CAFile: k.CAFile}})
	require.NoError(t, err)
	// refusal is empty if the server would create the object without a warning.
	refusal := func(t *testing.T, apiVersion, kind string, object any) string {
		resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(apiVersion, kind))
		url := k.URL + testenv.CollectionOf(apiVersion, kind, ns)
		url = url[:strings.LastIndex(url, "/")+1] + resource.Resource + "?dryRun=All&fieldValidation=Strict"
		response, err := client.Post(url, "application/json", strings.NewReader(asJSON(t, object)))
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		if response.StatusCode == http.StatusCreated {
			return strings.Join(response.Header.Values("Warning"), "\n")
		}
		return response.Status + string(body)
	}
	podOf := func(w chartWorkload) corev1.Pod {
		pod := corev1.Pod{ObjectMeta: w.Spec.Template.ObjectMeta, Spec: w.Spec.Template.Spec}
		pod.Name = w.Metadata.Name
		return pod
	}

	for name, variant := range chartVariants {
		t.Run(name, func(t *testing.T) {
			c := renderChart(t, ns, variant.values)
			keys := slices.Collect(maps.Keys(c))
			assert.Subset(t, keys, variant.has)
			for _, key := range variant.lacks {
				assert.NotContains(t, keys, key)
			}
			for key, object := range c {
				assert.Empty(t, refusal(t, object.String("apiVersion"), object.String("kind"), object), key)
			}
			for name, w := range c.workloads(t) {
				assert.Empty(t, refusal(t, "v1", "Pod", podOf(w)), name)
				if name != "qfleet-nats" {
					// An unknown flag is an error even beside --help.
					qfleet(t, append(w.args(), "--help")...).exits(t, 0)
				}
			}
		})
	}

	t.Run("the server does check", func(t *testing.T) {
		c := renderChart(t, ns, "worker: {podSecurityContext: {runAsUser: 0}}\nproducer: {affinity: {misspelt: {}}}")
		assert.Contains(t, refusal(t, "v1", "Pod", podOf(c.workloads(t)["qfleet-worker"])), "violates PodSecurity")
		assert.Contains(t, refusal(t, "apps/v1", "Deployment", c["Deployment/qfleet-producer"]), "unknown field")
	})
}

func TestChartInstallsWithoutCRDsAndAnUpgradeRestartsOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	k := testenv.SharedCluster(t, 0)
	ns := restrictedNamespace(t, k)
	c := renderChart(t, ns, "")
	for key, object := range c {
		assert.Contains(t, []string{"v1", "apps/v1", "policy/v1", "networking.k8s.io/v1"}, object.String("apiVersion"), key)
	}

	notes, err := helm(t, "install", ns, "", "--kubeconfig", k.Kubeconfig)
	require.NoError(t, err, notes)
	for _, w := range c.workloads(t) {
		for _, env := range w.Spec.Template.Spec.Containers[0].Env {
			if env.ValueFrom != nil && env.ValueFrom.SecretKeyRef != nil {
				ref := env.ValueFrom.SecretKeyRef
				assert.Regexp(t, `create secret generic `+ref.Name+` \\\n.*--from-literal=`+ref.Key+`=`, notes)
			}
		}
	}

	output, err := helm(t, "upgrade", ns, "worker: {replicas: 5}", "--kubeconfig", k.Kubeconfig)
	require.NoError(t, err, output)
	for path, generation := range map[string]string{"deployments/qfleet-worker": "2", "deployments/qfleet-producer": "1", "statefulsets/qfleet-nats": "1"} {
		metadata := k.Get(t, "/apis/apps/v1/namespaces/"+ns+"/"+path)["metadata"].(map[string]any)
		assert.EqualValues(t, generation, metadata["generation"], path)
	}
}

func TestChartPoolsInheritAllButTheirClusters(t *testing.T) {
	t.Parallel()
	c := renderChart(t, "fleet", `
worker:
  scope: external
  slots: 8
  drainSeconds: 60
  pools:
    big: {clusters: [a.b, c], replicas: 0, mountServiceAccountToken: false}
    private: {scope: internal, slots: 4, autoscaling: {enabled: true, prometheus: "http://prometheus.example.com"}}`)
	w := c.workloads(t)
	assert.Subset(t, w["qfleet-worker"].args(), []string{"--external", "--slots=8"})

	big := w["qfleet-worker-big"]
	assert.Subset(t, big.args(), []string{"--clusters=a.b,c", "--slots=8", "--drain-timeout=60s"})
	assert.NotContains(t, big.args(), "--external")
	assert.Zero(t, *big.Spec.Replicas)
	assert.False(t, *big.Spec.Template.Spec.AutomountServiceAccountToken)
	assert.EqualValues(t, 70, *big.Spec.Template.Spec.TerminationGracePeriodSeconds)

	assert.Subset(t, w["qfleet-worker-private"].args(), []string{"--internal", "--slots=4"})
	assert.Nil(t, w["qfleet-worker-private"].Spec.Replicas, "an upgrade would undo KEDA's work")
	assert.Contains(t, asJSON(t, c["ScaledObject/qfleet-worker-private"]), `"threshold": "4"`)
}

func TestChartLeavesTheUIDToOpenShift(t *testing.T) {
	t.Parallel()
	for name, w := range renderChart(t, "fleet", "", "--api-versions", "security.openshift.io/v1").workloads(t) {
		assert.JSONEq(t, `{"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}}`, asJSON(t, w.Spec.Template.Spec.SecurityContext), name)
	}
	nats := renderChart(t, "fleet", "").workloads(t)["qfleet-nats"].Spec.Template.Spec.SecurityContext
	assert.Positive(t, *nats.RunAsUser, "the image's own user is root")
	assert.Positive(t, *nats.FSGroup, "the volume must be writable")
}

func TestChartRefusesBadValues(t *testing.T) {
	t.Parallel()
	for values, complaint := range map[string]string{
		`workers: {replicas: 3}`:                                          "workers",
		`worker: {replica: 3}`:                                            "replica",
		`worker: {pools: {big: {cluster: [a]}}}`:                          "cluster",
		`worker: {pools: {default: {replicas: 1}}}`:                       "default",
		`worker: {autoscaling: {enabled: true}}`:                          "worker.autoscaling.prometheus",
		`producer: {pollInterval: 30}`:                                    "pollInterval",
		`producer: {enabled: false}`:                                      "nats.external.url",
		`nats: {external: {url: "nats://user:pass@nats.example.com"}}`:    "url",
		`git: {url: "https://me:token@git.example.com/site.git"}`:         "url",
		`git: {url: "ssh://git@git.example.com/site.git"}`:                "git.secret",
		`git: {branch: main}`:                                             "need git.url",
		`{bundle: "s3://a/b", git: {url: "https://example.com/a"}}`:       "not both",
		`{small: {enabled: true}, worker: {pools: {big: {}}}}`:            "worker.pools",
		`{small: {enabled: true}, worker: {nodeSelector: {a: b}}}`:        "worker.nodeSelector",
		`{small: {enabled: true}, nats: {external: {url: "nats://a"}}}`:   "nats.external.url",
		`ingress: {enabled: true}`:                                        "ingress.host",
		`monitoring: {prometheusRule: {enabled: true, disabled: [Typo]}}`: "no alert Typo",
	} {
		output, err := helm(t, "template", "fleet", values)
		if assert.Error(t, err, values) {
			assert.Contains(t, output, complaint, values)
		}
	}
}
