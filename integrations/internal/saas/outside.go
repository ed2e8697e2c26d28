package saas

import (
	"context"
	"fmt"
	"slices"

	"qfleet/integrations"
	"qfleet/integrations/internal/shared/credentials"
	"qfleet/integrations/internal/shared/s3state"
	"qfleet/internal/clients/gitrepo"
	"qfleet/internal/clients/registry"
	"qfleet/internal/core/fault"
	"qfleet/internal/plan"
)

// outside is one step's way to Git, registries and the state.
type outside struct {
	policy
	step *integrations.Step

	heads map[source]string
	// logins is nil until they have been read.
	logins *registry.Credentials
	// read has the records that this step has read.
	read map[recordKey]*record
}

func newOutside(step *integrations.Step, p policy) *outside {
	return &outside{policy: p, step: step, heads: map[source]string{}, read: map[recordKey]*record{}}
}

func (o *outside) repository(ctx context.Context, url string) (*gitrepo.Repository, error) {
	return credentials.OpenRepository(ctx, o.step, integrations.Shared(o.step, gitrepo.New), url, o.CodeToken)
}

// resolve asks once in a step, so that all who follow a branch get one commit.
func (o *outside) resolve(ctx context.Context, s source) (string, error) {
	if head := o.heads[s]; head != "" {
		return head, nil
	}
	repository, err := o.repository(ctx, s.URL)
	if err != nil {
		return "", err
	}
	head, err := repository.Resolve(ctx, s.Ref)
	if err != nil {
		return "", err
	}
	o.heads[s] = head
	return head, nil
}

// contains reports whether a commit of the repository is in a ref's history.
func (o *outside) contains(ctx context.Context, s source, commit string) (bool, error) {
	repository, err := o.repository(ctx, s.URL)
	if err != nil {
		return false, err
	}
	head, err := o.resolve(ctx, s)
	if err != nil {
		return false, err
	}
	return repository.Contains(ctx, head, commit)
}

func (o *outside) allows(image string) error {
	if !slices.ContainsFunc(o.ImagePatterns, func(pattern string) bool { return registry.Matches(image, pattern) }) {
		return fault.Permanentf("the image %s is not within imagePatterns", image)
	}
	return nil
}

// digest sends credentials nowhere that imagePatterns does not allow.
func (o *outside) digest(ctx context.Context, image string) (string, error) {
	if err := o.allows(image); err != nil {
		return "", err
	}
	if o.logins == nil {
		logins, err := o.readLogins(ctx)
		if err != nil {
			return "", fmt.Errorf("authentication.image: %s: %w", o.ImageToken.Path, err)
		}
		o.logins = &logins
	}
	return o.logins.Digest(ctx, image)
}

func (o *outside) readLogins(ctx context.Context) (registry.Credentials, error) {
	if o.ImageToken == nil {
		return registry.Credentials{}, nil
	}
	fields, err := o.step.Secret(ctx, o.ImageToken.Path, o.ImageToken.Version)
	if err != nil {
		return registry.Credentials{}, err
	}
	return credentials.Registry(fields)
}

func (o *outside) hasState() bool { return s3state.Named(o.State) }

var errNoState = fault.Permanentf("it needs the S3 state, which neither the settings file nor APP_INTERFACE_STATE_BUCKET names")

func (o *outside) store(ctx context.Context, integration string) (*s3state.Store, error) {
	if !o.hasState() {
		return nil, errNoState
	}
	return integrations.Shared(o.step, s3state.New).Open(ctx, o.step, o.State, integration)
}

type recordKey struct{ integration, key string }

// record is a record of the state, which may be absent.
type record struct {
	*s3state.Record
	store *s3state.Store
	// decided says that this step has chosen its value.
	decided bool
}

func (o *outside) record(ctx context.Context, integration, key string) (*record, error) {
	if known := o.read[recordKey{integration, key}]; known != nil {
		return known, nil
	}
	store, err := o.store(ctx, integration)
	if err != nil {
		return nil, err
	}
	found, err := store.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	r := &record{Record: found, store: store}
	o.read[recordKey{integration, key}] = r
	return r, nil
}

func (o *outside) triggerRecord(ctx context.Context, trigger, key string) (*record, error) {
	return o.record(ctx, name+"-trigger-"+trigger, key)
}

// write returns the action that gives the record a value, or none if it has it.
// Two targets can share a record, and then the first call counts.
func (r *record) write(summary plan.Summary, value any) []plan.Action {
	if r.decided {
		return nil
	}
	r.decided = true
	if pythonJSON(r.Value) == pythonJSON(value) {
		return nil
	}
	summary.Verb = plan.Update
	if r.Value == nil {
		summary.Verb = plan.Create
	}
	return []plan.Action{{Summary: summary, Do: func(ctx context.Context) error { return r.store.Put(ctx, r.Record, value) }}}
}
