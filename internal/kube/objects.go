package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/permit"
	"qfleet/internal/kube/manifest"
)

// Upstream writes with oc. Under its name, managedFields stay as they were.
const defaultManager = "kubectl-client-side-apply"

const pageSize = "500"

// Ref names an object. The namespace of a cluster-scoped one is ignored.
type Ref struct {
	Resource
	Namespace, Name string
}

// Mode says whether a write is real.
type Mode bool

// The modes of a write.
const (
	Real Mode = false
	// DryRun has the server validate, admit and answer, and store nothing.
	DryRun Mode = true
)

// WriteOptions says how a write is made. The zero value is a real one, under oc's name.
type WriteOptions struct {
	Mode Mode
	// Strict has it refuse the fields that it would drop as unknown.
	Strict bool
	// Manager is the field manager. Empty means oc's.
	Manager string
	// Warnings, if set, gets those of the answer. They can quote the object, secret values and all.
	Warnings *[]string
}

// warningSink gathers the warnings of one request.
type warningSink struct{ texts *[]string }

func (s warningSink) HandleWarningHeader(_ int, _, text string) { *s.texts = append(*s.texts, text) }

func (c *Client) request(method string, ref Ref) *rest.Request {
	root := "/apis"
	if ref.Group == "" {
		root = "/api"
	}
	r := c.rest.Verb(method).AbsPath(root, ref.APIVersion()).Resource(ref.Plural).
		NamespaceIfScoped(ref.Namespace, ref.Namespaced).MaxRetries(0)
	if ref.Name != "" {
		r = r.Name(ref.Name)
	}
	return r
}

// send makes a request and decodes the reply, keeping numbers exact.
func send[T any](ctx context.Context, c *Client, writes bool, build func() *rest.Request) (reply T, err error) {
	err = c.call(ctx, writes, func(ctx context.Context) error {
		result := build().Do(ctx)
		body, err := result.Raw()
		if err != nil {
			return result.Error()
		}
		var fresh T
		if manifest.Decode(body, &fresh) != nil {
			return errors.New("the API server's reply is not the JSON that was expected")
		}
		reply = fresh
		if writes {
			permit.Wrote(ctx)
		}
		return nil
	})
	return reply, err
}

// Get reads an object. It is nil if there is none.
func (c *Client) Get(ctx context.Context, ref Ref) (manifest.Live, error) {
	if ref.Name == "" {
		return nil, fmt.Errorf("reading a %s: it has no name", ref.Kind)
	}
	live, err := send[manifest.Live](ctx, c, false, func() *rest.Request { return c.request(http.MethodGet, ref) })
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, reading(err, ref.Kind+"/"+ref.Name)
	case live.Name() != ref.Name:
		return nil, reading(errors.New("the reply is not that object"), ref.Kind+"/"+ref.Name)
	}
	return live, nil
}

type page struct {
	Metadata *metav1.ListMeta `json:"metadata"`
	Kind     string           `json:"kind"`
	Items    []manifest.Live  `json:"items"`
}

// List reads all objects of a resource in a namespace, or fails.
func (c *Client) List(ctx context.Context, r Resource, namespace string) ([]manifest.Live, error) {
	return c.Select(ctx, r, namespace, metav1.ListOptions{})
}

// Select is List, narrowed by the label and field selectors of options.
func (c *Client) Select(ctx context.Context, r Resource, namespace string, options metav1.ListOptions) ([]manifest.Live, error) {
	var all []manifest.Live
	for next := ""; ; {
		reply, err := send[page](ctx, c, false, func() *rest.Request {
			request := c.request(http.MethodGet, Ref{Resource: r, Namespace: namespace}).Param("limit", pageSize)
			for name, value := range map[string]string{"continue": next, "labelSelector": options.LabelSelector, "fieldSelector": options.FieldSelector} {
				if value != "" {
					request.Param(name, value)
				}
			}
			return request
		})
		if err == nil && (reply.Metadata == nil || reply.Kind == "Status") {
			err = errors.New("the reply is not a list")
		}
		if apierrors.IsNotFound(err) {
			c.forgetCatalog() // The resource is gone, or that version of it.
		}
		if err != nil {
			return nil, reading(err, r.Plural)
		}
		for _, item := range reply.Items {
			if item.Name() == "" {
				return nil, reading(errors.New("the list has an item without a name"), r.Plural)
			}
			item["apiVersion"], item["kind"] = r.APIVersion(), r.Kind
			all = append(all, item)
		}
		next = reply.Metadata.Continue
		if next == "" {
			return all, nil
		}
	}
}

