// Package helmchart renders a chart in memory, as the helm template of Helm 3.19
// does. That is the one that qontract-reconcile runs; Helm 4 drops null values.
package helmchart

import (
	"archive/tar"
	"bytes"
	"fmt"
	"maps"
	"path"
	"slices"
	"sort"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/ignore"
	"helm.sh/helm/v3/pkg/releaseutil"

	"qfleet/internal/compat/py"
)

// Chart is a chart's files, with its dependencies under charts/.
type Chart []loader.BufferedFile

// load makes the chart anew, as rendering changes it.
func (c Chart) load() (*chart.Chart, error) {
	files := make([]*loader.BufferedFile, len(c))
	for i, file := range c {
		files[i] = &file
	}
	return loader.LoadFiles(files)
}

// fromFiles leaves out what .helmignore names.
func fromFiles(files map[string][]byte) (c Chart, _ error) {
	rules, err := ignore.Parse(bytes.NewReader(files[ignore.HelmIgnore]))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ignore.HelmIgnore, err)
	}
	rules.AddDefaults()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		ignored := rules.Ignore(name, (&tar.Header{Name: name}).FileInfo())
		for dir := path.Dir(name); dir != "." && dir != "/" && !ignored; dir = path.Dir(dir) {
			ignored = rules.Ignore(dir, (&tar.Header{Name: dir, Typeflag: tar.TypeDir}).FileInfo())
		}
		if !ignored {
			c = append(c, loader.BufferedFile{Name: name, Data: bytes.TrimPrefix(files[name], []byte("\ufeff"))})
		}
	}
	return c, nil
}

// Render returns the documents, hooks included, of the release "release-name". It
// contacts nothing. Its errors may quote the values, which are JSON.
func (c Chart) Render(namespace string, values []byte) (documents []any, _ error) {
	loaded, err := c.load()
	if err != nil {
		return nil, err
	}
	given, err := chartutil.ReadValues(values)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependenciesWithMerge(loaded, given); err != nil {
		return nil, err
	}
	capabilities := pinnedCapabilities()
	if want := loaded.Metadata.KubeVersion; want != "" && !chartutil.IsCompatibleRange(want, capabilities.KubeVersion.String()) {
		return nil, fmt.Errorf("the chart's kubeVersion is %s, and it is rendered for %s", want, capabilities.KubeVersion.String())
	}
	release := chartutil.ReleaseOptions{Name: "release-name", Namespace: namespace, Revision: 1, IsInstall: true}
	top, err := chartutil.ToRenderValues(loaded, given, release, capabilities)
	if err != nil {
		return nil, err
	}
	rendered, err := engine.Render(loaded, top)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		if strings.HasSuffix(name, "NOTES.txt") {
			continue
		}
		parts := releaseutil.SplitManifests(rendered[name])
		order := slices.Collect(maps.Keys(parts))
		sort.Sort(releaseutil.BySplitManifestsOrder(order))
		for _, key := range order {
			// This is how Helm prints it, which decides a last block scalar's final newline.
			document, err := py.ParseManifest([]byte(strings.TrimSpace(parts[key]) + "\n"))
			if err != nil {
				return nil, fmt.Errorf("%s, once rendered: %w", name, err)
			}
			documents = append(documents, document)
		}
	}
	return documents, nil
}
