// Package registry asks registries about images.
package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	registry "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"qfleet/internal/clients/remote"
	"qfleet/internal/core/fault"
)

// ErrMissing is wrapped by the error for an image that the registry says it does not have.
var ErrMissing = errors.New("the image does not exist")

// Matches reports whether an image starts with a pattern. One that ends within the
// host or the organisation must end with it, so that a/b does not admit a/b-other.
func Matches(image, pattern string) bool {
	rest, ok := strings.CutPrefix(image, pattern)
	if !ok {
		return false
	}
	withinRepository := strings.Count(pattern, "/") > 1
	endsInSeparator := strings.TrimRight(pattern, "/-_.:") != pattern
	endsWithSegment := rest == "" || strings.ContainsAny(rest[:1], "/:@")
	return withinRepository || endsInSeparator || endsWithSegment
}

func (c Credentials) prepare(ctx context.Context, image string) (name.Reference, []registry.Option, error) {
	ref, err := name.ParseReference(image)
	if err != nil {
		return nil, nil, fault.Permanentf("%q is not the name of an image", image)
	}
	return ref, []registry.Option{
		// The exchange of a login for a token may be a POST.
		registry.WithContext(remote.Reading(ctx)), registry.WithAuth(c.of(image, ref)), registry.WithTransport(remote.Transport{}),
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
