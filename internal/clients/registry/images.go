// Package registry asks registries about images.
package registry

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	registry "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"qfleet/internal/clients/remote"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
)

// ErrMissing is wrapped by the error for an image that the registry says it does not have.
var ErrMissing = errors.New("the image does not exist")

// Matches reports whether an image starts with a pattern. One that ends within the
// host or the organisation must end with it, so that a/b does not admit a/b-other.
func Matches(image, pattern string) bool {
	rest, ok := strings.CutPrefix(image, pattern)
	open := strings.Count(pattern, "/") > 1 || strings.TrimRight(pattern, "/-_.:") != pattern
	return ok && (open || rest == "" || strings.ContainsAny(rest[:1], "/:@"))
}

// Credentials are those of one saas file. The zero value has none.
type Credentials struct {
	// prefixes has the entries of a .dockerconfigjson, in its order.
	prefixes []login
	basic    *login
}

type login struct {
	// place is a prefix of images, or a host. Empty means everywhere.
	place string
	authn.Basic
}

// ReadCredentials takes a secret with .dockerconfigjson, or with user, token and perhaps url.
func ReadCredentials(fields *py.Dict) (c Credentials, _ error) {
	text := func(d any, key string) string {
		if value := py.At(d, key); value != nil {
			return py.Str(value)
		}
		return ""
	}
	if text(fields, "user") != "" && text(fields, "token") != "" {
		c.basic = &login{place: bare(text(fields, "url")), Basic: authn.Basic{Username: text(fields, "user"), Password: text(fields, "token")}}
	}
	if text(fields, ".dockerconfigjson") == "" && c.basic != nil {
		return c, nil
	}
	config, _ := py.ParseJSON([]byte(text(fields, ".dockerconfigjson")))
	mapping, _ := config.(*py.Dict)
	auths, _ := mapping.Get("auths")
	entries, ok := auths.(*py.Dict)
	if !ok {
		return c, errors.New("it has neither user and token, nor a .dockerconfigjson with auths")
	}
	for place, entry := range entries.All() {
		user, password := text(entry, "username"), text(entry, "password")
		if pair, err := base64.StdEncoding.DecodeString(text(entry, "auth")); err == nil && len(pair) > 0 {
			user, password, _ = strings.Cut(string(pair), ":")
		}
		c.prefixes = append(c.prefixes, login{place: bare(py.Str(place)), Basic: authn.Basic{Username: user, Password: password}})
	}
	return c, nil
}

func bare(address string) string {
	return strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://"), "/")
}

func (c Credentials) of(image string, ref name.Reference) authn.Authenticator {
	for _, l := range c.prefixes {
		if l.place != "" && Matches(image, l.place) {
			return &l.Basic
		}
	}
	if c.basic != nil {
		if host, err := name.NewRegistry(c.basic.place); c.basic.place == "" || err == nil && host.Name() == ref.Context().RegistryStr() {
			return &c.basic.Basic
		}
	}
	return authn.Anonymous
}

func (c Credentials) prepare(ctx context.Context, image string) (name.Reference, []registry.Option, error) {
	ref, err := name.ParseReference(image)
	if err != nil {
		return nil, nil, fault.Permanentf("%q is not the name of an image", image)
	}
	return ref, []registry.Option{
		registry.WithContext(ctx), registry.WithAuth(c.of(image, ref)), registry.WithTransport(http.DefaultTransport),
		registry.WithUserAgent("qfleet"), registry.WithRetryBackoff(registry.Backoff{Duration: 200 * time.Millisecond, Steps: 2}),
	}, nil
}

// Digest returns an image's digest, and so shows that it exists.
func (c Credentials) Digest(ctx context.Context, image string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	ref, options, err := c.prepare(ctx, image)
	if err != nil {
		return "", err
	}
	// A HEAD does not count against pull limits, but not every registry answers it in full.
	head, err := registry.Head(ref, options...)
	if err == nil {
		return head.Digest.String(), nil
	}
	whole, err := registry.Get(ref, options...)
	if err != nil {
		return "", describe(image, err)
	}
	return whole.Digest.String(), nil
}

// Layer returns an artifact's first layer of a media type.
func (c Credentials) Layer(ctx context.Context, image, mediaType string, limit int) ([]byte, error) {
	ref, options, err := c.prepare(ctx, image)
	if err != nil {
		return nil, err
	}
	artifact, err := registry.Image(ref, options...)
	if err != nil {
		return nil, describe(image, err)
	}
	layers, err := artifact.Layers()
	if err != nil {
		return nil, describe(image, err)
	}
	for _, layer := range layers {
		if found, _ := layer.MediaType(); string(found) == mediaType {
			body, err := layer.Compressed()
			if err != nil {
				return nil, describe(image, err)
			}
			defer body.Close()
			return remote.ReadAll(body, limit)
		}
	}
	return nil, fmt.Errorf("%s has no layer of the type %s", image, mediaType)
}

// Tags lists a repository's tags.
func (c Credentials) Tags(ctx context.Context, repository string) ([]string, error) {
	ref, options, err := c.prepare(ctx, repository)
	if err != nil {
		return nil, err
	}
	tags, err := registry.List(ref.Context(), options...)
	if err != nil {
		return nil, describe(repository, err)
	}
	return tags, nil
}

func describe(image string, err error) error {
	refusal, refused := errors.AsType[*transport.Error](err)
	switch {
	case !refused:
		return fmt.Errorf("%s: asking the registry: %w", image, remote.Brief(err))
	case refusal.StatusCode == http.StatusNotFound:
		return fmt.Errorf("%s: %w", image, ErrMissing)
	}
	return fmt.Errorf("%s: the registry answers %s", image, remote.Status(refusal.StatusCode))
}
