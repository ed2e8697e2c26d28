package compile

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/Khan/genqlient/graphql"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/formatter"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/parser"
)

// recent lists fields that a site's schema may be too old to have. Its files
// cannot set them either, so null is the truth.
var recent = []string{"automationTokens", "clusterAdminAutomationTokens", "managedByExternal", "promtool_version", "hypershift"}

// The same goes for a kind of external resource.
var unknownType = regexp.MustCompile(`Unknown type "(NamespaceTerraform\w+)"`)

// tolerant is a client that asks again without the recent fields and types that were refused.
type tolerant struct {
	graphql.Client
	lacking []string
}

func (t *tolerant) MakeRequest(ctx context.Context, request *graphql.Request, response *graphql.Response) error {
	for {
		trimmed := *request
		trimmed.Query = without(request.Query, t.lacking)
		err := t.Client.MakeRequest(ctx, &trimmed, response)
		var list gqlerror.List
		if !errors.As(err, &list) {
			return err
		}
		known := len(t.lacking)
		for _, field := range recent {
			if !slices.Contains(t.lacking, field) && strings.Contains(list.Error(), `Cannot query field "`+field+`"`) {
				t.lacking = append(t.lacking, field)
			}
		}
		for _, match := range unknownType.FindAllStringSubmatch(list.Error(), -1) {
			if !slices.Contains(t.lacking, match[1]) {
				t.lacking = append(t.lacking, match[1])
			}
		}
		if len(t.lacking) == known {
			return err
		}
	}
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
