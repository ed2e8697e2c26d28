package merge

import (
	"slices"

	"qfleet/internal/compat/py"
	"qfleet/internal/kube/manifest"
)

// history is what a live object tells of its past.
type history struct {
	// previous is the manifest in last-applied, or nil.
	previous manifest.Live
	claims   claims
	// tracked says that it has managedFields, and stamped that it has been applied before.
	tracked, stamped bool
	// verified says that Manager made the last apply.
	verified bool
	// versionMoved says that it may hold what was declared in another API version.
	versionMoved bool
}

func historyOf(live, body manifest.Live) history {
	h := history{stamped: live.Annotation(manifest.IntegrationKey) != "", verified: Verified(live)}
	last := live.LastApplied()
	exported := h.stamped && isExport(last)
	// kubectl replace and kubectl apply overwrite last-applied with whatever they are given.
	partial := h.stamped && last.Annotation(manifest.HashKey) == "" || isServerSide(live)
	if last != nil && !exported && !partial {
		h.previous = declared(last)
		h.versionMoved = last.APIVersion() != "" && last.APIVersion() != body.APIVersion()
	}
	for _, entry := range live.Items("metadata", "managedFields") {
		fields, _ := entry["fieldsV1"].(map[string]any)
		if len(fields) == 0 {
			continue
		}
		o := owner{role: roleOf(entry), manager: entry.String("manager"), scaled: entry.String("subresource") == "scale"}
		switch {
		case exported && o.manager == KubectlManager && ownsStamp(entry, manifest.LastAppliedKey):
			o.role = other
		case o.role == other && h.stamped && last == nil && created(fields, body):
			o.role = restorer
		}
		h.claims = append(h.claims, newClaim(o, fields))
		h.tracked = true
		if o.role == earlierApply && !h.verified && entry.APIVersion() != body.APIVersion() {
			h.versionMoved = true
		}
	}
	return h
}

// isExport reports whether a manifest is a copy of a live object, with the stamps of another manifest.
func isExport(last manifest.Live) bool {
	if last.UID() == "" && last.ResourceVersion() == "" {
		return false
	}
	body, _ := py.FromPlain(map[string]any(last)).(*py.Dict)
	hash, err := (&manifest.Object{Body: body}).Hash()
	return err != nil || hash != last.Annotation(manifest.HashKey)
}

// isServerSide reports whether kubectl apply --server-side has taken last-applied over.
func isServerSide(live manifest.Live) bool {
	return slices.ContainsFunc(live.Items("metadata", "managedFields"), func(entry manifest.Live) bool {
		return entry.String("manager") == "kubectl-last-applied" && ownsStamp(entry, manifest.LastAppliedKey)
	})
}

// created reports whether a manager has made a section that the manifest declares. An
// adopted object's fields stay with that one for as long as their values do.
func created(fields, body manifest.Live) bool {
	for section, value := range body {
		if section != "metadata" && !isEmpty(value) && fields.Get("f:"+section, ".") != nil {
			return true
		}
	}
	return false
}

func roleOf(entry manifest.Live) role {
	manager := entry.String("manager")
	switch {
	case entry.String("subresource") != "":
		return other
	case manager == Manager:
		return thisApply
	case manager == KubectlManager:
		return earlierApply
	// So qontract-reconcile writes what it recreates, and what is too large for last-applied.
	case slices.Contains([]string{"kubectl-create", "kubectl-replace"}, manager) && ownsStamp(entry, manifest.IntegrationKey, manifest.HashKey):
		return earlierApply
	case ownsStamp(entry, manifest.IntegrationKey):
		return restorer
	}
	return other
}

func ownsStamp(entry manifest.Live, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool {
		return entry.Get("fieldsV1", "f:metadata", "f:annotations", "f:"+key) != nil
	})
}

// Verified reports whether Manager made an object's last apply, and so left nothing wrong.
func Verified(live manifest.Live) bool {
	return slices.ContainsFunc(live.Items("metadata", "managedFields"), func(entry manifest.Live) bool {
		return entry.String("manager") == Manager && ownsStamp(entry, manifest.HashKey, manifest.UpdateKey)
	})
}

// Foreign returns the labels that others have set, and the annotations that people have.
// They outlive the object, if it is recreated. Manager then owns them, but has not declared them.
func Foreign(live manifest.Live) (labels, annotations map[string]any) {
	h := historyOf(live, live)
	metadata := rootOf(live, h).member("metadata", live)
	pick := func(section string, keep func(owner) bool) map[string]any {
		all, _ := live.Get("metadata", section).(map[string]any)
		picked := map[string]any{}
		for key, value := range all {
			p := metadata.member(section, nil).member(key, all)
			inherited := p.owner().role == thisApply && h.previous != nil
			if (keep(p.owner()) || inherited) && !p.isNotApplied() && h.previous.Get("metadata", section, key) == nil {
				picked[key] = value
			}
		}
		return picked
	}
	return pick("labels", owner.isForeign), pick("annotations", owner.isPerson)
}