func reading(err error, what string) error {
	if fault.Is(err, fault.Unreachable) {
		return err
	}
	return fmt.Errorf("reading %s: %w", what, err)
}

func (c *Client) write(ctx context.Context, method string, ref Ref, contentType string, body any, options WriteOptions) (manifest.Live, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	return send[manifest.Live](ctx, c, options.Mode == Real, func() *rest.Request {
		request := c.request(method, ref).SetHeader("Content-Type", contentType).Body(data)
		if method != http.MethodDelete {
			request.Param("fieldManager", cmp.Or(options.Manager, defaultManager))
		}
		if options.Strict {
			request.Param("fieldValidation", metav1.FieldValidationStrict)
		}
		if options.Warnings != nil {
			*options.Warnings = nil
			request.WarningHandler(warningSink{options.Warnings})
		}
		if options.Mode == DryRun {
			request.Param("dryRun", metav1.DryRunAll)
		}
		return request
	})
}

// Create creates an object.
func (c *Client) Create(ctx context.Context, ref Ref, body manifest.Live, mode Mode) (manifest.Live, error) {
	return c.create(ctx, ref, body, WriteOptions{Mode: mode})
}

func (c *Client) create(ctx context.Context, ref Ref, body manifest.Live, options WriteOptions) (manifest.Live, error) {
	ref.Name = ""
	return c.write(ctx, http.MethodPost, ref, "application/json", body, options)
}

// Replace puts body, which must have a resourceVersion, in an object's place.
func (c *Client) Replace(ctx context.Context, ref Ref, body manifest.Live, mode Mode) (manifest.Live, error) {
	return c.replace(ctx, ref, body, WriteOptions{Mode: mode})
}

func (c *Client) replace(ctx context.Context, ref Ref, body manifest.Live, options WriteOptions) (manifest.Live, error) {
	return c.write(ctx, http.MethodPut, ref, "application/json", body, options)
}

// Patch is a change to an object.
type Patch struct {
	// Strategic makes it a strategic merge patch, in place of a JSON merge patch.
	Strategic bool
	Body      map[string]any
}

// Patch changes an object, unless it has changed since it was read as live.
func (c *Client) Patch(ctx context.Context, ref Ref, live manifest.Live, patch Patch, mode Mode) (manifest.Live, error) {
	return c.patch(ctx, ref, live, patch, WriteOptions{Mode: mode})
}

func (c *Client) patch(ctx context.Context, ref Ref, live manifest.Live, patch Patch, options WriteOptions) (manifest.Live, error) {
	metadata, _ := patch.Body["metadata"].(map[string]any)
	if metadata == nil {
		metadata = map[string]any{}
		patch.Body["metadata"] = metadata
	}
	metadata["resourceVersion"] = live.ResourceVersion()
	contentType := types.MergePatchType
	if patch.Strategic {
		contentType = types.StrategicMergePatchType
	}
	return c.write(ctx, http.MethodPatch, ref, string(contentType), patch.Body, options)
}

// Delete deletes an object, unless it has changed since it was read as live.
// One that is already gone counts as deleted.
func (c *Client) Delete(ctx context.Context, ref Ref, live manifest.Live, dependents metav1.DeletionPropagation, mode Mode) error {
	options := metav1.DeleteOptions{
		PropagationPolicy: &dependents,
		Preconditions:     &metav1.Preconditions{UID: new(types.UID(live.UID())), ResourceVersion: new(live.ResourceVersion())},
	}
	if mode == DryRun {
		options.DryRun = []string{metav1.DryRunAll} // With a body, the server ignores the query.
	}
	_, err := c.write(ctx, http.MethodDelete, ref, "application/json", options, WriteOptions{Mode: mode})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
