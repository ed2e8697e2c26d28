package e2e

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/operator/once"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

// labelled is a world that runs openshift-namespace-labels alone, on the namespace ns.
type labelled struct {
	*world
	// s3 is nil if the site has no state.
	s3 *testenv.S3Server
}

func newLabelled(t *testing.T, state bool) *labelled {
	l := &labelled{world: newWorld(t)}
	if state {
		l.s3 = testenv.S3(t, "state")
		l.AWSKeys("labeller")
		l.Settings("vault: false", "state: {provider: s3, bucket: state, region: us-east-1, credentials: {path: aws/labeller, field: all}}")
	}
	return l
}

func (l *labelled) want(labels string, lines ...string) {
	l.Namespace("east", l.ns, append(lines, "labels: "+labels)...)
}

func (l *labelled) run(code int, more ...string) once.Summary {
	l.t.Helper()
	args := append([]string{"up", "--once", "-o", "json", "--bundle", l.Checkout, "--config", l.Config, "--integrations", "openshift-namespace-labels"}, more...)
	if l.s3 != nil {
		args = slices.Concat(l.s3.Env, args)
	}
	return decoded[once.Summary](l.t, qfleet(l.t, args...).exits(l.t, code))
}

func (l *labelled) writes() int {
	if l.s3 == nil {
		return len(l.east.proxy.Writes())
	}
	return len(l.east.proxy.Writes()) + len(l.s3.Requests(http.MethodPut))
}

// quiet is run, which must write nothing.
func (l *labelled) quiet(code int, more ...string) once.Summary {
	l.t.Helper()
	before := l.writes()
	summary := l.run(code, more...)
	require.Equal(l.t, before, l.writes())
	return summary
}

func (l *labelled) record() string {
	return "state/state/openshift-namespace-labels/east/" + l.ns + "-managed-labels"
}

func (l *labelled) byHand(labels string) {
	l.east.Patch(l.t, "/api/v1/namespaces/"+l.ns, `{"metadata": {"labels": `+labels+`}}`)
}

// holds checks the labels, as sorted pairs, and the list of those that are ours.
func (l *labelled) holds(pairs, owned string) {
	l.t.Helper()
	live := l.east.namespace(l.ns)
	var found []string
	for key := range live.Get("metadata", "labels").(map[string]any) {
		if key != "kubernetes.io/metadata.name" {
			found = append(found, key+"="+live.Label(key))
		}
	}
	slices.Sort(found)
	assert.Equal(l.t, pairs, strings.Join(found, " "))
	if l.s3 != nil {
		assert.Equal(l.t, owned, l.s3.Get(l.t, l.record()))
		assert.Nil(l.t, live.Get("metadata", "annotations"))
	} else {
		assert.Equal(l.t, strings.TrimSuffix(owned, "[]"), live.Annotation("qfleet.managed-labels"))
	}
}

func TestLabels(t *testing.T) {
	t.Parallel()
	for name, state := range map[string]bool{"in S3": true, "in the annotation": false} {
		t.Run(name, func(t *testing.T) {
			l := newLabelled(t, state)
			l.want("{tier: front, example.com/cost: '42', blank: ''}")
			assert.Contains(t, l.quiet(0).Waiting[0].Text, "does not exist yet")
			l.east.createNamespace(l.ns)
			l.byHand(`{"theirs": "1"}`)
			assert.Len(t, l.quiet(0, "--dry-run").Actions, 1)
			assert.Equal(t, []string{"update Namespace/" + l.ns + " (label blank=, example.com/cost=42, tier=front)"}, actions(l.run(0)))
			l.holds("blank= example.com/cost=42 theirs=1 tier=front", `["blank", "example.com/cost", "tier"]`)
			assert.Empty(t, l.quiet(0).Actions)

			l.want("{tier: back, theirs: '1'}")
			assert.Contains(t, failures(l.quiet(1)), "label conflict: theirs=1 is wanted")

			l.want("{tier: back, app: web}")
			l.byHand(`{"blank": null}`)
			l.run(0)
			l.holds("app=web theirs=1 tier=back", `["tier", "app"]`)
			assert.Empty(t, l.quiet(0).Actions)

			l.want("{app: web}")
			l.byHand(`{"tier": null}`)
			assert.Equal(t, []string{"update Namespace/" + l.ns + " (disown tier)"}, actions(l.run(0)))
			l.holds("app=web theirs=1", `["app"]`)

			l.want("{}")
			l.run(0)
			l.holds("theirs=1", "[]")
			l.byHand(`{"app": "theirs"}`)
			assert.Empty(t, l.quiet(0).Actions)
		})
	}
}

