package manifest

import (
	"time"

	"github.com/Masterminds/semver/v3"

	"qfleet/internal/compat/py"
)

// Annotation keys.
const (
	IntegrationKey = "qontract.integration"
	VersionKey     = "qontract.integration_version"
	HashKey        = "qontract.sha256sum"
	UpdateKey      = "qontract.update"
	CallerKey      = "qontract.caller_name"
	// RecycleKey, set to "true" on a Secret or ConfigMap, asks for a restart of its users after a write.
	RecycleKey = "qontract.recycle"
	// OutputsUpdatedKey says when an external resource's outputs were read. It is no part of the hash.
	OutputsUpdatedKey = "external-resources/updated_at"
	// LastAppliedKey holds what was last sent, so that a later patch can remove fields.
	LastAppliedKey = "kubectl.kubernetes.io/last-applied-configuration"
	// RestartedAtKey is set on a pod template to restart its pods.
	RestartedAtKey = "kubectl.kubernetes.io/restartedAt"
)

// ApplyKeys are the annotations that an apply adds to a manifest.
var ApplyKeys = []string{IntegrationKey, VersionKey, HashKey, UpdateKey, CallerKey, LastAppliedKey}

// Stamp names the writer of an object. Caller is empty unless an integration
// has independent instances, such as saas files.
type Stamp struct {
	Integration, Version, Caller string
}

// Owns reports whether live was written under s, give or take a minor version,
// and so may be deleted once it is no longer wanted.
func (s Stamp) Owns(live Live) bool {
	if !s.wrote(live) || live.Get("metadata", "annotations", HashKey) == nil {
		return false
	}
	ours, err := semver.StrictNewVersion(s.Version)
	if err != nil {
		return false
	}
	theirs, err := semver.StrictNewVersion(live.Annotation(VersionKey))
	return err == nil && theirs.Major() == ours.Major()
}

// Bears reports whether live has the stamps that applying o would give it, version and time aside.
func (s Stamp) Bears(live Live, o *Object) (bool, error) {
	hash, err := o.WithRestarts(live).Hash()
	return err == nil && s.wrote(live) && live.Annotation(HashKey) == hash, err
}

func (s Stamp) wrote(live Live) bool {
	return live.Annotation(IntegrationKey) == s.Integration && (s.Caller == "" || live.Annotation(CallerKey) == s.Caller)
}

// Stamped returns what to send to the API server: the object as written, plus
// the stamps. The result shares nothing with o.
func (o *Object) Stamped(s Stamp, now time.Time) (Live, error) {
	hash, err := o.Hash()
	if err != nil {
		return nil, err
	}
	stamps := py.DictOf(
		IntegrationKey, s.Integration,
		VersionKey, s.Version,
		HashKey, hash,
		UpdateKey, now.UTC().Format(time.RFC3339),
	)
	if s.Caller != "" {
		stamps.Set(CallerKey, s.Caller)
	}
	return plainObject(withEntries(o.Body, stamps, "metadata", "annotations"))
}

// withEntries returns d with entries set in the mapping at path, copying only
// what lies on the way. Missing and null steps become mappings; a step of any
// other type is left for the API server to refuse.
func withEntries(d, entries *py.Dict, path ...string) *py.Dict {
	d = d.Copy()
	if len(path) == 0 {
		for key, value := range entries.All() {
			d.Set(key, value)
		}
		return d
	}
	step := py.At(d, path[0])
	if child, ok := step.(*py.Dict); ok || step == nil {
		d.Set(path[0], withEntries(child, entries, path[1:]...))
	}
	return d
}

// Check reports why the object cannot be hashed or sent, if it cannot.
func (o *Object) Check() error {
	_, err := o.Stamped(Stamp{}, time.Time{})
	return err
}

func plainObject(body *py.Dict) (Live, error) {
	plain, err := py.Plain(body)
	object, _ := plain.(map[string]any)
	return object, err
}
