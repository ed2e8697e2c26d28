package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/permit"
	"qfleet/internal/kube"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/kube/merge"
	"qfleet/internal/plan"
)

// A Service that is renamed and keeps its node port cannot be created until the old one is
// gone. So its write waits among the removals, under all of their guards, and the old one is
// deleted only if the port is all that stands in the way.

func isPortTaken(err error) bool {
	return apierrors.IsInvalid(err) && strings.Contains(err.Error(), "port is already allocated")
}

func nodePorts(service manifest.Live) []int64 {
	ports := []int64{service.Int("spec", "healthCheckNodePort")}
	for _, port := range service.Items("spec", "ports") {
		ports = append(ports, port.Int("nodePort"))
	}
	return slices.DeleteFunc(ports, func(port int64) bool { return port == 0 })
}

// findPortOwners sets w.portOwners, and tells each of them.
func (w *writer) findPortOwners(removals []*removal) {
	if !w.is("", "Service") {
		return
	}
	body, err := w.body(nil)
	if err != nil {
		return // The write reports it.
	}
	wanted := nodePorts(body)
	for _, r := range removals {
		if r.ref.Resource == w.ref.Resource && slices.ContainsFunc(nodePorts(r.live), func(port int64) bool { return slices.Contains(wanted, port) }) {
			w.portOwners = append(w.portOwners, r)
			r.heirs = append(r.heirs, w)
		}
	}
}

func dropHeldPorts(body manifest.Live, portOwners []*removal) {
	drop := func(fields manifest.Live, key string) {
		if slices.ContainsFunc(portOwners, func(r *removal) bool { return slices.Contains(nodePorts(r.live), fields.Int(key)) }) {
			delete(fields, key)
		}
	}
	spec, _ := body["spec"].(map[string]any)
	drop(spec, "healthCheckNodePort")
	for _, port := range body.Items("spec", "ports") {
		drop(port, "nodePort")
	}
}

// previewWithoutPorts is the dry run of an heir.
func (w *writer) previewWithoutPorts(ctx context.Context, outlook plan.Outlook) (plan.Preview, error) {
	trial := *w
	trial.sparePorts = true
	tried, err := trial.preview(ctx, outlook)
	if body, bodyErr := w.body(tried.Before); bodyErr == nil {
		shown := estimate(tried.Before, body)
		tried.Before, tried.After = shown.Before, shown.After
	}
	for _, owner := range w.portOwners {
		tried.Effects = append(tried.Effects, "takes a node port from Service/"+owner.ref.Name+", which is deleted first")
	}
	return tried, err
}

// checkHeirs fails unless the Services that want the ports would be accepted but for those.
func (r *removal) checkHeirs(ctx context.Context) error {
	nothingElse := plan.Outlook{
		Definition: func(string, string, bool) manifest.Live { return nil },
		Creates:    func(string, string) bool { return false },
	}
	for _, heir := range r.heirs {
		if _, err := heir.previewWithoutPorts(ctx, nothingElse); err != nil {
			return fmt.Errorf("it stays, as Service/%s, which wants its node port, would be refused: %w", heir.ref.Name, err)
		}
	}
	return nil
}

// takePorts is the write of an heir. If it fails, the Services that gave way are put back.
func (w *writer) takePorts(ctx context.Context) error {
	for _, owner := range w.portOwners {
		if !owner.done {
			return fault.Blockedf("its node port is still that of Service/%s, whose deletion is held", owner.ref.Name)
		}
		if err := w.awaitGone(ctx, owner.ref); err != nil {
			return err
		}
	}
	err := w.do(ctx)
	if err == nil {
		return nil
	}
	for _, owner := range w.portOwners {
		if restoreErr := w.restore(ctx, owner.ref, owner.live); restoreErr != nil {
			return errors.Join(err, fmt.Errorf("putting Service/%s back: %w", owner.ref.Name, restoreErr))
		}
		permit.Remark(ctx, "Service/%s was put back", owner.ref.Name)
	}
	if isRefusal(err) {
		return fault.Mark(fault.Permanent, err) // Each retry would interrupt the service in vain.
	}
	return err
}

// restore creates an object again as it was before we deleted it.
func (b *batch) restore(ctx context.Context, ref kube.Ref, old manifest.Live) error {
	_, err := b.view.Create(ctx, ref, merge.ForCreating(old), kube.Real)
	return err
}
