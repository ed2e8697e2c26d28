package saas

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations"
	"qfleet/integrations/internal/steptest"
	"qfleet/internal/compat/octemplate"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/reason"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/plan"
	"qfleet/internal/testing/conformance"
	"qfleet/internal/testing/standin"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

type object = map[string]any

type recorded struct {
	Name       string
	File       object `json:"saas_file"`
	Target     object
	Declares   []string `json:"template_declares"`
	Files      map[string]string
	BlockRules []object `json:"imagePatternsBlockRules"`

	Success               bool
	Before                map[string]json.RawMessage `json:"s3_before"`
	S3                    map[string]json.RawMessage
	Subscriber, Publisher object

	Owner             string `json:"current_owner"`
	HasOwnerReference bool   `json:"current_has_owner_reference"`
	Desired           string
	TakeOver, Compare bool

	Expected struct {
		Error, Action string
		Allowed       bool
		Parameters    object
		Targets       []string
		Objects       []object
		S3            map[string]string
		UID           string `json:"target_uid"`
		SecureUID     string `json:"target_uid_used_for_security"`
		Key           string `json:"config_state_key"`
		Body          string `json:"config_state_body"`
		Hash          string `json:"target_config_hash"`
	}
}

type recording struct {
	Now        time.Time
	Commit     string
	Images     map[string]string
	Vault      map[string]object
	Namespaces []object `json:"selector_namespaces"`

	Parameters, Selectors, Render, Identity, Publish, Gates, Ownership []recorded
}

// wordings has, for each recorded error code, a part of our message.
var wordings = map[string]string{
	"secret-missing": "not found", "undefined-template-variable": "the target's parameter", "channel-missing": "needs the parameter CHANNEL",
	"registry-img-missing": "needs the parameter REGISTRY_IMG", "selector-needs-dynamic": "needs provider: dynamic", "image-not-in-patterns": "not within imagePatterns",
	"image-missing": "does not exist", "image-blocked": "is blocked", "duplicate-object": "wanted twice", "not-published": "published no success",
	"soak-not-reached": "has soaked for", "config-hash-mismatch": "target_config_hash", "commit-blocked": "blockedVersions", "owned-by-other-caller": "belongs to the saas file",
}

func (c recorded) checkError(t *testing.T, err error) {
	t.Helper()
	if c.Expected.Error == "" {
		require.NoError(t, err)
	} else {
		require.ErrorContains(t, err, wordings[c.Expected.Error], c.Expected.Error)
	}
}

// replay is the world of the recording. Its hosts' names are hashed, so they stay, and lead to loopback.
type replay struct {
	recording
	git     *standin.GitLab
	s3      *testenv.S3Server
	buckets int
}

func TestConformanceSaas(t *testing.T) {
	r := &replay{git: standin.NewGitLab(t, "token"), s3: testenv.S3(t)}
	conformance.Load(t, "saas.json", &r.recording)
	r.s3.Setenv(t)
	r.redirect(t)
	for section, run := range map[string]struct {
		cases []recorded
		check func(*testing.T, recorded)
	}{
		"parameters": {r.Parameters, r.parameters}, "selectors": {r.Selectors, r.selectors}, "render": {r.Render, r.render},
		"identity": {r.Identity, r.identity}, "publish": {r.Publish, r.publish}, "gates": {r.Gates, r.gates}, "ownership": {r.Ownership, ownership},
	} {
		for _, c := range run.cases {
			t.Run(section+"/"+c.Name, func(t *testing.T) { run.check(t, c) })
		}
	}
}

func (r *replay) redirect(t *testing.T) {
	// The recorded digests are of no real manifest, so a real registry cannot give them.
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		digest := r.Images[request.Host+strings.Replace(strings.TrimPrefix(request.URL.Path, "/v2"), "/manifests/", ":", 1)]
		if digest == "" && request.URL.Path != "/v2/" {
			w.WriteHeader(http.StatusNotFound)
		}
		w.Header().Set("Docker-Content-Digest", digest)
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		w.Header().Set("Content-Length", "1")
	}))
	t.Cleanup(registry.Close)
	transport := http.DefaultTransport.(*http.Transport)
	proxy := transport.Proxy
	transport.Proxy = nil
	transport.DialTLSContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		local := registry.URL
		if strings.HasPrefix(address, "gitlab.") {
			local = r.git.URL
		}
		return new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(local, "http://"))
	}
	t.Cleanup(func() { transport.DialTLSContext, transport.Proxy = nil, proxy })
}

