package saas

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/octemplate"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
)

// mergeLevels merges a target's parameters. Unless they stay typed, as for Helm, booleans,
// lists and mappings become text before references are expanded.
func mergeLevels(levels []queries.SaasParameters, typed bool, secret func(queries.SecretParameter) (string, error)) (*py.Dict, error) {
	merged := py.NewDict()
	for _, level := range levels {
		plain, ok := parseJSON(cmp.Or(level.Parameters, "{}")).(*py.Dict)
		if !ok {
			return nil, fault.Permanentf("parameters is not a mapping")
		}
		for _, key := range slices.SortedFunc(keysOf(plain), strings.Compare) {
			value := py.At(plain, key)
			switch value.(type) {
			case bool, []any, *py.Dict:
				if !typed {
					value = pythonJSON(value)
				}
			}
			merged.Set(key, value)
		}
		for _, p := range level.Secrets {
			value, err := secret(p)
			if err != nil {
				return nil, fmt.Errorf("the secret parameter %s: %w", p.Name, err)
			}
			merged.Set(p.Name, value)
		}
	}
	return merged, expand(merged)
}

func keysOf(d *py.Dict) iter.Seq[string] {
	return func(yield func(string) bool) {
		for key := range d.All() {
			if !yield(py.Str(key)) {
				return
			}
		}
	}
}

// A value can grow at each reference to another.
const longestParameter = 4 << 20

// expand makes one pass over the names, and puts each one's text into all the others.
func expand(parameters *py.Dict) error {
	for name := range keysOf(parameters) {
		value, ok := py.At(parameters, name).(string)
		if !ok {
			continue
		}
		reference := "${" + name + "}"
		for other := range keysOf(parameters) {
			text, _ := py.At(parameters, other).(string)
			uses := strings.Count(text, reference)
			if uses == 0 {
				continue
			}
			if len(text)+uses*len(value) > longestParameter {
				return fault.Permanentf("the parameter %s expands to more than %d MiB", other, longestParameter>>20)
			}
			parameters.Set(other, strings.ReplaceAll(text, reference, value))
		}
	}
	return nil
}

// arguments are the parameters as oc would be given them.
func arguments(parameters *py.Dict) map[string]string {
	texts := map[string]string{}
	for key, value := range parameters.All() {
		texts[py.Str(key)] = py.Str(value)
	}
	return texts
}

// generated returns the parameters that come from the commit and its image.
func (r *renderer) generated(ctx context.Context, t target, commit string, template *octemplate.Template, given *py.Dict) (map[string]string, error) {
	made := map[string]string{}
	tag := py.Str(py.At(given, "IMAGE_TAG"))
	if !given.Has("COMMIT_SHA") {
		made["COMMIT_SHA"] = commit
	}
	if !py.Truth(py.At(given, "IMAGE_TAG")) {
		tag = commit[:t.HashLength]
		if r.Rules.ChannelInTag {
			if !given.Has("CHANNEL") {
				return nil, fault.Permanentf("use_channel_in_image_tag needs the parameter CHANNEL")
			}
			tag = py.Str(py.At(given, "CHANNEL")) + "-" + tag
		}
		made["IMAGE_TAG"] = tag
	}
	for _, parameter := range []string{"REPO_DIGEST", "IMAGE_DIGEST"} {
		if given.Has(parameter) || !template.Declares(parameter) {
			continue
		}
		if !given.Has("REGISTRY_IMG") {
			return nil, fault.Permanentf("%s needs the parameter REGISTRY_IMG; a default in the template does not count", parameter)
		}
		// A tag can be pushed again. A release keeps the digest that it began with.
		repository := py.Str(py.At(given, "REGISTRY_IMG"))
		id := short(t.UID, t.Config)
		if r.digests[id] == "" {
			digest, err := r.out.digest(ctx, repository+":"+tag)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", parameter, err)
			}
			r.digests[id] = digest
		}
		made[parameter] = r.digests[id]
		if parameter == "REPO_DIGEST" {
			made[parameter] = repository + "@" + r.digests[id]
		}
	}
	return made, nil
}
