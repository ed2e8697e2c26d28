package saas

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"qfleet/integrations"
	"qfleet/internal/clients/gitrepo"
	"qfleet/internal/compat/octemplate"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/render/helmchart"
)

// maker renders a target's documents from its parameters. If steady is set, it puts
// fixed texts in the place of the random ones where it can.
type maker struct {
	make func(parameters *py.Dict, steady bool) ([]any, error)
	// random says that two renderings may differ.
	random bool
}

// makerOf fetches all that a target needs from outside.
func (r *renderer) makerOf(ctx context.Context, t target, commit string, parameters *py.Dict) (m maker, err error) {
	repository, err := r.out.repository(ctx, t.URL)
	if err != nil {
		return m, err
	}
	switch t.Provider {
	case providerDirectory:
		m, err = directoryMaker(ctx, repository, t, commit)
	case providerHelm:
		m, err = r.helmMaker(ctx, repository, t, commit)
	default:
		m, err = r.templateMaker(ctx, repository, t, commit, parameters)
	}
	return m, err
}

func directoryMaker(ctx context.Context, repository *gitrepo.Repository, t target, commit string) (maker, error) {
	files, err := repository.Tree(ctx, commit, t.Path)
	return maker{make: func(*py.Dict, bool) (all []any, _ error) {
		for _, name := range slices.Sorted(maps.Keys(files)) {
			documents, err := py.ParseYAMLStream(files[name])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			all = append(all, documents...)
		}
		return all, nil
	}}, err
}

func (r *renderer) helmMaker(ctx context.Context, repository *gitrepo.Repository, t target, commit string) (maker, error) {
	tree := func(ctx context.Context, directory string) (map[string][]byte, error) {
		return repository.Tree(ctx, commit, directory)
	}
	chart, err := integrations.Shared(r.step, helmchart.NewLoader).Load(ctx, tree, t.Path)
	return maker{random: true, make: func(parameters *py.Dict, _ bool) ([]any, error) {
		return chart.Render(t.Namespace.Name, []byte(pythonJSON(parameters)))
	}}, err
}

func (r *renderer) templateMaker(ctx context.Context, repository *gitrepo.Repository, t target, commit string, parameters *py.Dict) (maker, error) {
	text, err := repository.File(ctx, commit, t.Path)
	if err != nil {
		return maker{}, err
	}
	template, err := octemplate.Parse(text)
	if err != nil {
		return maker{}, fault.Permanentf("%s: %w", t.origin(commit), err)
	}
	generated, err := r.generated(ctx, t, commit, template, parameters)
	passed := func(parameters *py.Dict) map[string]string {
		all := arguments(parameters)
		maps.Copy(all, generated)
		return all
	}
	drawn := template.Generated(passed(parameters))
	return maker{random: len(drawn) > 0, make: func(parameters *py.Dict, steady bool) (documents []any, _ error) {
		all := passed(parameters)
		for _, parameter := range drawn {
			if steady {
				all[parameter] = "not-drawn-at-random"
			}
		}
		objects, err := template.Process(all)
		for _, object := range objects {
			documents = append(documents, object)
		}
		return documents, err
	}}, err
}

// origin is where a target's objects come from.
func (t target) origin(commit string) string {
	return fmt.Sprintf("%s%s at %.12s", strings.TrimSuffix(t.URL, "/"), path.Join("/", t.Path), commit)
}
