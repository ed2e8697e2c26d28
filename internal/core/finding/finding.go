// Package finding keeps what API servers have said of a step's objects. A server warns only
// in answer to a write, and a resync that writes nothing must not make the warning vanish.
package finding

import (
	"maps"
	"slices"
	"time"
)

// Record is what is known of one object. Its texts name the object and its file.
type Record struct {
	// Seen is a digest of the differences that the server was asked about. While they stay
	// the same, it need not be asked again. Empty means that there were none.
	Seen string `json:"seen,omitempty"`
	// Faults say how the object differs from its manifest, though applying it again would not help.
	Faults []string `json:"faults,omitempty"`
	// Warnings are the server's others. They stand until the manifest changes.
	Warnings []string `json:"warnings,omitempty"`
}

func (r Record) texts() []string { return slices.Concat(r.Faults, r.Warnings) }

// Records has them by a digest of the object's kind and name.
type Records map[string]Record

// Book is a step's records during one run. It is not safe for concurrent use.
type Book struct {
	// Provisional is set if the server drops fields of a custom resource. Until then,
	// another target may be about to add them to its CRD.
	Provisional time.Time

	records Records
	visited map[string]bool
}

// Open starts from the last run's records. With recheck, the server is asked again about each fault.
func Open(last Records, recheck bool) *Book {
	b := &Book{records: Records{}, visited: map[string]bool{}}
	for id, record := range last {
		if recheck && len(record.Faults) > 0 {
			record.Seen = ""
		}
		b.records[id] = record
	}
	return b
}

// Get returns an object's record, and keeps it for the next run.
func (b *Book) Get(id string) Record {
	b.visited[id] = true
	return b.records[id]
}

// Put replaces an object's record.
func (b *Book) Put(id string, record Record) {
	b.visited[id] = true
	b.records[id] = record
	if record.Seen == "" && len(record.texts()) == 0 {
		delete(b.records, id)
	}
}

// DropUnvisited forgets the objects that a complete run has not come across.
func (b *Book) DropUnvisited() {
	maps.DeleteFunc(b.records, func(id string, _ Record) bool { return !b.visited[id] })
}

// Texts returns all that there is to tell, in order.
func (b *Book) Texts() (texts []string) {
	for _, record := range b.records {
		texts = append(texts, record.texts()...)
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

// A target's state must fit in one message, however many steps it has.
const mostBytes = 16 << 10

// Close returns the records to store, with each text passed through edit. Those that do not
// fit are left out: that costs a dry run at the next run, and loses their warnings.
func (b *Book) Close(edit func(string) string) (stored Records) {
	ids := slices.Sorted(maps.Keys(b.records))
	slices.SortStableFunc(ids, func(x, y string) int { return len(b.records[y].Warnings) - len(b.records[x].Warnings) })
	size := 0
	edited := func(texts []string) (all []string) {
		for _, text := range texts {
			text = edit(text)
			all = append(all, text)
			size += len(text)
		}
		return all
	}
	for _, id := range ids {
		record := b.records[id]
		record.Faults = edited(record.Faults)
		record.Warnings = edited(record.Warnings)
		size += len(id) + len(record.Seen)
		if size > mostBytes {
			break
		}
		if stored == nil {
			stored = Records{}
		}
		stored[id] = record
	}
	return stored
}
