package compile

import (
	"context"
	"slices"
	"strings"

	"github.com/Khan/genqlient/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/parser"

	"qfleet/internal/bundle/source"
)

// recentFields lists fields that a site's schema may be too old to have. Its files
// cannot set them either, so null is the truth.
var recentFields = []string{"automationTokens", "clusterAdminAutomationTokens", "managedByExternal", "promtool_version", "hypershift"}

// The same goes for the kinds of external resource, whose types start with this.
const externalTypes = "NamespaceTerraform"

// optionalName returns the name of a field or type, and whether queries can do without it.
func optionalName(unknown source.Unknown) (name string, optional bool) {
	if unknown.Field != "" {
		return unknown.Field, slices.Contains(recentFields, unknown.Field)
	}
	return unknown.Type, strings.HasPrefix(unknown.Type, externalTypes)
}

// tolerant is a client that asks again without the optional fields and types that were refused.
type tolerant struct {
	graphql.Client
	lacking []string
}

func (t *tolerant) MakeRequest(ctx context.Context, request *graphql.Request, response *graphql.Response) error {
	for {
		trimmed := *request
		trimmed.Query = without(request.Query, t.lacking)
		err := t.Client.MakeRequest(ctx, &trimmed, response)
		if !t.learnFrom(err) {
			return err
		}
	}
}

// learnFrom notes what a refusal shows the schema to lack, and reports whether any of it is new.
func (t *tolerant) learnFrom(err error) (learned bool) {
	for _, unknown := range source.UnknownIn(err) {
		name, optional := optionalName(unknown)
		if optional && !slices.Contains(t.lacking, name) {
			t.lacking = append(t.lacking, name)
			learned = true
		}
	}
	return learned
}

// without drops fields and types from one of our own queries, and the fragments that only they used.
func without(query string, fields []string) string {
	if len(fields) == 0 {
		return query
	}
	document, err := parser.ParseQuery(&ast.Source{Input: query})
	if err != nil {
		return query
	}
	var used ast.FragmentDefinitionList
	var trim func(ast.SelectionSet) ast.SelectionSet
	trim = func(set ast.SelectionSet) ast.SelectionSet {
		return slices.DeleteFunc(set, func(selection ast.Selection) bool {
			switch s := selection.(type) {
			case *ast.Field:
				if slices.Contains(fields, s.Name) {
					return true
				}
				s.SelectionSet = trim(s.SelectionSet)
			case *ast.InlineFragment:
				if slices.Contains(fields, s.TypeCondition) {
					return true
				}
				s.SelectionSet = trim(s.SelectionSet)
			case *ast.FragmentSpread:
				if fragment := document.Fragments.ForName(s.Name); used.ForName(s.Name) == nil {
					used = append(used, fragment)
					fragment.SelectionSet = trim(fragment.SelectionSet)
				}
			}
			return false
		})
	}
	document.Operations[0].SelectionSet = trim(document.Operations[0].SelectionSet)
	document.Fragments = used
	var text strings.Builder
	formatter.NewFormatter(&text).FormatQueryDocument(document)
	return text.String()
}
