// Package surface lists what a version of qfleet shows to those who depend on it,
// so that one version can be held against another. It reads any checkout, and
// depends on no private name and on no path below internal/.
package surface

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
)

const module = "qfleet"

// Source is the product's packages in a checkout.
type Source struct{ packages []*packages.Package }

// Load type-checks a checkout.
func Load(dir string) (*Source, error) {
	mode := packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedTypes | packages.NeedSyntax | packages.NeedTypesInfo
	all, err := packages.Load(&packages.Config{Dir: dir, Mode: mode}, "./...")
	if err != nil {
		return nil, err
	}
	for _, p := range all {
		for _, problem := range p.Errors {
			err = errors.Join(err, problem)
		}
	}
	return &Source{packages: product(all)}, err
}

// product keeps the public packages, the command, and what those import of the module.
func product(all []*packages.Package) (kept []*packages.Package) {
	roots := slices.DeleteFunc(slices.Clone(all), func(p *packages.Package) bool {
		return !isPublic(p) && p.PkgPath != module+"/cmd/qfleet"
	})
	packages.Visit(roots, nil, func(p *packages.Package) {
		if inModule(p.PkgPath) {
			kept = append(kept, p)
		}
	})
	return kept
}

func inModule(path string) bool { return strings.HasPrefix(path, module+"/") }

func isPublic(p *packages.Package) bool {
	return p.Name != "main" && !strings.Contains(p.PkgPath+"/", "/internal/")
}

func sorted(lines []string) []string {
	slices.Sort(lines)
	return slices.Compact(lines)
}

// group is a title, with lines that are indented below it in a file.
type group struct {
	title string
	lines []string
}

func format(groups []group) (lines []string) {
	for _, g := range groups {
		lines = append(lines, g.title)
		for _, line := range g.lines {
			lines = append(lines, "\t"+line)
		}
	}
	return lines
}

func parse(lines []string) (groups []group) {
	for _, line := range lines {
		member, indented := strings.CutPrefix(line, "\t")
		if !indented {
			groups = append(groups, group{title: line})
			continue
		}
		last := &groups[len(groups)-1]
		last.lines = append(last.lines, member)
	}
	return groups
}
