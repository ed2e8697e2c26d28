package yamledit

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"qfleet/internal/compat/py"
)

func (d *document) splice(from, to int, text string) string {
	return d.text[:from] + strings.ReplaceAll(text, "\n", d.newline(from)) + d.text[to:]
}

func (d *document) set(holder Path, key string, value any) (string, error) {
	mapping := d.find(holder)
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return "", errLayout
	}
	w := speller{json: isFlow(d.root)}
	i := keyIndex(mapping, key)
	switch {
	case i < 0 && isFlow(mapping) && len(mapping.Content) == 0:
		return d.splice(d.start(mapping)+1, d.start(mapping)+1, w.flow(key)+": "+w.flow(value)), nil
	case i < 0 && isFlow(mapping):
		at := d.end(mapping.Content[len(mapping.Content)-1])
		return d.splice(at, at, ", "+w.flow(key)+": "+w.flow(value)), nil
	case i < 0:
		last, indent := len(mapping.Content)-1, strings.Repeat(" ", mapping.Content[0].Column-1)
		for last > 1 && d.openEnded(mapping.Content[last]) {
			last -= 2
		}
		at := d.belowComments(mapping.Content[last], len(indent))
		return d.splice(at, at, "\n"+indent+w.flow(key)+":"+w.block(value, indent)), nil
	}

	name, old := mapping.Content[i], mapping.Content[i+1]
	empty := old.Kind == yaml.ScalarNode && old.Value == "" && old.Style == 0
	if isFlow(mapping) && !empty || isFlow(old) && len(old.Content) > 0 || old.Kind == yaml.ScalarNode && !empty && inline(value) {
		w.quote = old.Style
		return d.splice(d.start(old), d.end(old), w.flow(value)), nil
	}
	colon := d.afterColon(name)
	if isFlow(mapping) {
		return d.splice(colon, colon, " "+w.flow(value)), nil
	}
	// A comment on the key's line stays there.
	from, to := colon, d.lineEnd(max(colon, d.end(old)))
	if !empty && old.Line == name.Line {
		from = d.end(old)
	}
	comment := d.text[from:d.lineEnd(from)]
	if empty {
		to = d.lineEnd(colon)
	}
	text := w.block(value, strings.Repeat(" ", name.Column-1))
	if inline(value) {
		return d.splice(colon, to, text+comment), nil
	}
	return d.splice(colon, to, comment+text), nil
}

func (d *document) remove(list Path, index int) (string, error) {
	sequence := d.find(list)
	if sequence == nil || sequence.Kind != yaml.SequenceNode || index >= len(sequence.Content) {
		return "", errLayout
	}
	item, only := sequence.Content[index], len(sequence.Content) == 1
	holder, key := d.find(list[:len(list)-1]), py.Str(list[len(list)-1])
	switch {
	// JSON has no comments to keep, and allows no comma after the last item.
	case isFlow(sequence) && !isFlow(d.root) && d.standsAlone(item):
		return d.cutLines(d.lines[item.Line-1], item), nil
	case isFlow(sequence) && only:
		return d.set(list[:len(list)-1], key, []any{})
	case isFlow(sequence) && index == 0:
		return d.splice(d.start(item), d.start(sequence.Content[1]), ""), nil
	case isFlow(sequence):
		return d.splice(d.end(sequence.Content[index-1]), d.end(item), ""), nil
	}
	for _, line := range slices.Backward(d.lines[:item.Line]) {
		if !strings.HasPrefix(strings.TrimLeft(d.text[line:], " "), "-") {
			continue
		}
		text := d.cutLines(line, item)
		if only {
			colon := d.afterColon(holder.Content[keyIndex(holder, key)])
			// An anchor or a tag must stay before the value.
			if at := d.start(sequence); at < line {
				colon = at + len(properties.FindString(d.text[at:]))
			}
			text = text[:colon] + " []" + text[colon:]
		}
		return text, nil
	}
	return "", errLayout
}

var (
	properties = regexp.MustCompile(`^[&!]\S*( +[&!]\S*)?`)
	restOfItem = regexp.MustCompile(`^\s*,?\s*(#.*)?$`)
)

func (d *document) afterColon(key *yaml.Node) int {
	return d.end(key) + strings.IndexByte(d.text[d.end(key):], ':') + 1
}

// standsAlone reports whether an item of a flow list has its lines to itself.
func (d *document) standsAlone(item *yaml.Node) bool {
	end := d.end(item)
	return strings.TrimSpace(d.text[d.lines[item.Line-1]:d.start(item)]) == "" && restOfItem.MatchString(d.text[end:d.lineEnd(end)])
}

// cutLines takes out the lines from the one that starts at an offset to an item's last.
func (d *document) cutLines(line int, item *yaml.Node) string {
	return d.splice(max(0, line-len(d.newline(line))), d.lineEnd(d.end(item)), "")
}
