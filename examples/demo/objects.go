package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"qfleet/internal/testing/localcluster"
)

// collections has an API path for each kind in the example.
var collections = []string{
	"/api/v1/namespaces",
	"/apis/scheduling.k8s.io/v1/priorityclasses",
	"/api/v1/configmaps",
	"/apis/apps/v1/deployments",
	"/api/v1/services",
	"/api/v1/serviceaccounts",
	"/api/v1/secrets",
	"/api/v1/resourcequotas",
	"/apis/rbac.authorization.k8s.io/v1/rolebindings",
}

type object struct {
	Kind     string
	Metadata struct {
		Namespace, Name string
		Annotations     map[string]string
	}
}

// madeByQfleet tells the example's objects from the API server's own.
func (o object) madeByQfleet() bool {
	if o.Kind == "Namespace" { // Namespaces carry no stamp.
		return o.Metadata.Name != "default" && !strings.HasPrefix(o.Metadata.Name, "kube-")
	}
	return o.Metadata.Annotations["qontract.integration"] != ""
}

// readObjects returns what qfleet has made, by namespace.
func readObjects(ctx context.Context, cluster *localcluster.Cluster) ([]object, error) {
	var objects []object
	for _, path := range collections {
		var list struct {
			Kind  string
			Items []object
		}
		if err := get(ctx, cluster, path, &list); err != nil {
			return nil, err
		}
		for _, o := range list.Items {
			o.Kind = strings.TrimSuffix(list.Kind, "List")
			if o.madeByQfleet() {
				objects = append(objects, o)
			}
		}
	}
	slices.SortStableFunc(objects, func(a, b object) int {
		return strings.Compare(a.Metadata.Namespace, b.Metadata.Namespace)
	})
	return objects, nil
}

func get(ctx context.Context, cluster *localcluster.Cluster, path string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, cluster.URL+path, nil)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+localcluster.AdminToken)
	resp, err := cluster.Client().Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", path, resp.Status)
	}
	return json.NewDecoder(resp.Body).Decode(into)
}
