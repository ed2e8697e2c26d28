package lastgood

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"

	"qfleet/internal/bundle"
	"qfleet/internal/core/spec"
)

// The datafiles are stored in this many groups, by path, so that a commit writes few of them.
const groups = 256

// Archive is the stored form of Files: contents that are known by their sums, one
// of which lists the others.
type Archive struct {
	// Sum is that of the list.
	Sum   string
	index index
	// files is what it holds.
	files *Files
}

// index is stored as JSON.
type index struct {
	// Groups has the sum of each group that is not empty. A group is a JSON object
	// of datafiles by path, in gzip.
	Groups map[uint32]string `json:"groups,omitempty"`
	// Tolerated names the faults that are only warnings, by path. Without it they would be errors.
	Tolerated map[string][]string `json:"tolerated,omitempty"`
	// Unproven lists the files whose tolerated faults turn pruning off.
	Unproven []string `json:"unproven,omitempty"`
}

func groupOf(path string) uint32 { return crc32.ChecksumIEEE([]byte(path)) % groups }

// Files returns what the archive holds.
func (a *Archive) Files() *Files { return a.files }

// Sums lists the contents that the archive consists of.
func (a *Archive) Sums() []string { return append(slices.Collect(maps.Values(a.index.Groups)), a.Sum) }

// Pack returns the archive of f, and by their sums the contents that last may lack. Last may be nil.
func (f *Files) Pack(last *Archive) (*Archive, map[string][]byte, error) {
	next := &Archive{files: f, index: index{Groups: map[uint32]string{}, Tolerated: f.tolerated, Unproven: slices.Sorted(maps.Keys(f.unproven))}}
	isChanged := func(uint32) bool { return true }
	if changed, known := f.changedGroups(last); known {
		isChanged = func(group uint32) bool { return changed[group] }
		maps.Copy(next.index.Groups, last.index.Groups)
		maps.DeleteFunc(next.index.Groups, func(group uint32, _ string) bool { return changed[group] })
	}
	members := map[uint32][]*bundle.File{}
	for _, file := range f.versions() {
		if group := groupOf(file.Path); isChanged(group) {
			members[group] = append(members[group], file)
		}
	}

	contents := map[string][]byte{}
	var zipper *gzip.Writer
	if len(members) > 0 {
		zipper, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is a valid one.
	}
	for group, files := range members {
		content, err := packGroup(zipper, files)
		if err != nil {
			return nil, nil, err
		}
		next.index.Groups[group] = spec.Sum(content)
		contents[next.index.Groups[group]] = content
	}
	list, err := json.Marshal(next.index)
	if err != nil {
		return nil, nil, err
	}
	next.Sum = spec.Sum(list)
	contents[next.Sum] = list
	return next, contents, nil
}

func (f *Files) changedGroups(last *Archive) (changed map[uint32]bool, known bool) {
	if last == nil || last.files.Bundle == nil || f.Bundle == nil || !f.Comparable(last.files) {
		return nil, false
	}
	changed = map[uint32]bool{}
	for before, after := range bundle.Different(&last.files.Bundle.Datafiles, &f.Bundle.Datafiles) {
		changed[groupOf(cmp.Or(before, after).Path)] = true
	}
	return changed, true
}

func packGroup(zipper *gzip.Writer, files []*bundle.File) ([]byte, error) {
	slices.SortFunc(files, func(a, b *bundle.File) int { return cmp.Compare(a.Path, b.Path) })
	text := []byte{'{'}
	for i, file := range files {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(bundle.AppendString(text, file.Path), ':')
		text = append(text, file.Raw...)
	}
	var packed bytes.Buffer
	zipper.Reset(&packed)
	if _, err := zipper.Write(append(text, '}')); err != nil {
		return nil, err
	}
	err := zipper.Close()
	return packed.Bytes(), err
}

// Unpack opens the archive whose list has that sum. Read returns a content.
func Unpack(sum string, read func(sum string) ([]byte, error)) (*Archive, error) {
	list, err := read(sum)
	if err != nil {
		return nil, err
	}
	a := &Archive{Sum: sum, files: &Files{tolerance: newTolerance()}}
	if err := json.Unmarshal(list, &a.index); err != nil {
		return nil, fmt.Errorf("content %s: %w", sum, err)
	}
	maps.Copy(a.files.tolerated, a.index.Tolerated)
	for _, path := range a.index.Unproven {
		a.files.unproven[path] = true
	}
	listed := map[string]*bundle.File{}
	for _, sum := range a.index.Groups {
		content, err := read(sum)
		if err != nil {
			return nil, err
		}
		files, err := unpackGroup(content)
		if err != nil {
			return nil, fmt.Errorf("content %s: %w", sum, err)
		}
		for _, file := range files {
			listed[file.Path] = file
		}
	}
	a.files.Bundle = new(bundle.Bundle).Amend(bundle.Amendment{Listed: listed})
	return a, nil
}

func unpackGroup(content []byte) ([]*bundle.File, error) {
	unzipper, err := gzip.NewReader(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(unzipper)
	if err != nil {
		return nil, err
	}
	return bundle.ParseDatafiles(text)
}
