package integrations

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube"
)

// ErrOffline is returned in place of a connection where no cluster may be contacted.
var ErrOffline = errors.New("no cluster is contacted")

// Kube connects to the target's cluster.
func (s *Step) Kube(ctx context.Context, admin bool) (*kube.View, error) {
	return s.Connect(ctx, s.run.spec.Cluster, admin)
}

// Connect connects to any cluster.
func (s *Step) Connect(ctx context.Context, cluster *spec.Cluster, admin bool) (*kube.View, error) {
	view, err := s.connect(ctx, cluster, admin)
	if err == nil && reflect.DeepEqual(cluster, s.run.spec.Cluster) {
		s.run.admin[view] = admin
	} else {
		s.readsOutside()
	}
	return view, err
}

func (s *Step) connect(ctx context.Context, cluster *spec.Cluster, admin bool) (*kube.View, error) {
	if s.run.env.Clusters == nil {
		return nil, ErrOffline
	}
	endpoint, err := s.endpoint(ctx, cluster, admin)
	if err != nil {
		return nil, err
	}
	view, err := s.view(endpoint)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cluster.File, err)
	}
	return view, nil
}

// Dial connects with credentials that are not the bundle's.
func (s *Step) Dial(endpoint kube.Endpoint) (*kube.View, error) {
	s.readsOutside()
	if s.run.env.Clusters == nil {
		return nil, ErrOffline
	}
	s.run.mask.Add([]any{endpoint.Token, endpoint.Key})
	return s.view(endpoint)
}

func (s *Step) view(endpoint kube.Endpoint) (*kube.View, error) {
	if s.run.views[endpoint] == nil {
		client, err := s.run.env.Clusters.Client(endpoint)
		if err != nil {
			return nil, err
		}
		s.run.views[endpoint] = kube.NewView(client)
	}
	return s.run.views[endpoint], nil
}

func (s *Step) endpoint(ctx context.Context, cluster *spec.Cluster, admin bool) (none kube.Endpoint, _ error) {
	ref, field := cluster.Token, "automationToken"
	if admin {
		ref, field = cluster.AdminToken, "clusterAdminAutomationToken"
	}
	switch {
	case cluster.ServerURL == "":
		return none, fault.Permanentf("%s: cluster %s has no serverUrl", cluster.File, cluster.Name)
	case ref == nil:
		return none, fault.Permanentf("%s: cluster %s has no %s", cluster.File, cluster.Name, field)
	}
	// Only the token is masked: the secret also holds the server's public address.
	fields, err := s.run.env.Secrets.For(s.run.spec.Settings).Read(ctx, ref.Path, ref.Version)
	if err != nil {
		return none, fmt.Errorf("%s: %s: %w", cluster.File, field, err)
	}
	// This is what keeps an edited serverUrl from being sent the token.
	if server, _ := fields.Get("server"); server != cluster.ServerURL {
		return none, fmt.Errorf("%s: %s: the field server of secret %s is not the cluster's serverUrl, %s", cluster.File, field, ref.Path, cluster.ServerURL)
	}
	token := textField(fields, ref.Field)
	if token == "" {
		return none, fmt.Errorf("%s: %s: secret %s has no text in its field %s", cluster.File, field, ref.Path, ref.Field)
	}
	s.run.mask.Add(token)
	endpoint := kube.Endpoint{Cluster: cluster.Name, URL: cluster.ServerURL, Token: token, Insecure: cluster.InsecureSkipTLSVerify}
	endpoint.ServerName = textField(fields, "tls_server_name")
	if !endpoint.Insecure {
		endpoint.CA = textField(fields, "certificate_authority")
	}
	return endpoint, nil
}

func textField(fields *py.Dict, name string) string {
	value, _ := fields.Get(name)
	text, _ := value.(string)
	return strings.TrimSpace(text)
}
