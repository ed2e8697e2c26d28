package secrets

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"qfleet/internal/base/config"
	"qfleet/internal/clients/remote"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
)

const (
	// A version never changes, but it can be destroyed.
	keepPinned = time.Hour
	// Long enough for a burst of targets to share a cluster's token.
	keepLatest = 5 * time.Second
	keepMount  = time.Minute
)

// vault reads and writes the key-value engines of Vault.
type vault struct {
	session *session
	// versioned says of a mount whether it is KV v2.
	versioned *remote.Cache[string, bool]
	secrets   *remote.Cache[secretKey, *py.Dict]
}

type secretKey struct {
	location
	version int
}

func newVault(file *config.File) *vault {
	return &vault{
		session:   &session{file: file},
		versioned: remote.NewCache[string, bool](128),
		secrets:   remote.NewCache[secretKey, *py.Dict](2048),
	}
}

// location is a secret's path. As for upstream, the first segment is the mount.
type location struct{ mount, rest string }

func (l location) v1() string { return l.mount + "/" + l.rest }
func (l location) v2() string { return l.mount + "/data/" + l.rest }

func locate(path string) (location, error) {
	segments := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	switch {
	case len(segments) < 2 || slices.Contains(segments, ".") || slices.Contains(segments, "..") || strings.ContainsFunc(path, unicode.IsControl):
		return location{}, fault.Permanentf("secret %q: a path is MOUNT/NAME, without . or .. or control characters", path)
	// A template could otherwise read our own token.
	case segments[0] == "auth" || segments[0] == "sys":
		return location{}, fault.Permanentf("secret %s: %s/ is Vault's own, and holds no secrets", path, segments[0])
	}
	return location{mount: segments[0], rest: strings.Join(segments[1:], "/")}, nil
}

// Read implements Reader.
func (v *vault) Read(ctx context.Context, path string, version int) (*py.Dict, error) {
	at, err := locate(path)
	if err != nil {
		return nil, err
	}
	versioned, err := v.isVersioned(ctx, at)
	if err != nil {
		return nil, fmt.Errorf("secret %s: %w", path, err)
	}
	if !versioned {
		version = 0
	}
	fields, err := v.secrets.Get(ctx, secretKey{at, version}, func(ctx context.Context) (fields *py.Dict, keep time.Duration, err error) {
		if versioned {
			fields, err = v.readV2(ctx, at, version)
		} else {
			fields, err = v.readV1(ctx, at)
		}
		if version > 0 {
			return fields, keepPinned, err
		}
		return fields, keepLatest, err
	})
	switch {
	case err != nil && version != 0:
		return nil, fmt.Errorf("secret %s, version %d: %w", path, version, err)
	case err != nil:
		return nil, fmt.Errorf("secret %s: %w", path, err)
	}
	return fields, nil
}

func (v *vault) readV1(ctx context.Context, at location) (*py.Dict, error) {
	r, err := v.session.get(ctx, at.v1(), nil)
	if err != nil {
		return nil, err
	}
	fields, _ := py.At(r.body, "data").(*py.Dict)
	switch {
	case r.status == http.StatusOK && fields.Len() > 0: // KV v1 stores no empty secret.
		return fields, nil
	case r.absent():
		return nil, ErrNotFound
	case r.status == http.StatusNotFound && py.At(r.body, "warnings") != nil:
		v.versioned.Forget(at.mount)
		return nil, errors.New("its mount has just become KV v2, or is KV v2 with a slash in its name")
	}
	return nil, r.unexpected()
}

func (v *vault) readV2(ctx context.Context, at location, version int) (*py.Dict, error) {
	var query map[string][]string
	if version != 0 {
		query = map[string][]string{"version": {strconv.Itoa(version)}}
	}
	r, err := v.session.get(ctx, at.v2(), query)
	if err != nil {
		return nil, err
	}
	fields, _ := py.At(r.body, "data", "data").(*py.Dict)
	got, numbered := py.At(r.body, "data", "metadata", "version").(int64)
	switch {
	case r.status == http.StatusOK && fields != nil && numbered && (version <= 0 || got == int64(version)):
		return fields, nil
	case r.status == http.StatusNotFound && numbered:
		return nil, fmt.Errorf("%w: it is deleted or destroyed", ErrNoVersion)
	case r.absent():
		return nil, ErrNoVersion
	}
	return nil, r.unexpected()
}

func (v *vault) write(ctx context.Context, path string, fields map[string]string) error {
	at, err := locate(path)
	if err != nil {
		return err
	}
	versioned, err := v.isVersioned(ctx, at)
	if err != nil {
		return fmt.Errorf("secret %s: %w", path, err)
	}
	target, payload := at.v1(), any(fields)
	if versioned {
		target, payload = at.v2(), map[string]any{"data": fields}
	}
	body, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	// A write that seems to fail may have landed.
	defer v.secrets.Forget(secretKey{location: at})
	r, err := v.session.put(ctx, target, body)
	if err == nil && r.status != http.StatusNoContent && (r.status != http.StatusOK || py.At(r.body, "data", "version") == nil) {
		err = r.unexpected()
	}
	if err != nil {
		return fmt.Errorf("writing secret %s: %w", path, err)
	}
	return nil
}

func (v *vault) delete(ctx context.Context, path string) error {
	at, err := locate(path)
	if err != nil {
		return err
	}
	versioned, err := v.isVersioned(ctx, at)
	if err != nil {
		return fmt.Errorf("secret %s: %w", path, err)
	}
	target := at.v1()
	if versioned {
		target = at.v2()
	}
	defer v.secrets.Forget(secretKey{location: at})
	r, err := v.session.delete(ctx, target)
	if err == nil && r.status != http.StatusNoContent {
		err = r.unexpected()
	}
	if err != nil {
		return fmt.Errorf("deleting secret %s: %w", path, err)
	}
	return nil
}

// isVersioned finds out whether a mount is KV v2. It never guesses: read as v1,
// every secret of a v2 mount would seem to be missing.
func (v *vault) isVersioned(ctx context.Context, at location) (bool, error) {
	return v.versioned.Get(ctx, at.mount, func(ctx context.Context) (bool, time.Duration, error) {
		// Any token that may use some path of a mount may ask this.
		mount, err := v.session.get(ctx, "sys/internal/ui/mounts/"+at.v1(), nil)
		if err != nil {
			return false, 0, err
		}
		if name, ok := py.At(mount.body, "data", "path").(string); ok && mount.status == http.StatusOK && py.At(mount.body, "data", "type") != nil {
			return name == at.mount+"/" && py.At(mount.body, "data", "options", "version") == "2", keepMount, nil
		}
		// There is no such mount, or a gateway hides that endpoint.
		if mount.status == http.StatusForbidden || mount.status == http.StatusNotFound {
			settings, err := v.session.get(ctx, at.mount+"/config", nil)
			switch {
			case err != nil:
				return false, 0, err
			case settings.status == http.StatusOK && py.At(settings.body, "data", "max_versions") != nil:
				return true, keepMount, nil
			case settings.absent() && mount.status == http.StatusForbidden:
				return false, 0, nil
			}
		}
		return false, 0, fmt.Errorf("looking up the mount %s: %w", at.mount, mount.unexpected())
	})
}
