package helmchart

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"sigs.k8s.io/yaml"

	"qfleet/internal/clients/registry"
	"qfleet/internal/clients/remote"
	"qfleet/internal/core/fault"
)

const (
	largestIndex   = 64 << 20
	largestArchive = 16 << 20
	chartLayer     = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
)

// Tree returns the files below a directory of the chart's repository.
type Tree func(ctx context.Context, directory string) (map[string][]byte, error)

// Loader keeps the dependencies that it has fetched. It is safe for concurrent use.
type Loader struct {
	archives *remote.Cache[dependency, []byte]
}

type dependency struct{ repository, name, version string }

// NewLoader contacts nothing.
func NewLoader() *Loader {
	return &Loader{archives: remote.NewCache[dependency, []byte](256).Weighing(largestArchive, func(packed []byte) int { return len(packed) })}
}

// Load reads the chart in a directory, and adds the dependencies that it does not
// carry, at the versions of its Chart.lock if it has one.
func (l *Loader) Load(ctx context.Context, tree Tree, directory string) (Chart, error) {
	files, err := tree(ctx, directory)
	if err != nil {
		return nil, err
	}
	c, err := fromFiles(files)
	var loaded *chart.Chart
	if err == nil {
		loaded, err = c.load()
	}
	if err != nil {
		return nil, fault.Permanentf("%s: %w", directory, err)
	}
	wanted := loaded.Metadata.Dependencies
	if loaded.Lock != nil {
		wanted = slices.Concat(loaded.Lock.Dependencies, wanted)
	}
	have := map[string]bool{}
	for _, carried := range loaded.Dependencies() {
		have[carried.Name()] = true
	}
	for _, d := range wanted {
		if d == nil || have[d.Name] {
			continue
		}
		more, err := l.fetch(ctx, tree, directory, dependency{repository: d.Repository, name: d.Name, version: d.Version})
		if err != nil {
			return nil, fmt.Errorf("%s: the dependency %s: %w", directory, d.Name, err)
		}
		c = append(c, more...)
		have[d.Name] = true
	}
	return c, nil
}

func (l *Loader) fetch(ctx context.Context, tree Tree, directory string, d dependency) (Chart, error) {
	if relative, local := strings.CutPrefix(d.repository, "file://"); local {
		files, err := tree(ctx, path.Join(directory, relative))
		if err != nil {
			return nil, err
		}
		c, err := fromFiles(files)
		for i := range c {
			c[i].Name = "charts/" + d.name + "/" + c[i].Name
		}
		return c, err
	}
	if !strings.Contains(d.repository, "://") {
		return nil, fault.Permanentf("it is not in charts/, and its repository is not a URL")
	}
	packed, err := l.archives.Get(ctx, d, func(ctx context.Context) ([]byte, time.Duration, error) {
		download := d.fromIndex
		if strings.HasPrefix(d.repository, "oci://") {
			download = d.fromRegistry
		}
		packed, err := download(ctx)
		return packed, time.Hour, err
	})
	return Chart{loader.BufferedFile{Name: "charts/" + d.name + ".tgz", Data: packed}}, err
}

// newest returns the index of the highest version that fits.
func (d dependency) newest(versions []string) (best int, _ error) {
	constraint, err := semver.NewConstraint(cmp.Or(d.version, "*"))
	if err != nil {
		return 0, fault.Permanentf("its version, %q, is not a range", d.version)
	}
	var highest *semver.Version
	for i, text := range versions {
		v, err := semver.NewVersion(text)
		if err != nil || !constraint.Check(v) {
			continue
		}
		if highest == nil || v.GreaterThan(highest) {
			best, highest = i, v
		}
	}
	if highest == nil {
		return 0, fmt.Errorf("%s has no version %s of it", d.repository, d.version)
	}
	return best, nil
}

func (d dependency) fromIndex(ctx context.Context) ([]byte, error) {
	base, err := url.Parse(strings.TrimSuffix(d.repository, "/") + "/")
	if err != nil {
		return nil, fault.Permanentf("its repository is not a URL")
	}
	text, err := remote.Get(ctx, base.JoinPath("index.yaml").String(), largestIndex, nil)
	if err != nil {
		return nil, fmt.Errorf("the index of %s: %w", base.Redacted(), err)
	}
	var index struct {
		Entries map[string][]struct {
			Version string
			URLs    []string
		}
	}
	if yaml.Unmarshal(text, &index) != nil {
		return nil, fmt.Errorf("the index of %s: %w", base.Redacted(), remote.ErrNonsense)
	}
	var versions, urls []string
	for _, entry := range index.Entries[d.name] {
		if len(entry.URLs) > 0 {
			versions = append(versions, entry.Version)
			urls = append(urls, entry.URLs[0])
		}
	}
	i, err := d.newest(versions)
	if err != nil {
		return nil, err
	}
	if image, ok := strings.CutPrefix(urls[i], "oci://"); ok {
		return registry.Credentials{}.Layer(ctx, image, chartLayer, largestArchive)
	}
	archive, err := base.Parse(urls[i])
	if err != nil {
		return nil, fmt.Errorf("the index of %s: %w", base.Redacted(), remote.ErrNonsense)
	}
	return remote.Get(ctx, archive.String(), largestArchive, nil)
}

func (d dependency) fromRegistry(ctx context.Context) ([]byte, error) {
	repository := strings.TrimSuffix(strings.TrimPrefix(d.repository, "oci://"), "/") + "/" + d.name
	version := d.version
	if _, err := semver.StrictNewVersion(version); err != nil {
		tags, err := registry.Credentials{}.Tags(ctx, repository)
		if err != nil {
			return nil, err
		}
		i, err := d.newest(tags)
		if err != nil {
			return nil, err
		}
		version = tags[i]
	}
	return registry.Credentials{}.Layer(ctx, repository+":"+strings.ReplaceAll(version, "+", "_"), chartLayer, largestArchive)
}
