package saas

import (
	"maps"
	"slices"

	"qfleet/internal/compat/py"
	"qfleet/internal/compat/yamledit"
)

// address finds a target in a file that may have changed since the bundle.
type address struct {
	File string `json:"file"`
	// Own says that the file is the target and nothing else.
	Own      bool   `json:"own,omitempty"`
	Template string `json:"template"`
	Name     string `json:"name,omitempty"`
	// NamespaceFile is empty for a selector.
	NamespaceFile string `json:"namespaceFile,omitempty"`
}

// isSubscription reports whether a target in the file subscribes as the bundle knows it, with the same ref.
func (p promoted) isSubscription(target any) bool {
	sameRef := py.Str(py.At(target, "ref")) == p.Ref
	auto := py.At(target, "promotion", "auto") == true
	sameChannels := pythonJSON(py.At(target, "promotion", "subscribe")) == pythonJSON(p.Promotion.Subscribe)
	return sameRef && auto && sameChannels
}

func (a address) names(template, target any) bool {
	name, _ := py.At(target, "name").(string)
	namespace, _ := py.At(target, "namespace", "$ref").(string)
	return py.At(template, "name") == a.Template && name == a.Name && namespace == a.NamespaceFile
}

// paths leads to the targets in a file that are the subscription.
func (p promoted) paths(file any) (found []yamledit.Path) {
	if p.Own && p.isSubscription(file) {
		return []yamledit.Path{{}}
	}
	for i, template := range py.ListAt(file, "resourceTemplates") {
		for k, target := range py.ListAt(template, "targets") {
			if p.names(template, target) && p.isSubscription(target) {
				found = append(found, yamledit.Path{"resourceTemplates", i, "targets", k})
			}
		}
	}
	return found
}

func (p promoted) edit(text string) (string, error) {
	file, err := py.ParseDatafile([]byte(text))
	if err != nil {
		return "", err
	}
	for _, target := range p.paths(file) {
		set := func(value any, path ...any) {
			full := slices.Concat(target, path)
			if err == nil && pythonJSON(full.Get(file)) != pythonJSON(value) {
				text, err = yamledit.Set(text, full, value)
			}
		}
		set(p.commit, "ref")
		data := py.ListAt(py.Clone(py.At(target.Get(file), "promotion", "promotion_data")))
		added := false
		for _, channel := range slices.Sorted(maps.Keys(p.parents)) {
			parent := p.parents[channel]
			if i, k := findParent(data, channel, parent.File); i >= 0 {
				py.ListAt(data[i], "data")[k].(*py.Dict).Set("target_config_hash", parent.ConfigHash)
				set(parent.ConfigHash, "promotion", "promotion_data", i, "data", k, "target_config_hash")
				continue
			}
			entry := py.DictOf("parent_saas", parent.File, "target_config_hash", parent.ConfigHash, "type", parentConfig)
			data = append(data, py.DictOf("channel", channel, "data", []any{entry}))
			added = true
		}
		if added {
			set(data, "promotion", "promotion_data")
		}
	}
	return text, err
}

func findParent(data []any, channel, parent string) (entry, item int) {
	for i, e := range data {
		for k, d := range py.ListAt(e, "data") {
			if py.At(e, "channel") == channel && py.At(d, "parent_saas") == parent {
				return i, k
			}
		}
	}
	return -1, -1
}
