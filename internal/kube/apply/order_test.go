package apply_test

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/fault"
	"qfleet/internal/plan"
)

// The server allocates from the bottom of the range only when the rest is taken.
var lastNodePort atomic.Int64

func TestARenamedServiceKeepsItsNodePort(t *testing.T) {
	t.Parallel()
	held := func(context.Context, []plan.Action) ([]bool, error) { return nil, fault.Blockedf("over the budget") }
	for name, c := range map[string]struct {
		// more is in the new Service's spec, and other is one more manifest.
		more, other string
		reserve     func(context.Context, []plan.Action) ([]bool, error)
		refuse      bool
		failure     string
		writes      []string
	}{
		"the port is all":       {writes: []string{"DELETE services/old", "POST services", "DELETE configmaps/web"}},
		"it is invalid as well": {more: "sessionAffinity: Sticky", failure: "it stays, as Service/new, which wants its node port, would be refused"},
		"another write fails":   {other: deployment("replicas: -1"), failure: "spec.replicas", writes: []string{"POST deployments"}},
		"the budget holds it":   {reserve: held, failure: "still that of Service/old"},
		"the create fails":      {refuse: true, failure: "refused by the test", writes: []string{"DELETE services/old", "POST services", "POST services"}},
	} {
		t.Run(name, func(t *testing.T) {
			r, port := newRig(t), 30000+lastNodePort.Add(1)%80
			exposed := func(name, more string) string {
				return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {type: NodePort, ports: [{port: 80, nodePort: %d}], %s}}", name, port, more)
			}
			r.declare(exposed("old", ""), configMap("")).done()
			r.declare(exposed("new", c.more))
			if c.other != "" {
				r.declare(exposed("new", c.more), c.other)
			}
			r.reserve = c.reserve
			var refused atomic.Bool
			r.proxy.Intercept(func(w http.ResponseWriter, request *http.Request) bool {
				if !c.refuse || request.Method != http.MethodPost || request.URL.Query().Has("dryRun") || refused.Swap(true) {
					return false
				}
				http.Error(w, "refused by the test", http.StatusForbidden)
				return true
			})

			o, owner := r.pass(), "old"
			if c.failure == "" {
				require.NoError(t, o.err)
				owner = "new"
			} else {
				require.ErrorContains(t, o.err, c.failure)
			}
			assert.Equal(t, fmt.Sprint(c.writes), fmt.Sprint(o.writes()))
			assert.Equal(t, port, r.live(exposed(owner, "")).Items("spec", "ports")[0].Int("nodePort"))
		})
	}
}

func TestAWebhookComesAfterItsBackend(t *testing.T) {
	r := newRig(t)
	webhook := `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: NS},
  webhooks: [{name: a.example.com, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: 'https://127.0.0.1:1'},
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: NS}}, rules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE], resources: [deployments]}]}]}`
	require.Error(t, r.declare(webhook, service(http80), deployment("replicas: -1")).pass().err)
	require.Nil(t, r.live(webhook), "it would refuse the mended Deployment")
	assert.Equal(t, []string{"create Deployment/web", "create ValidatingWebhookConfiguration/" + r.ns}, r.declare(webhook, service(http80), deployment("")).done().did)
}

func TestARefusedWriteNamesThePrunesThatItHolds(t *testing.T) {
	r := newRig(t)
	r.declare(configMap("")).done()
	assert.Equal(t, "will not delete ConfigMap/web: the step has an error", r.declare(deployment("replicas: -1")).pass().notes)
}
