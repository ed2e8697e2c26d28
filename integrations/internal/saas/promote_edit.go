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

// paths leads to the entries that are the subscription, and still have the ref that the bundle knows.
func (p promoted) paths(file any) (found []yamledit.Path) {
	fits := func(t any) bool {
		return py.Str(py.At(t, "ref")) == p.Ref && py.At(t, "promotion", "auto") == true && pythonJSON(py.At(t, "promotion", "subscribe")) == pythonJSON(p.Promotion.Subscribe)
	}
	if p.Own && fits(file) {
		return []yamledit.Path{{}}
	}
	for i, template := range py.ListAt(file, "resourceTemplates") {
		for k, t := range py.ListAt(template, "targets") {
			name, _ := py.At(t, "name").(string)
			namespace, _ := py.At(t, "namespace", "$ref").(string)
			if py.At(template, "name") == p.Template && name == p.Name && namespace == p.NamespaceFile && fits(t) {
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
			if full := slices.Concat(target, path); err == nil && pythonJSON(full.Get(file)) != pythonJSON(value) {
				text, err = yamledit.Set(text, full, value)
			}
		}
		set(p.commit, "ref")
		data, added := py.ListAt(py.Clone(py.At(target.Get(file), "promotion", "promotion_data"))), false
		for _, channel := range slices.Sorted(maps.Keys(p.parents)) {
			parent := p.parents[channel]
			if i, k := findParent(data, channel, parent.File); i >= 0 {
				py.ListAt(data[i], "data")[k].(*py.Dict).Set("target_config_hash", parent.ConfigHash)
				set(parent.ConfigHash, "promotion", "promotion_data", i, "data", k, "target_config_hash")
				continue
			}
			entry := py.DictOf("parent_saas", parent.File, "target_config_hash", parent.ConfigHash, "type", parentConfig)
			data, added = append(data, py.DictOf("channel", channel, "data", []any{entry})), true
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