func encode(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

// kinds has the $schema of what the recording has inline, by the key above it, and what that leaves out.
var kinds = map[string]object{
	"namespace": {"$schema": "/openshift/namespace-1.yml"}, "SLONamespace": {"$schema": "/openshift/namespace-1.yml"},
	"cluster": {"$schema": "/openshift/cluster-1.yml", "serverUrl": ""}, "app": {"$schema": "/app-sre/app-1.yml"},
	"environment": {"$schema": "/app-sre/environment-1.yml", "labels": object{}}, "org": {"$schema": "/dependencies/quay-org-1.yml"},
	"instance": {"$schema": "/dependencies/jenkins-instance-1.yml", "token": object{"path": "site/git", "field": "token"}},
	"file":     {"$schema": "/app-sre/saas-file-2.yml", "allowedSecretParameterPaths": []string{"app"}},
}

// unfold writes a file for each thing that is one, and returns what refers to them.
func unfold(t *testing.T, site *testsite.Site, key string, value any) any {
	switch value := value.(type) {
	case []any:
		list := []any{}
		for _, item := range value {
			list = append(list, unfold(t, site, key, item))
		}
		return list
	case object:
		fields := object{}
		maps.Copy(fields, kinds[key])
		for inner, item := range value {
			if fields[inner] = item; inner != "parameters" && inner != "labels" {
				fields[inner] = unfold(t, site, inner, item)
			}
		}
		if key == "slos" && value["namespaces"] != nil {
			fields["$schema"] = "/app-sre/slo-document-1.yml"
		} else if key == "instance" && value["url"] != nil {
			fields["$schema"] = "/dependencies/quay-instance-1.yml"
		}
		if fields["$schema"] == nil {
			return fields
		}
		path := "/" + short(fields) + ".json"
		site.Write("data"+path, encode(t, fields))
		return object{"$ref": path}
	}
	return value
}

// load makes a site of saas files. Every step of it runs visit, if there is one.
func (r *replay) load(t *testing.T, c recorded, visit func(context.Context, *integrations.Step) (plan.Plan, error), files ...object) *steptest.Runner {
	site := testsite.New(t)
	r.buckets++
	r.s3.Put(t, r.bucket(), "")
	site.Settings("vault: false", "imagePatternsBlockRules: "+encode(t, append([]object{}, c.BlockRules...)),
		"state: {provider: s3, bucket: "+r.bucket()+", region: us-east-1, credentials: {path: aws/state, field: all}}")
	site.AWSKeys("state")
	site.GitLab("https://gitlab.example.test")
	site.Configure("[clusters.gitlab]\ntoken = 'token'")
	for _, path := range slices.Sorted(maps.Keys(r.Vault)) {
		site.Configure("[%s]", strings.ReplaceAll(path, "/", "."))
		for field, value := range r.Vault[path] {
			site.Configure("%q = %s", field, encode(t, value))
		}
	}
	pushed := map[string]string{}
	for path, text := range c.Files {
		pushed[strings.TrimPrefix(path, "/")] = text
	}
	r.git.Reset("acme/shop")
	r.git.Push("acme/shop", "main", pushed)
	r.git.Alias("acme/shop", "main", r.Commit)
	for _, file := range files {
		unfold(t, site, "file", file)
	}
	if c.Target != nil {
		for _, namespace := range r.Namespaces {
			unfold(t, site, "namespace", namespace)
		}
	}
	for _, records := range []map[string]json.RawMessage{c.Before, c.S3} {
		for key, body := range records {
			r.s3.Put(t, r.bucket()+"/"+key, string(body))
		}
	}
	integration := *Integration
	if visit != nil {
		integration.Plan = visit
	}
	runner := steptest.New(t, site, &integration)
	runner.Now = r.Now
	if c.Target == nil {
		require.Empty(t, runner.Problems)
	}
	return runner
}

func (r *replay) bucket() string { return fmt.Sprint("state", r.buckets) }

func runAll(runner *steptest.Runner, of spec.Kind) (err error) {
	for _, target := range slices.SortedFunc(maps.Keys(runner.Specs), spec.Target.Compare) {
		if target.Kind == of {
			err = errors.Join(err, runner.Run(target).Err)
		}
	}
	return err
}

func deployOf(t *testing.T, runner *steptest.Runner) (all deploy) {
	for _, target := range slices.SortedFunc(maps.Keys(runner.Specs), spec.Target.Compare) {
		if target.Kind == kind {
			var d deploy
			require.NoError(t, json.Unmarshal(runner.Specs[target].Parts[0].Pieces[0].Data, &d))
			all.Members, all.Skipped = append(all.Members, d.Members...), append(all.Skipped, d.Skipped...)
		}
	}
	return all
}

func (r *replay) parameters(t *testing.T, c recorded) {
	var got any
	c.checkError(t, runAll(r.load(t, c, func(ctx context.Context, step *integrations.Step) (p plan.Plan, _ error) {
		renderer, err := newRenderer(step)
		require.NoError(t, err)
		target := renderer.Targets[0]
		if target.Invalid != "" {
			return p, errors.New(target.Invalid)
		}
		parameters, err := renderer.parameters(ctx, target, false)
		if err != nil || target.Provider == providerHelm {
			got = json.RawMessage(pythonJSON(parameters))
			return p, err
		}
		var declared []object
		for _, name := range c.Declares {
			declared = append(declared, object{"name": name})
		}
		template, err := octemplate.Parse([]byte(encode(t, object{"kind": "Template", "parameters": declared})))
		require.NoError(t, err)
		generated, err := renderer.generated(ctx, target, r.Commit, template, parameters)
		passed := arguments(parameters)
		maps.Copy(passed, generated)
		got = passed
		return p, err
	}, c.File), spec.KindNamespace))
	if c.Expected.Error == "" {
		assert.JSONEq(t, encode(t, c.Expected.Parameters), encode(t, got))
	}
}

func (r *replay) selectors(t *testing.T, c recorded) {
	runner := r.load(t, c, nil, object{
		"name": "saas", "app": object{"name": "shop"}, "managedResourceTypes": []any{}, "imagePatterns": []any{},
		"resourceTemplates": []any{object{"name": "web", "url": "u", "path": "p", "targets": []any{c.Target}}},
	})
	if c.Expected.Error != "" {
		require.Len(t, runner.Problems, 1)
		assert.Contains(t, runner.Problems[0].Error, wordings[c.Expected.Error])
		return
	}
	require.Empty(t, runner.Problems)
	var selected []string
	d := deployOf(t, runner)
	for _, m := range d.Members {
		selected = append(selected, m.Namespace.String())
	}
	// A namespace that is marked for deletion is selected, and then left out.
	for _, why := range d.Skipped {
		selected = append(selected, strings.Fields(why)[0])
	}
	assert.ElementsMatch(t, c.Expected.Targets, selected)
}

func (r *replay) render(t *testing.T, c recorded) {
	bodies := []any{}
	c.checkError(t, runAll(r.load(t, c, func(ctx context.Context, step *integrations.Step) (p plan.Plan, _ error) {
		renderer, err := newRenderer(step)
		require.NoError(t, err)
		imagined, err := renderer.imagine(ctx)
		require.NoError(t, err)
		objects, _, err := renderer.render(ctx, imagined.Pins, func(_ int, objects []wanted) error { return renderer.checkImages(ctx, objects) })
		for _, o := range objects {
			bodies = append(bodies, o.Body)
		}
		return p, err
	}, c.File), spec.KindNamespace))
	assert.Equal(t, pythonJSON(c.Expected.Objects), pythonJSON(bodies))
}

func (r *replay) identity(t *testing.T, c recorded) {
	m, want := deployOf(t, r.load(t, c, nil, c.File)).Members[0], c.Expected
	assert.Equal(t, want.Body, m.Config)
	assert.Equal(t, []string{want.UID, want.Key, want.Hash}, []string{m.UID, "state/" + name + "-trigger-configs/" + m.ConfigKey, m.configHash()})
	t.Setenv("USED_FOR_SECURITY", "true")
	assert.Equal(t, want.SecureUID, deployOf(t, r.load(t, c, nil, c.File)).Members[0].UID)
}

func (r *replay) publish(t *testing.T, c recorded) {
	require.NoError(t, runAll(r.load(t, c, func(ctx context.Context, step *integrations.Step) (p plan.Plan, err error) {
		fragment, err := onlyFragment[deploy](step)
		require.NoError(t, err)
		for _, m := range fragment.Data.Members {
			actions, err := newOutside(step, fragment.Data.policy).planResult(ctx, m, r.Commit, map[bool]outcome{true: success, false: failure}[c.Success])
			require.NoError(t, err)
			p.Actions = append(p.Actions, actions...)
		}
		return p, nil
	}, c.File), kind))
	for key, body := range c.Expected.S3 {
		assert.Equal(t, body, r.s3.Get(t, r.bucket()+"/"+key))
	}
}

func (r *replay) gates(t *testing.T, c recorded) {
	runner := r.load(t, c, nil, c.Subscriber, c.Publisher)
	require.Empty(t, runner.Problems)
	for target := range runner.Specs {
		if !strings.HasPrefix(target.Name, fmt.Sprint(c.Subscriber["name"], "/")) {
			delete(runner.Specs, target)
		}
	}
	if err := runAll(runner, kind); c.Expected.Allowed {
		assert.ErrorContains(t, err, "it is starting")
	} else {
		c.checkError(t, err)
		assert.Equal(t, reason.Gated, fault.CodeOf(err))
	}
}

func ownership(t *testing.T, c recorded) {
	// Two of the recorded decisions are faults, which are put right.
	switch want := &c.Expected; {
	case c.Owner == "other-saas-file" && !c.TakeOver && want.Action == "apply":
		want.Action, want.Error = "none", "owned-by-other-caller"
	case c.Owner == "other-integration" && want.Action == "delete":
		want.Action = "none"
	}
	s := newShop(t)
	s.saasFile("other", nil)
	current, err := manifest.New(py.FromPlain(object{"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": "c"}, "data": object{"value": "same"}}).(*py.Dict), "")
	require.NoError(t, err)
	live, err := current.Stamped(map[string]manifest.Stamp{
		"this": {Integration: name, Version: "0.1.0", Caller: "shop"}, "other-saas-file": {Integration: name, Version: "0.1.0", Caller: "other"},
		"retired-saas-file": {Integration: name, Version: "0.1.0", Caller: "gone"}, "other-integration": {Integration: "openshift_resources_base", Version: "1.9.2"},
	}[c.Owner], time.Now())
	require.NoError(t, err)
	metadata := live["metadata"].(object)
	if c.Owner == "nobody" {
		delete(metadata, "annotations")
	}
	if c.HasOwnerReference {
		metadata["ownerReferences"] = []object{{"apiVersion": "v1", "kind": "Secret", "name": "owner", "uid": "1"}}
	}
	s.kube.Create(t, s.path(0, "configmaps"), encode(t, live))
	if c.Desired == "absent" {
		s.push()
	} else {
		s.push(testsite.ConfigMap("c", c.Desired))
	}
	s.saasFile("shop", []string{fmt.Sprint("takeover: ", c.TakeOver), fmt.Sprint("compare: ", c.Compare)}, s.target(0))
	o := s.settle()
	c.checkError(t, o.Err)
	assert.Equal(t, map[string][]string{"apply": {"update ConfigMap/c"}, "delete": {"delete ConfigMap/c"}}[c.Expected.Action], o.writes())
}
