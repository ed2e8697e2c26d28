package bundle

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"path"
	"regexp"
	"strings"

	"qfleet/internal/base/words"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/diagnostic"
)

// The directories of a checkout.
const (
	DataDir      = "data"
	ResourcesDir = "resources"
)

// ErrDanglingLink is for UnreadableEntry.
var ErrDanglingLink = errors.New("the link leads nowhere")

// Entry is one file of a checkout or a Git tree, made ready for a bundle. It is immutable.
type Entry struct {
	// Name is from the top of the checkout: "data/clusters/a.yml".
	Name string

	sum  string
	json []byte // `"/clusters/a.yml":{...}`; nil if the file is left out
	// text is a datafile's. It gives faults their lines.
	text        []byte
	diagnostics []diagnostic.Diagnostic
}

// Size is that of the entry's JSON. Aliases can make that far larger than the file.
func (e *Entry) Size() int { return len(e.json) }

// Use says what a bundle makes of a file, by its name.
type Use int

// The uses.
const (
	Ignored  Use = iota // a dot file, or one under data/ that is no datafile
	Included            // to be read, and given to NewEntry
	Misnamed            // a datafile but for a slip in its extension; to be given to MisnamedEntry
)

// nearExtension also finds what an editor adds, but not the backup copies that one leaves.
var nearExtension = regexp.MustCompile(`(?i)\.(ya?m+l*|ya?lm?|ymal|jso?n|jsno)[ .]*(\.txt)?$`)

// UseOf judges the name of a file under data/ or resources/.
func UseOf(name string) Use {
	switch {
	case strings.HasPrefix(path.Base(name), "."):
		return Ignored
	case isResourceName(name), isDatafile(name):
		return Included
	case nearExtension.MatchString(name):
		return Misnamed
	}
	return Ignored
}

// Stem is the name of a datafile, misnamed or not, without its extension.
func Stem(name string) string { return nearExtension.ReplaceAllString(name, "") }

func isResourceName(name string) bool { return strings.HasPrefix(name, ResourcesDir+"/") }

// NewEntry converts a file. If that fails the entry is left out of the bundle, which says why.
func NewEntry(name string, text []byte) *Entry {
	e := &Entry{Name: name, sum: sumOf(text)}
	_, below, _ := strings.Cut(name, "/")
	value, err := e.convert("/"+below, text)
	if err != nil {
		e.diagnostics = append(e.diagnostics, unreadable(name, err))
		return e
	}
	if value == nil {
		e.diagnostics = append(e.diagnostics, withoutContent(name, text))
		return e
	}
	key, err := py.MarshalJSON("/" + below)
	if err != nil {
		return UnreadableEntry(name, err)
	}
	e.json = append(append(key, ':'), value...)
	return e
}

func (e *Entry) convert(path string, text []byte) ([]byte, error) {
	if isResourceName(e.Name) {
		return convertResource(path, text, e.sum)
	}
	e.text = text
	value, repeats, err := convertDatafile(path, text, e.sum)
	if err != nil {
		return nil, err
	}
	for _, repeat := range repeats {
		e.diagnostics = append(e.diagnostics, repeatedKey(e.Name, repeat))
	}
	return value, nil
}

// UnreadableEntry stands for a file that has no content to read, such as a dangling link.
func UnreadableEntry(name string, err error) *Entry { return leftOut(unreadable(name, err)) }

// MisnamedEntry stands for a file that UseOf finds Misnamed.
func MisnamedEntry(name string) *Entry {
	return leftOut(skipped(name, "a datafile's name ends in .yml, .yaml or .json, in lower case"))
}

// LinkedDirEntry stands for a link to a directory.
func LinkedDirEntry(name string) *Entry {
	return leftOut(skipped(name, "a link to a directory is not followed"))
}

func leftOut(why diagnostic.Diagnostic) *Entry {
	return &Entry{Name: why.File, sum: sumOf([]byte(why.Message)), diagnostics: []diagnostic.Diagnostic{why}}
}

func sumOf(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

func skipped(name, why string) diagnostic.Diagnostic {
	return diagnostic.Diagnostic{File: name, Line: 1, Severity: diagnostic.Warning, Code: diagnostic.Skipped, Message: "skipped: " + why}
}

// unreadable is only a warning for a resource, which matters to no one until a datafile names it.
func unreadable(name string, err error) diagnostic.Diagnostic {
	d := diagnostic.Diagnostic{File: name, Line: 1, Severity: diagnostic.Error, Code: diagnostic.Unreadable, Message: err.Error()}
	if syntax, ok := errors.AsType[*py.SyntaxError](err); ok {
		d.Line, d.Column, d.Message = syntax.Line, syntax.Column, syntax.Problem
	}
	d.Message = words.Shorten(d.Message, diagnostic.LongestMessage)
	if isResourceName(name) {
		d.Severity = diagnostic.Warning
		d.Message = "skipped: " + d.Message
	}
	return d
}

// withoutContent tells a file that was commented out from one that a full disk or an editor emptied.
func withoutContent(name string, text []byte) diagnostic.Diagnostic {
	if bytes.ContainsRune(text, '#') {
		return skipped(name, "it has only comments")
	}
	return diagnostic.Diagnostic{File: name, Line: 1, Severity: diagnostic.Error, Code: diagnostic.Empty, Message: "the file is empty; delete it if that is meant"}
}
