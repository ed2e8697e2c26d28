package saas

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/spec"
)

var (
	filesRoot    = compile.NewRoot("/app-sre/saas-file-2.yml", queries.SaasFilePaths, (*queries.SaasFilePathsResponse).GetItems)
	settingsRoot = compile.NewRoot("/app-interface/app-interface-settings-1.yml", queries.SettingsPaths, (*queries.SettingsPathsResponse).GetItems)

	filesQuery    = compile.NewQuery(filesRoot, queries.SaasFiles, (*queries.SaasFilesResponse).GetItems)
	settingsQuery = compile.NewQuery(settingsRoot, queries.SaasSettingsFiles, (*queries.SaasSettingsFilesResponse).GetItems)
	// Selectors need every namespace, and templated parameters only their own.
	everyView = compile.NewQuery(compile.Namespaces, queries.SaasNamespaces, (*queries.SaasNamespacesResponse).GetItems)
	someViews = compile.NewQuery(compile.Namespaces, queries.SaasNamespaces, (*queries.SaasNamespacesResponse).GetItems)
)

// catalog is all that a bundle says about saas files.
type catalog struct {
	*compile.MultiReader
	settings *queries.SaasSettings
	views    []*queries.SaasNamespaceView
	byPath   map[string]*queries.SaasNamespaceView
	// sparse has the views without nulls, and selected what each selector finds among them.
	sparse   []*py.Dict
	selected map[string][]int

	publishers  map[string][]publisher
	subscribers map[string][]spec.Target
	// unreadable is the first saas file of which nothing is known.
	unreadable string
}

// entry is one target of a saas file, in one namespace.
type entry struct {
	file      *queries.SaasFile
	template  *queries.SaasTemplate
	declared  *queries.SaasTarget
	namespace *queries.SaasNamespace
	promotion promotion
}

func (e *entry) namespaceTarget() spec.Target { return targetOf(e.namespace) }

func (e *entry) deploy() spec.Target {
	return spec.Target{Kind: kind, Name: e.file.Name + "/" + e.namespace.Environment.Name}
}

func (e *entry) source() source { return source{URL: e.template.URL, Ref: e.declared.Ref} }

func (e *entry) deleted() bool { return queries.Value(e.declared.Delete) }

func want(reader *compile.MultiReader) error {
	files := compile.All(reader, filesQuery, nil)
	c := &catalog{MultiReader: reader, selected: map[string][]int{}, publishers: map[string][]publisher{}, subscribers: map[string][]spec.Target{}}
	if broken := reader.Broken(filesRoot); len(broken) > 0 {
		c.unreadable = broken[0]
	}
	if len(files) == 0 {
		return nil
	}
	settings := compile.All(reader, settingsQuery, nil)
	if len(settings) != 1 {
		reader.Freeze()
		return nil
	}
	c.settings = settings[0]
	c.readViews(files)
	entries := make([][]*entry, len(files))
	for i, file := range files {
		var err error
		if entries[i], err = c.expand(file); err != nil {
			reader.Break(filesRoot, file.Path, err)
			c.unreadable = cmp.Or(c.unreadable, file.Path)
		}
		for _, e := range entries[i] {
			c.connect(e)
		}
	}
	for i, file := range files {
		if err := c.wantFile(file, entries[i]); err != nil {
			reader.Break(filesRoot, file.Path, err)
		}
	}
	return reader.Context().Err()
}

func (c *catalog) readViews(files []*queries.SaasFile) {
	var paths []string
	selectors := false
	for _, file := range files {
		for _, template := range file.Templates {
			for _, t := range template.Targets {
				selectors = selectors || t.Selector != nil
				if t.Namespace != nil && hasTags(t.SaasParameters) {
					paths = append(paths, t.Namespace.Path)
				}
			}
		}
	}
	slices.Sort(paths)
	if selectors {
		c.views = compile.All(c.MultiReader, everyView, nil)
	} else {
		c.views = compile.Some(c.MultiReader, someViews, slices.Compact(paths))
	}
	c.byPath = map[string]*queries.SaasNamespaceView{}
	for _, view := range c.views {
		c.byPath[view.Path] = view
	}
}

// expand lists a file's targets, with one for each namespace that a selector picks.
func (c *catalog) expand(file *queries.SaasFile) (entries []*entry, _ error) {
	for i := range file.Templates {
		template := &file.Templates[i]
		for k := range template.Targets {
			e := entry{file: file, template: template, declared: &template.Targets[k]}
			namespaces, err := c.namespacesOf(e.declared)
			if err == nil {
				err = json.Unmarshal(e.declared.Promotion, &e.promotion)
			}
			if err != nil {
				return nil, fmt.Errorf("resourceTemplates[%d].targets[%d]: %w", i, k, err)
			}
			for _, namespace := range namespaces {
				e.namespace = namespace
				entries = append(entries, new(e))
			}
		}
	}
	return entries, nil
}

// connect notes an entry's channels. A disabled publisher counts, and one that is going does not.
func (c *catalog) connect(e *entry) {
	if e.deleted() || e.namespace.Delete {
		return
	}
	for _, channel := range e.promotion.Publish {
		c.publishers[channel] = append(c.publishers[channel], publisher{
			UID: e.uid(), Deploy: e.deploy(), Namespace: e.namespaceTarget(), source: e.source(), CodeToken: compile.SecretRef(e.file.Authentication.Code),
		})
	}
	for _, channel := range e.promotion.Subscribe {
		c.subscribers[channel] = appendNew(c.subscribers[channel], e.deploy())
	}
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
