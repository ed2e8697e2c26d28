package check

import (
	"fmt"
	"slices"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/core/diagnostic"
)

type uniqueName struct{ group, value string }

// heldName is a Name in one file.
type heldName struct {
	uniqueName
	at           diagnostic.Path
	line, column int
}

func hold(n Name) heldName {
	return heldName{uniqueName: uniqueName{strings.Clone(n.Group), strings.Clone(n.Value)}, at: clonePath(n.At)}
}

// mostRivals is how many other files a message names.
const mostRivals = 3

// rivals has, for each name that several files have, the names of those files in order.
type rivals map[uniqueName][]string

// markRenamed has the files reported again that may have gained or lost a rival.
func (p *pass) markRenamed() {
	for name := range p.renamed {
		for f := range p.holders[name] {
			if len(p.holders[name]) > 1 || f.located {
				p.unreported[f] = true
			}
		}
	}
}

func (p *pass) rivalsOf(files []*examined) rivals {
	all := rivals{}
	for _, f := range files {
		for _, n := range f.names {
			holders := p.holders[n.uniqueName]
			if len(holders) < 2 || all[n.uniqueName] != nil {
				continue
			}
			var names []string
			for holder := range holders {
				names = append(names, holder.name())
			}
			slices.Sort(names)
			all[n.uniqueName] = names
		}
	}
	return all
}

// faultsOf reports each name of f that another file has too.
func (r rivals) faultsOf(f *examined) (faults []diagnostic.Diagnostic) {
	for _, n := range f.names {
		holders := r[n.uniqueName]
		if holders == nil {
			continue
		}
		message := fmt.Sprintf("%s is also the %s, in %s", words.Quote(n.value), n.group, othersThan(f.name(), holders))
		faults = append(faults, diagnostic.Diagnostic{
			Line: n.line, Column: n.column, Severity: diagnostic.Error, Code: diagnostic.DuplicateName, At: n.at, Subject: n.value,
			Message: words.Printable(words.Shorten(message, diagnostic.LongestMessage)),
		})
	}
	return faults
}

func othersThan(name string, holders []string) string {
	first := slices.Clone(holders[:min(len(holders), mostRivals+1)])
	first = slices.DeleteFunc(first, func(holder string) bool { return holder == name })
	first = first[:min(len(first), mostRivals)]
	list := strings.Join(first, ", ")
	if more := len(holders) - 1 - len(first); more > 0 {
		return fmt.Sprintf("%s and %d more", list, more)
	}
	return list
}
