package merge

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"qfleet/internal/base/diff"
	"qfleet/internal/kube/manifest"
)

// Autoscaler says whether one targets an object.
type Autoscaler int

// What may be known of an object's autoscaler.
const (
	NoAutoscaler Autoscaler = iota
	Autoscaled
	// AutoscaledToZero is one that may leave no replica at all, as KEDA does.
	AutoscaledToZero
	// AutoscalerLeaving is one that is about to be pruned.
	AutoscalerLeaving
	// AutoscalerUnknown is for a token that may not list them.
	AutoscalerUnknown
)

// yield puts into want the live values that are rightly a controller's.
func (m *merger) yield(root place, live, want manifest.Live) manifest.Live {
	spec, ok := want["spec"].(map[string]any)
	if !ok {
		return want
	}
	if p := root.member("spec", live).member("replicas", nil); m.yieldsReplicas(p, live, want) {
		spec["replicas"] = live.Get("spec", "replicas")
	}
	m.yieldImages(live, want)
	m.yieldStorage(root, live, want)
	return want
}

func (m *merger) yieldsReplicas(p place, live, want manifest.Live) bool {
	current, scales := live.Get("spec", "replicas").(json.Number)
	wanted, before := want.Get("spec", "replicas"), m.previous.Get("spec", "replicas")
	owner := m.authorOf(p)
	switch {
	case !scales, spell(current) == spell(wanted):
		return false
	case wanted == nil && before == nil && (!owner.isApply() || p.defaulting(current) == isDefault):
		return false // It stays as any addition does.
	}
	autoscaler := NoAutoscaler
	if m.Autoscaler != nil {
		autoscaler = m.Autoscaler()
	}
	// No manager is recorded for a scaling to zero, which turns a plain autoscaler off.
	autoscaled := autoscaler == AutoscaledToZero || autoscaler == Autoscaled && current != "0"
	scaled := owner.scaled && owner.isController()
	if wanted != nil && m.previous != nil && spell(wanted) != spell(before) {
		// A new number lands, unless it would cut what the autoscaler has found to be needed.
		number := want.Int("spec", "replicas")
		return autoscaled && !owner.isApply() && 0 < number && number < live.Int("spec", "replicas")
	}
	switch autoscaler {
	case Autoscaled, AutoscaledToZero:
		return autoscaled
	case AutoscalerUnknown:
		return scaled || wanted == nil
	case AutoscalerLeaving:
		return false
	case NoAutoscaler:
	}
	if scaled && owner.manager == "kube-controller-manager" { // Its HorizontalPodAutoscaler is gone.
		if !m.Reset {
			m.differ(p, Leftover, diff.Replace)
		}
		return !m.Reset
	}
	return scaled
}

// yieldStorage is for a claim that someone has expanded. It cannot shrink again, and to insist would fail its step for good.
func (m *merger) yieldStorage(root place, live, want manifest.Live) {
	if root.kind != "PersistentVolumeClaim" || root.storage != typed {
		return
	}
	path := []string{"spec", "resources", "requests", "storage"}
	current, hasSize := parseQuantity(live.Get(path...))
	wanted, wantsSize := parseQuantity(want.Get(path...))
	p := root
	for _, key := range path {
		p = p.member(key, nil)
	}
	if hasSize && wantsSize && current.Cmp(wanted) > 0 && p.owner().isForeign() {
		want.Get(path[:3]...).(map[string]any)["storage"] = live.Get(path...)
		m.differ(p, Irreversible, diff.Replace)
	}
}

// yieldImages is for the containers whose image an OpenShift image trigger has written.
func (m *merger) yieldImages(live, want manifest.Live) {
	for _, t := range triggers(want) {
		path := append(strings.Split(t.podSpec, "."), t.list)
		containers := want.Items(path...)
		for i, container := range containers {
			name := container.String("name")
			if name != t.container && strconv.Itoa(i) != t.index {
				continue
			}
			image := imageOf(live.Items(path...), name)
			if strings.TrimSpace(image) != "" && image != imageOf(m.previous.Items(path...), name) {
				container["image"] = image
			}
		}
	}
}

func imageOf(containers []manifest.Live, name string) string {
	if i := slices.IndexFunc(containers, func(c manifest.Live) bool { return c.String("name") == name }); i >= 0 {
		return containers[i].String("image")
	}
	return ""
}

// trigger names a container, by its name or by its index.
type trigger struct{ podSpec, list, container, index string }

var triggerPath = regexp.MustCompile(`^([\w.]+)\.(containers|initContainers)\[(?:(\d+)|\?\(@\.name=="([^"]+)"\))\]\.image$`)

func triggers(want manifest.Live) (all []trigger) {
	if want.Kind() == "DeploymentConfig" {
		for _, t := range want.Items("spec", "triggers") {
			names, _ := t.Get("imageChangeParams", "containerNames").([]any)
			for _, name := range names {
				text, _ := name.(string)
				all = append(all, trigger{"spec.template.spec", "containers", text, ""}, trigger{"spec.template.spec", "initContainers", text, ""})
			}
		}
	}
	var annotated []struct {
		FieldPath string
		Paused    bool
	}
	// OpenShift, too, ignores an annotation that it cannot read.
	_ = json.Unmarshal([]byte(want.Annotation("image.openshift.io/triggers")), &annotated)
	for _, t := range annotated {
		if parts := triggerPath.FindStringSubmatch(t.FieldPath); parts != nil && !t.Paused {
			all = append(all, trigger{podSpec: parts[1], list: parts[2], index: parts[3], container: parts[4]})
		}
	}
	return all
}
