package clusterbots

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"time"

	"qfleet/integrations"
	"qfleet/internal/clients/ocm"
	"qfleet/internal/clients/remote"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube"
)

// connect reaches the cluster as its administrator, by OCM's kubeconfig.
func connect(ctx context.Context, step *integrations.Step, org ocm.Organisation) (*kube.View, error) {
	cluster, err := integrations.Shared(step, ocm.NewClients).Cluster(ctx, step, org, step.Target.Cluster)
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
	client := http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: cluster.InsecureSkipTLSVerify},
	}}
	response, err := client.Do(request)
	if err != nil {
		return remote.Brief(err)
	}
	response.Body.Close()
	// A server that refuses anonymous callers is up.
	if code := response.StatusCode; code != http.StatusOK && code != http.StatusUnauthorized && code != http.StatusForbidden {
		return fmt.Errorf("/readyz answers %s", remote.Status(code))
	}
	return nil
}

// unparked makes a wait of a quarantine, which is about tokens that this step does not use.
func unparked(err error) error {
	if fault.Is(err, fault.Unreachable) {
		return fault.Mark(fault.Waiting, err)
	}
	return err
}
