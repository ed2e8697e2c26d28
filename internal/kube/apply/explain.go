package apply

import (
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"qfleet/internal/core/fault"
	"qfleet/internal/kube"
)

const strictDecoding = "strict decoding error: "

// isStrictRefusal reports whether a write was refused for fields that the server would otherwise drop.
func isStrictRefusal(err error) bool {
	return (apierrors.IsBadRequest(err) || apierrors.IsInvalid(err)) && strings.Contains(err.Error(), strictDecoding)
}

// explain turns the failure of a write into what the step reports.
func (w *writer) explain(err error) error {
	var status apierrors.APIStatus
	switch {
	case err == nil, fault.Is(err, fault.Unreachable):
		return err
	case apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause):
		return fault.Waitf("namespace %s is being deleted", w.ref.Namespace)
	case !errors.As(err, &status):
		return fmt.Errorf("%w (from %s)", err, w.want.Source)
	}
	if details := status.Status().Details; apierrors.IsNotFound(err) && details != nil && details.Kind == "namespaces" {
		return kube.AwaitNamespace(w.ref.Namespace)
	}
	reworded := err
	if plain := w.reword(err, status.Status()); plain != nil && errors.Is(err, errNotRecreated) {
		reworded = fmt.Errorf("%w: %w", errNotRecreated, plain)
	} else if plain != nil {
		reworded = plain
	}
	reworded = fmt.Errorf("%w (from %s)", reworded, w.want.Source)
	switch {
	case w.isCustom() && (isStrictRefusal(err) || apierrors.IsInvalid(err)), isPortTaken(err):
		return fault.Mark(fault.DependencyNotReady, reworded) // Another write may change the CRD, or free the port.
	case isStrictRefusal(err):
		return fault.Mark(fault.Permanent, reworded)
	}
	return reworded
}

// reword is nil if the server's own words will do.
func (w *writer) reword(err error, status metav1.Status) error {
	switch {
	case w.isSensitive():
		return redacted(status)
	case isStrictRefusal(err):
		fields := status.Message[strings.LastIndex(status.Message, strictDecoding)+len(strictDecoding):]
		return fmt.Errorf("--field-validation strict refuses it: %s", fields)
	case apierrors.IsInvalid(err) && strings.Contains(status.Message, `patch: Invalid value: "`):
		// The server quotes the whole object before it says what it could not decode.
		if _, why, found := strings.Cut(status.Message[max(0, strings.LastIndex(status.Message, `}": `)):], `}": `); found {
			return errors.New(why)
		}
	}
	return nil
}
