package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

const (
	// An aggregated API may offer only the last, whose items have metadata too.
	acceptMetadata = "application/vnd.kubernetes.protobuf;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1," +
		"application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"
	protobufMagic = "k8s\x00"
	// Metadata is not small: last-applied holds a copy of the object.
	metadataPageSize = "250"
)

// EachMetadata visits the metadata of a resource's objects in all namespaces.
// It holds one page at a time. After an error, it may have visited only some.
func (c *Client) EachMetadata(ctx context.Context, r Resource, visit func(*metav1.ObjectMeta)) error {
	r.Namespaced = false
	for next := ""; ; {
		var list *metav1.PartialObjectMetadataList
		err := c.call(ctx, false, func(ctx context.Context) error {
			request := c.request(http.MethodGet, Ref{Resource: r}).SetHeader("Accept", acceptMetadata).Param("limit", metadataPageSize)
			if next != "" {
				request.Param("continue", next)
			}
			result := request.Do(ctx)
			body, err := result.Raw()
			if err != nil {
				return result.Error()
			}
			list, err = decodeMetadata(body)
			return err
		})
		if err != nil {
			return reading(err, r.Plural)
		}
		for i := range list.Items {
			visit(&list.Items[i].ObjectMeta)
		}
		next = list.Continue
		if next == "" {
			return nil
		}
	}
}

func decodeMetadata(body []byte) (_ *metav1.PartialObjectMetadataList, err error) {
	var list metav1.PartialObjectMetadataList
	if wrapped, isProtobuf := bytes.CutPrefix(body, []byte(protobufMagic)); isProtobuf {
		var envelope runtime.Unknown
		err = errors.Join(envelope.Unmarshal(wrapped), list.Unmarshal(envelope.Raw))
		list.Kind = envelope.Kind
	} else {
		err = json.Unmarshal(body, &list)
	}
	if err != nil || !strings.HasSuffix(list.Kind, "List") {
		return nil, errors.New("the reply is not a list")
	}
	return &list, nil
}
