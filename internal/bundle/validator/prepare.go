package validator

import (
	"encoding/json"
	"fmt"
	"slices"

	"qfleet/internal/base/words"
	"qfleet/internal/core/diagnostic"
)

// gapTitle marks a schema that stands where the site's is unusable. Nothing satisfies it, and
// its description says why. So a fault in a schema fails only the values that reach it.
const gapTitle = "$gap"

func gap(why string) map[string]any {
	return map[string]any{"title": gapTitle, "description": why, "not": true}
}

// The keywords of Draft 6 whose values hold schemas, and the site's own $schemaRef.
var (
	keywordsOfSchemas = []string{"additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "items", "not", "oneOf", "propertyNames", "$schemaRef"}
	keywordsOfMaps    = []string{"definitions", "dependencies", "patternProperties", "properties"}
)

// subschemas calls visit for v and each schema within it, the inner ones first.
func subschemas(v any, at address, visit func(map[string]any, address)) {
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			subschemas(item, at.index(i), visit)
		}
	case map[string]any:
		for keyword, value := range v {
			if slices.Contains(keywordsOfSchemas, keyword) {
				subschemas(value, at.key(keyword), visit)
			} else if members, ok := value.(map[string]any); ok && slices.Contains(keywordsOfMaps, keyword) {
				for key, member := range members {
					subschemas(member, at.key(keyword).key(key), visit)
				}
			}
		}
		visit(v, at)
	}
}

// withGaps replaces the innermost schema around each fault.
func withGaps(file string, document any, faults []diagnostic.Diagnostic) any {
	why := schemasDir + file + " is not a valid schema there"
	if _, ok := document.(map[string]any); !ok && len(faults) > 0 {
		return gap(why)
	}
	if len(faults) == 0 {
		return document
	}
	schemas := map[address]map[string]any{}
	subschemas(document, address{file: file}, func(s map[string]any, at address) { schemas[at] = s })
	for _, fault := range faults {
		at := address{file: file}
		innermost := schemas[at]
		for _, step := range fault.At {
			if at = at.step(step); schemas[at] != nil {
				innermost = schemas[at]
			}
		}
		becomeGap(innermost, why)
	}
	return document
}

func becomeGap(s map[string]any, why string) {
	clear(s)
	for keyword, value := range gap(why) {
		s[keyword] = value
	}
}

// preparer makes a site's schemas mean to the library what they mean to Python's.
type preparer struct {
	documents map[string]any
	prepared  map[address]bool
	// dangling has a warning for each $ref that leads nowhere.
	dangling []diagnostic.Diagnostic
}

func (p *preparer) prepare(v any, at address) {
	if p.prepared[at] {
		return
	}
	subschemas(v, at, func(s map[string]any, at address) {
		if p.prepared[at] {
			return
		}
		p.prepared[at] = true
		delete(s, "format")
		delete(s, "$schema") // Every schema is read as Draft 6.
		delete(s, "$id")
		relaxEnum(s)
		if ref, ok := s["$ref"].(string); ok && !draftURL.MatchString(ref) {
			p.link(s, ref, at)
		}
	})
}

// link points a $ref at its target's URL, or at a gap.
func (p *preparer) link(s map[string]any, ref string, at address) {
	target, isLocal := resolve(at.file, ref)
	document, hasFile := p.documents[target.file]
	value, _, found := locate(document, target.tokens())
	if isLocal && hasFile && found && isSchema(value) {
		s["$ref"] = target.url()
		p.prepare(value, target) // It may lie under a keyword that Draft 6 does not know.
		return
	}
	if why, ok := gapAround(document, target); ok {
		becomeGap(s, why)
		return
	}
	problem := words.Quote(ref) + " is not among the schemas"
	_, path, _ := locate(p.documents[at.file], at.tokens())
	warning := faultAt(path.Key("$ref"), diagnostic.Schema, ref, problem+"; a value that needs it will be an error")
	warning.File, warning.Severity = schemasDir+at.file, diagnostic.Warning
	p.dangling = append(p.dangling, warning)
	becomeGap(s, fmt.Sprintf("%s%s has a $ref, and %s", schemasDir, at.file, problem))
}

func isSchema(v any) bool {
	switch v.(type) {
	case bool, map[string]any:
		return true
	}
	return false
}

// gapAround returns the description of the gap that has swallowed the target, if one has.
func gapAround(document any, target address) (string, bool) {
	tokens := target.tokens()
	for length := range len(tokens) {
		value, _, _ := locate(document, tokens[:length])
		if s, ok := value.(map[string]any); ok && s["title"] == gapTitle {
			return fmt.Sprint(s["description"]), true
		}
	}
	return "", false
}

// relaxEnum rewrites an enum that is empty or has a value twice. Python's copy of the
// Draft 6 metaschema allows both, and the library's neither.
func relaxEnum(s map[string]any) {
	values, ok := s["enum"].([]any)
	if !ok {
		return
	}
	if len(values) == 0 {
		delete(s, "enum")
		s["not"] = true
		return
	}
	seen := map[string]bool{}
	s["enum"] = slices.DeleteFunc(values, func(value any) bool {
		text, _ := json.Marshal(value) // It came from JSON.
		isRepeated := seen[string(text)]
		seen[string(text)] = true
		return isRepeated
	})
}
