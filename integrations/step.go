package integrations

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"qfleet/internal/apply"
	"qfleet/internal/fault"
	"qfleet/internal/kube"
	"qfleet/internal/plan"
	"qfleet/internal/secrets"
	"qfleet/internal/spec"
)

// Step is one integration on one target.
type Step struct {
	Target spec.Target

	run  *Run
	part *spec.Part
	// read has the secrets that this step has read.
	read secrets.Mask
}

// Piece is the data that one file gave to estate.File.Want.
type Piece[T any] struct {
	File string
	Data T
}

// Pieces decodes the step's pieces, which are in order of file.
func Pieces[T any](s *Step) ([]Piece[T], error) {
	pieces := make([]Piece[T], len(s.part.Pieces))
	for i, piece := range s.part.Pieces {
		pieces[i].File = piece.File
		if err := json.Unmarshal(piece.Data, &pieces[i].Data); err != nil {
			return nil, fmt.Errorf("the spec from %s: %w", piece.File, err)
		}
	}
	return pieces, nil
}

// Instance tells apart an integration's independent steps on one target.
func (s *Step) Instance() string { return s.part.Instance }

// OthersWant reports whether another integration wants an object of the core group on the target.
func (s *Step) OthersWant(ctx context.Context, kind, name string) bool {
	rival, _ := s.run.rivals(s.part)(ctx, "", "", kind, name)
	return rival != ""
}

// Option returns the value of one of the integration's options, or "".
func (s *Step) Option(name string) string { return s.part.Options[name] }

// Duration returns an option that is checked by IsDuration, or the fallback.
func (s *Step) Duration(name string, fallback time.Duration) time.Duration {
	if d, err := time.ParseDuration(s.Option(name)); err == nil {
		return d
	}
	return fallback
}

// Count returns an option that is checked by IsCount, or the fallback.
func (s *Step) Count(name string, fallback int) int {
	if n, err := strconv.Atoi(s.Option(name)); err == nil {
		return n
	}
	return fallback
}

// Previewing reports whether the plan is for people to read, and is never performed.
func (s *Step) Previewing() bool { return s.run.env.Preview }

// InDoubt reports whether a file that cannot be read may want more of the step.
func (s *Step) InDoubt() bool { return len(s.part.Doubts) > 0 }

// Lock calls do, which gets a few seconds, while no other step holds the named lock.
func (s *Step) Lock(ctx context.Context, name string, do func(context.Context) error) error {
	if s.run.env.Lock == nil {
		return do(ctx)
	}
	return s.run.env.Lock(ctx, name, do)
}

// Shared returns the process's one value of type T, such as a cache of clients.
// The step is taken to read through it, so every resync will run the step.
func Shared[T any](s *Step, create func() T) T {
	s.readsOutside()
	once, _ := s.run.env.shared.LoadOrStore(reflect.TypeFor[T](), sync.OnceValue(create))
	return once.(func() T)()
}

// Text returns a content.
func (s *Step) Text(ctx context.Context, c spec.Content) (string, error) {
	if c.Blob == "" {
		return c.Text, nil
	}
	return s.run.env.Blob(ctx, c.Blob)
}

// Now is the time that expiry goes by. A step whose outcome it will change must
// say when, in Plan.Again.
func (s *Step) Now() time.Time {
	if s.run.env.Now != nil {
		return s.run.env.Now()
	}
	return time.Now()
}

// Cluster is the target's cluster.
func (s *Step) Cluster() *spec.Cluster { return s.run.spec.Cluster }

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
	token, err := s.token(ctx, cluster, admin)
	if err != nil {
		return nil, err
	}
	view, err := s.view(kube.Endpoint{Cluster: cluster.Name, URL: cluster.ServerURL, Token: token, Insecure: cluster.InsecureSkipTLSVerify})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cluster.File, err)
	}
	return view, nil
}

// Dial connects with credentials that are not the bundle's.
func (s *Step) Dial(endpoint kube.Endpoint) (*kube.View, error) {
	if s.readsOutside(); s.run.env.Clusters == nil {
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

func (s *Step) token(ctx context.Context, cluster *spec.Cluster, admin bool) (string, error) {
	ref, field := cluster.Token, "automationToken"
	if admin {
		ref, field = cluster.AdminToken, "clusterAdminAutomationToken"
	}
	switch {
	case cluster.ServerURL == "":
		return "", fault.Permanent("%s: cluster %s has no serverUrl", cluster.File, cluster.Name)
	case ref == nil:
		return "", fault.Permanent("%s: cluster %s has no %s", cluster.File, cluster.Name, field)
	}
	// Only the token is masked: the secret also holds the server's public address.
	fields, err := s.run.env.Secrets.For(s.run.spec.Settings).Read(ctx, ref.Path, ref.Version)
	if err != nil {
		return "", fmt.Errorf("%s: %s: %w", cluster.File, field, err)
	}
	// This is what keeps an edited serverUrl from being sent the token.
	if server, _ := fields.Get("server"); server != cluster.ServerURL {
		return "", fmt.Errorf("%s: %s: the field server of secret %s is not the cluster's serverUrl, %s", cluster.File, field, ref.Path, cluster.ServerURL)
	}
	value, _ := fields.Get(ref.Field)
	token, _ := value.(string)
	if token = strings.TrimSpace(token); token == "" {
		return "", fmt.Errorf("%s: %s: secret %s has no text in its field %s", cluster.File, field, ref.Path, ref.Field)
	}
	s.run.mask.Add(token)
	return token, nil
}

// Rendered is the result of the integration's Render, made once in a run.
func (s *Step) Rendered(ctx context.Context) (*apply.Set, error) { return s.run.Render(ctx, s.part) }

// Apply plans the writes that make the cluster hold what Render returns.
func (s *Step) Apply(ctx context.Context) (p plan.Plan, _ error) {
	set, renderErr := s.Rendered(ctx)
	if set == nil {
		return p, renderErr
	}
	p, err := s.ApplySet(ctx, set)
	return p, errors.Join(renderErr, err)
}

// ApplySet plans the writes that make the target's cluster hold a set.
func (s *Step) ApplySet(ctx context.Context, set *apply.Set) (p plan.Plan, _ error) {
	set.Claims = s.part.Claims
	view, err := s.Kube(ctx, set.Admin)
	if err == nil {
		p, err = apply.Plan(ctx, view, set, s.run.rivals(s.part))
	}
	// Only an object that was made from a secret can be named after one.
	fromSecret := map[[2]string]bool{}
	for _, object := range set.Objects {
		if object.Decoy != nil {
			fromSecret[[2]string{object.Kind(), object.Name()}] = true
		}
	}
	for i, action := range p.Actions {
		if fromSecret[[2]string{action.Kind, action.Name}] {
			p.Actions[i].Name = s.run.Hide(action.Name)
		}
	}
	p.Notes, p.Again = append(p.Notes, set.Notes...), set.Again
	return p, err
}
