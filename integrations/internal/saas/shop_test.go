package saas

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"qfleet/integrations/internal/steptest"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/standin"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

func TestMain(m *testing.M) { os.Exit(testenv.Main(m)) }

// shop is a site with two namespaces on a real API server, whose steps the test runs.
type shop struct {
	*steptest.Runner
	t          *testing.T
	site       *testsite.Site
	kube       *testenv.Kube
	git        *standin.GitLab
	registry   *testenv.ImageRegistry
	namespaces [2]string
	// template has the lines of the resource template, but for its targets.
	template string
}

var stage = spec.Target{Kind: kind, Name: "shop/production"}

func newShop(t *testing.T) *shop {
	s := &shop{t: t, site: testsite.New(t), kube: testenv.SharedCluster(t, 0), git: standin.NewGitLab(t, "token"), registry: testenv.Registry(t, "")}
	s.template = "url: '" + s.git.URL + "/acme/shop', path: /template.yml"
	s.site.Settings("vault: false")
	s.site.Cluster("east", s.kube.URL)
	s.site.GitLab(s.git.URL)
	s.site.Configure("[clusters.gitlab]\ntoken = 'token'")
	s.site.Write("data/app.yml", "$schema: /app-sre/app-1.yml", "name: shop")
	for i := range s.namespaces {
		s.namespaces[i] = "t" + strings.ToLower(rand.Text()[:10])
		s.site.Namespace("east", s.namespaces[i], "app: {$ref: /app.yml}")
		s.kube.Create(t, "/api/v1/namespaces", "metadata: {name: "+s.namespaces[i]+"}")
	}
	s.Runner = steptest.New(t, s.site, Integration)
	return s
}

// withState gives the site a bucket.
func (s *shop) withState(s3 *testenv.S3Server) (bucket string) {
	s3.Put(s.t, s.namespaces[0], "")
	s.site.AWSKeys("state")
	s.site.Settings("vault: false", "repoUrl: "+s.git.URL+"/acme/app-interface",
		"state: {provider: s3, bucket: "+s.namespaces[0]+", region: us-east-1, credentials: {path: aws/state, field: all}}")
	s.Configure()
	return s.namespaces[0]
}

// target is in the i-th namespace. Later keys override earlier ones.
func (s *shop) target(i int, more ...string) string {
	return "{ref: main, namespace: {$ref: " + testsite.NamespaceFile("east", s.namespaces[i]) + "}, " + strings.Join(more, ", ") + "}"
}

func (s *shop) saasFile(file string, lines []string, targets ...string) {
	s.site.Write("data/"+file+".yml", append([]string{
		"$schema: /app-sre/saas-file-2.yml", "name: " + file, "app: {$ref: /app.yml}", "managedResourceTypes: [ConfigMap, Secret, Job, Deployment.apps]",
		"imagePatterns: ['" + s.registry.Host + "/acme']", "resourceTemplates: [{name: web, " + s.template + ", targets: [" + strings.Join(targets, ", ") + "]}]",
	}, lines...)...)
	s.Load()
	require.Empty(s.t, s.Problems)
}

// push commits a template of the objects, and pushes that commit's image.
func (s *shop) push(objects ...string) string {
	commit := s.pushCode(objects...)
	s.registry.Push(s.t, "acme/shop:"+commit[:7], nil)
	return commit
}

func (s *shop) pushCode(objects ...string) string {
	return s.git.Push("acme/shop", "main", map[string]string{"template.yml": `kind: Template
parameters: [{name: IMAGE_TAG}, {name: COMMIT_SHA}, {name: VALUE}, {name: RANDOM, generate: expression, from: '[a-z]{12}'}]
objects: [` + strings.Join(objects, ", ") + "]"})
}

func (s *shop) pod(more string) string {
	return "template: {metadata: {labels: {a: b}}, spec: {" + more + " containers: [{name: c, image: '" + s.registry.Host + "/acme/shop:${IMAGE_TAG}'}]}}"
}

func (s *shop) job(name string) string {
	return "{apiVersion: batch/v1, kind: Job, metadata: {name: '" + name + "'}, spec: {" + s.pod("restartPolicy: Never,") + "}}"
}

func (s *shop) deployment(more string) string {
	return "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}}, " + s.pod(more) + "}}"
}

func (s *shop) path(i int, rest string) string {
	group := map[byte]string{'j': "/apis/batch", 'd': "/apis/apps"}[rest[0]]
	return cmp.Or(group, "/api") + "/v1/namespaces/" + s.namespaces[i] + "/" + rest
}

func (s *shop) get(i int, rest string) manifest.Live { return s.kube.Get(s.t, s.path(i, rest)) }

func (s *shop) value(i int, name string) string {
	return s.get(i, "configmaps/"+name).String("data", "value")
}

func (s *shop) setStatus(i int, rest, status string) {
	s.kube.Patch(s.t, s.path(i, rest)+"/status", status)
}

func (s *shop) rollOut(i int) {
	s.setStatus(i, "deployments/web", fmt.Sprintf(`{"status": {"observedGeneration": %s, "replicas": 1, "readyReplicas": 1, "updatedReplicas": 1}}`, s.get(i, "deployments/web").Get("metadata", "generation")))
}

type settled struct {
	steptest.Outcome
	// waits has the last word of the steps that wait.
	waits string
}

// writes are those to the cluster.
func (o settled) writes() (list []string) {
	for _, action := range o.Did {
		if regexp.MustCompile(`^\w+ (ConfigMap|Secret|Job|Deployment)/`).MatchString(action) {
			list = append(list, action)
		}
	}
	return list
}

// settle runs every step as a resync does, often enough for two deploys in a row to get as far as they can.
func (s *shop) settle() (all settled) {
	s.Now = s.Now.Add(2 * time.Minute)
	for range 7 {
		all.Err, all.waits, all.Notes = nil, "", nil
		for _, target := range slices.SortedFunc(maps.Keys(s.Specs), spec.Target.Compare) {
			o := s.Run(target)
			if all.Did, all.Notes = append(all.Did, o.Did...), append(all.Notes, o.Notes...); fault.Is(o.Err, fault.Waiting) {
				all.waits += o.Err.Error() + "\n"
			} else {
				all.Err = errors.Join(all.Err, o.Err)
			}
		}
	}
	return all
}

// done settles, and requires that nothing fails or waits.
func (s *shop) done() settled {
	s.t.Helper()
	o := s.settle()
	require.NoError(s.t, o.Err)
	require.Empty(s.t, o.waits)
	return o
}
