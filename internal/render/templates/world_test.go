package templates

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/secrets"
)

// world answers lookups from tables. Like the real ones, its errors quote their arguments.
type world struct {
	Secrets    map[string]map[int]json.RawMessage // by path and version; the mount legacy is KV v1
	Repos      map[string]string                  `json:"github"`
	Objects    map[string]string                  `json:"s3"`
	URLs       map[string]bool
	QueryFiles map[string]string `json:"query_files"`

	exchanges []exchange
	outage    error // if set, what GitHub returns
	reads     int
}

type exchange struct {
	Query string
	Data  json.RawMessage
}

func find(table map[string]string, parts ...string) (string, error) {
	text, ok := table[strings.Join(parts, "|")]
	if !ok {
		return "", fault.Permanentf("there is no %s", strings.Join(parts, " "))
	}
	return text, nil
}

func (w *world) Secret(_ context.Context, path string, version int) (*py.Dict, error) {
	w.reads++
	missing := secrets.ErrNoVersion
	if strings.HasPrefix(path, "legacy/") {
		version, missing = 0, secrets.ErrNotFound
	}
	if version == 0 {
		version = slices.Max(slices.AppendSeq([]int{0}, maps.Keys(w.Secrets[path])))
	}
	text, ok := w.Secrets[path][version]
	if !ok {
		return nil, fault.Permanentf("%s@%s: %w", path, strconv.Itoa(version), missing)
	}
	fields, err := py.ParseJSON(text)
	secret, _ := fields.(*py.Dict)
	return secret, err
}

func (w *world) GitHub(_ context.Context, repo, path, ref string) (string, error) {
	if w.outage != nil {
		return "", w.outage
	}
	return find(w.Repos, repo, path, ref)
}

func (w *world) S3(_ context.Context, account, bucket, key, _ string) (string, error) {
	return find(w.Objects, account, bucket, key)
}

func (w *world) S3List(_ context.Context, account, bucket, prefix, _ string) (keys []string, _ error) {
	for _, name := range slices.Sorted(maps.Keys(w.Objects)) {
		if key, ok := strings.CutPrefix(name, account+"|"+bucket+"|"); ok && strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func (w *world) Reachable(_ context.Context, url string) (bool, error) { return w.URLs[url], nil }

func (w *world) ResourceFile(_ context.Context, path string) (string, error) {
	return find(w.QueryFiles, path)
}

func (w *world) Query(_ context.Context, query string) ([]byte, error) {
	for _, e := range w.exchanges {
		if e.Query == query && e.Data != nil {
			return e.Data, nil
		}
	}
	return nil, fault.Permanentf("there is no answer to %s", query)
}
