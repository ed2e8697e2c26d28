package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"qfleet/internal/testing/localcluster"
)

// collection is a kind of object, as the API spells it.
type collection struct{ group, plural string }

func (c collection) everywhere() string { return c.group + "/" + c.plural }
func (c collection) in(namespace string) string {
	return c.group + "/namespaces/" + namespace + "/" + c.plural
}

var (
	namespaces = collection{"/api/v1", "namespaces"}
	configMaps = collection{"/api/v1", "configmaps"}
	// managed are the collections of managedKinds.
	managed = []collection{configMaps, {"/api/v1", "secrets"}, {"/api/v1", "serviceaccounts"}, {"/api/v1", "services"}, {"/apis/apps/v1", "deployments"}}
	// policies are those that only the other integrations write.
	policies = []collection{
		{"/api/v1", "limitranges"}, {"/api/v1", "resourcequotas"},
		{"/apis/networking.k8s.io/v1", "networkpolicies"}, {"/apis/rbac.authorization.k8s.io/v1", "rolebindings"},
	}
)

// bareClient is the baseline: net/http with kept connections, which decodes no
// answer while it is timed. It is the user "admin", and qfleet is "bot".
type bareClient struct {
	cluster     *localcluster.Cluster
	concurrency int
}

func (b *bareClient) request(ctx context.Context, method, path string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, b.cluster.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+localcluster.AdminToken)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	return request, nil
}

func (b *bareClient) call(ctx context.Context, method, path string, body []byte, answer any) error {
	request, err := b.request(ctx, method, path, body)
	if err != nil {
		return err
	}
	return exchange(b.cluster.Client(), request, answer)
}

// exchange reads the whole answer, and decodes it unless answer is nil.
func exchange(client *http.Client, request *http.Request, answer any) error {
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		text, _ := io.ReadAll(io.LimitReader(response.Body, 500)) // The status is the error.
		return fmt.Errorf("%s %s: %s: %s", request.Method, request.URL.Path, response.Status, text)
	}
	if answer != nil {
		return json.NewDecoder(response.Body).Decode(answer)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// patch times changes of one key of a ConfigMap like the estate's.
func (b *bareClient) patch(ctx context.Context, count int) (samples, error) {
	var original object
	if err := b.call(ctx, http.MethodGet, configMaps.in(namespaceName(0))+"/"+configName, nil, &original); err != nil {
		return nil, err
	}
	path := configMaps.in("default")
	if err := b.call(ctx, http.MethodPost, path, copyOf(original, "patched"), nil); err != nil {
		return nil, err
	}
	path += "/patched"
	var times samples
	for i := range count {
		body := fmt.Appendf(nil, `{"data":{%q:"patch %d"}}`, revisionKey, i)
		start := time.Now()
		if err := b.call(ctx, http.MethodPatch, path, body, nil); err != nil {
			return nil, err
		}
		times = append(times, time.Since(start))
	}
	return times, b.call(ctx, http.MethodDelete, path, nil, nil)
}

// each times do for n namespaces, as many at once as qfleet may run.
func (b *bareClient) each(ctx context.Context, n int, do func(ctx context.Context, namespace string) error) (time.Duration, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(b.concurrency)
	start := time.Now()
	for i := range n {
		group.Go(func() error { return do(ctx, namespaceName(i)) })
	}
	err := group.Wait()
	return time.Since(start), err
}

// list times a list of each collection in each of n namespaces.
func (b *bareClient) list(ctx context.Context, n int, collections []collection) (time.Duration, error) {
	return b.each(ctx, n, func(ctx context.Context, namespace string) error {
		for _, c := range collections {
			if err := b.call(ctx, http.MethodGet, c.in(namespace), nil, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

type creation struct {
	path string
	body []byte
}

// recreate times making a twin of each of n namespaces, with all that qfleet has put there.
func (b *bareClient) recreate(ctx context.Context, n int, collections []collection) (took time.Duration, objects int, err error) {
	const twin = "bare-"
	plans := map[string][]creation{}
	for _, c := range append([]collection{namespaces}, collections...) {
		var list struct{ Items []object }
		if err := b.call(ctx, http.MethodGet, c.everywhere(), nil, &list); err != nil {
			return 0, 0, err
		}
		for _, item := range list.Items {
			metadata, _ := item["metadata"].(object)
			name, _ := metadata["name"].(string)
			namespace, _ := metadata["namespace"].(string)
			switch {
			case c == namespaces && strings.HasPrefix(name, namespacePrefix):
				plans[name] = append(plans[name], creation{c.everywhere(), copyOf(item, twin+name)})
			case strings.HasPrefix(namespace, namespacePrefix):
				plans[namespace] = append(plans[namespace], creation{c.in(twin + namespace), copyOf(item, name)})
				objects++
			}
		}
	}
	took, err = b.each(ctx, n, func(ctx context.Context, namespace string) error {
		for _, c := range plans[namespace] {
			if err := b.call(ctx, http.MethodPost, c.path, c.body, nil); err != nil {
				return err
			}
		}
		return nil
	})
	return took, objects, err
}

// copyOf strips a live object of what the server gave it, and renames it.
func copyOf(live object, name string) []byte {
	metadata, _ := live["metadata"].(object)
	live["metadata"] = object{"name": name, "labels": metadata["labels"], "annotations": metadata["annotations"]}
	delete(live, "status")
	if spec, has := live["spec"].(object); has {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
	}
	return mustEncode(live)
}
