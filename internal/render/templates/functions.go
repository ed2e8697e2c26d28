package templates

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"qfleet/internal/compat/jinja"
)

// functions is filled in by init, as vault and github render templates that use it.
var functions map[string]*jinja.Func

func init() {
	functions = table(map[string]body{
		"vault(p, k, v=None, allow_not_found=False)":          bound((*rendering).vault),
		"github(u, p, r, v=None)":                             bound((*rendering).github),
		"query(q, **)":                                        bound((*rendering).query),
		"s3(a, b, p, r=None)":                                 bound((*rendering).s3),
		"s3_ls(a, b, p, r=None)":                              bound((*rendering).s3List),
		"url(url)":                                            bound((*rendering).reachable),
		"yesterday()":                                         bound((*rendering).yesterday),
		"urlescape(u, s='/', e=None)":                         urlEscape,
		"urlunescape(u, e=None)":                              urlUnescape,
		"hash_list(input)":                                    hashList,
		"flatten_dict(d, parent_key='', sep='.')":             flattenDict,
		"sloth_alerts(slo_document, version='prometheus/v1')": bound((*rendering).slothAlerts),
	})
}

func bound(method func(*rendering, *jinja.Run, jinja.Args) any) body {
	return func(r *jinja.Run, a jinja.Args) any { return method(r.Host.(*rendering), r, a) }
}

func (s *rendering) yesterday(*jinja.Run, jinja.Args) any {
	const day = 24 * time.Hour
	today := s.template.Now.UTC().Truncate(day)
	s.until = today.Add(day)
	return today.Add(-day).Format(time.DateOnly)
}

func hashList(r *jinja.Run, a jinja.Args) any {
	var texts []string
	for _, item := range r.Items(a.At[0]) {
		switch item.(type) {
		case *jinja.List, *jinja.Dict:
			jinja.Fail("hash_list takes no %s as an item", jinja.TypeName(item))
		}
		text := r.Str(item)
		r.Spend(len(text) / 16)
		texts = append(texts, text)
	}
	slices.Sort(texts)
	hash := sha256.New()
	hash.Write([]byte("a"))
	for _, text := range texts {
		hash.Write([]byte(text))
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func flattenDict(r *jinja.Run, a jinja.Args) any {
	flat := r.NewDict()
	var flatten func(d *jinja.Dict, prefix any)
	flatten = func(d *jinja.Dict, prefix any) {
		r.Enter()
		defer r.Leave()
		for key, value := range r.Pairs(d) {
			if value == nil {
				continue
			}
			if jinja.Truth(prefix) {
				key = r.Operate("+", r.Operate("+", prefix, a.At[2]), key)
			}
			if inner, ok := value.(*jinja.Dict); ok {
				flatten(inner, key)
			} else {
				r.Set(flat, key, r.Str(value))
			}
		}
	}
	flatten(jinja.WantDict(a.At[0], "flatten_dict"), a.At[1])
	return flat
}
