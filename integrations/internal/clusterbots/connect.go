package clusterbots

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"qfleet/integrations"
	"qfleet/integrations/internal/shared/ocmorg"
	"qfleet/internal/clients/remote"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube"
)

// connect reaches the cluster as its administrator, by OCM's kubeconfig.
func connect(ctx context.Context, step *integrations.Step, org ocmorg.Organisation) (*kube.View, error) {
	cluster, err := org.Cluster(ctx, step)
	if err != nil {
		return nil, err
	}
	// Such credentials are not fetched again and again for a cluster that is down.
	if err := probe(ctx, step.Cluster()); err != nil {
		return nil, fault.Waitf("the API of cluster %s is not ready: %w", step.Target.Cluster, err)
	}
	text, err := cluster.Kubeconfig(ctx)
	if err != nil {
		return nil, err
	}
	endpoint, err := kube.FromKubeconfig(step.Target.Cluster, text)
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig from OCM: %w", err)
	}
	return step.Dial(endpoint)
}

func probe(ctx context.Context, cluster *spec.Cluster) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(cluster.ServerURL, "/")+"/readyz", nil)
	if err != nil {
		return fmt.Errorf("serverUrl %q is not a URL", cluster.ServerURL)
	}
	request.Close = true
	client := http.Client{Timeout: 10 * time.Second, Transport: remote.Transport{Base: remote.Pool(!cluster.InsecureSkipTLSVerify)}}
	response, err := client.Do(request)
	if err != nil {
		return remote.Brief(err)
	}
	response.Body.Close()
	switch response.StatusCode {
	// A server that refuses anonymous callers is up.
	case http.StatusOK, http.StatusUnauthorized, http.StatusForbidden:
		return nil
	}
	return fmt.Errorf("/readyz answers %s", remote.Status(response.StatusCode))
}

// waitIfUnreachable makes a plain wait of an unreachable cluster. To be unreachable is about
// the bundle's tokens, and this step uses OCM's credentials.
func waitIfUnreachable(err error) error {
	if fault.Is(err, fault.Unreachable) {
		return fault.Mark(fault.Waiting, err)
	}
	return err
}