func TestLabelsOutlastFailures(t *testing.T) {
	l := newLabelled(t, true)
	failS3 := func(method string) {
		l.s3.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method == method {
				w.WriteHeader(http.StatusInternalServerError)
			}
			return r.Method == method
		})
	}
	l.east.createNamespace(l.ns)
	l.want("{}")
	l.quiet(0)
	assert.Empty(t, l.east.proxy.Requests(), "with nothing wanted or recorded, the cluster is not asked")
	assert.Len(t, l.s3.Requests(http.MethodGet), 1)

	// This is what upstream leaves once the last label has gone.
	l.s3.Put(t, l.record(), `["old"]`)
	assert.Empty(t, l.quiet(0).Actions)

	l.want("{a: x, b: x}")
	failS3(http.MethodPut)
	assert.Contains(t, failures(l.run(1)), "writing the state")
	l.holds("", `["old"]`)
	l.s3.Intercept(nil)
	l.east.refuse(http.StatusForbidden, request(http.MethodPatch, l.ns))
	l.run(1)
	l.holds("", `["old", "a", "b"]`)
	l.east.proxy.Intercept(nil)
	l.run(0)
	l.holds("a=x b=x", `["a", "b"]`)

	l.want("{a: x}")
	failS3(http.MethodGet)
	assert.Contains(t, failures(l.quiet(1)), "reading the state")
	failS3(http.MethodPut)
	l.east.refuse(http.StatusForbidden, request(http.MethodPatch, l.ns))
	l.run(1)
	l.holds("a=x b=x", `["a", "b"]`)
	l.east.proxy.Intercept(nil)
	l.run(1)
	l.holds("a=x", `["a", "b"]`)
	l.s3.Intercept(nil)
	l.run(0)
	l.holds("a=x", `["a"]`)
}

func TestLabelsSetMeanwhileAreNotTaken(t *testing.T) {
	l := newLabelled(t, false)
	l.east.createNamespace(l.ns)
	l.want("{a: ours}", "clusterAdmin: true")
	interfere := sync.OnceFunc(func() { l.byHand(`{"a": "theirs"}`) })
	l.east.proxy.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		assert.Equal(t, "Bearer "+testenv.AdminToken, r.Header.Get("Authorization"))
		if r.Method == http.MethodPatch {
			interfere()
		}
		return false
	})
	assert.Contains(t, failures(l.run(1)), "label conflict")
	l.holds("a=theirs", "")
}

func TestLabelsThatAreLeftAlone(t *testing.T) {
	l := newLabelled(t, false)
	l.east.createNamespace(l.ns)
	l.want("{fine.kubernetes.io/a: b, kubernetes.io/a: b, count: 1, 'a b': c, long: " + strings.Repeat("x", 64) + "}")
	text := failures(l.quiet(1))
	for _, want := range []string{testsite.NamespaceFile("east", l.ns), "kubernetes.io/a has a prefix", "count is not text", `"a b" is no key`, "is no value for long"} {
		assert.Contains(t, text, want)
	}
	assert.NotContains(t, text, "fine.")

	l.want("{a: b}", "delete: true")
	l.quiet(0)
	l.want("{a: b}")
	l.Write("data/twin.yml", l.Read("data"+testsite.NamespaceFile("east", l.ns)))
	l.Commit() // In a checkout the twins would be invalid, and reach no step.
	l.quiet(0, "--bundle", l.Bundle)
}
