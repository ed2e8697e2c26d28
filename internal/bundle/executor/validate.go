package executor

import (
	"fmt"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/gqlerror"
	"github.com/vektah/gqlparser/v2/parser"
	"github.com/vektah/gqlparser/v2/validator"
	"github.com/vektah/gqlparser/v2/validator/core"
	"github.com/vektah/gqlparser/v2/validator/rules"

	"qfleet/internal/bundle/schema"
)

// maxDepth bounds the nesting of fields, far above what real queries need.
const maxDepth = 64

// check parses and validates a query.
func check(s *schema.Schema, query string) (*ast.QueryDocument, gqlerror.List) {
	if errs := checkLength(query); errs != nil {
		return nil, errs
	}
	document, err := parser.ParseQuery(&ast.Source{Input: query})
	if err != nil {
		return nil, withCode(codeSyntax, gqlerror.List{gqlerror.WrapIfUnwrapped(err)})
	}
	if len(document.Operations)+len(document.Fragments) == 0 {
		return nil, gqlerror.List{newError(codeSyntax, nil, "the query is empty")}
	}
	if errs := checkSelections(document); errs != nil {
		return nil, errs
	}
	if errs := validate(s.AST, document); len(errs) > 0 {
		return nil, withCode(codeValidation, errs)
	}
	fragments := map[string]int{}
	for _, operation := range document.Operations {
		if depth(operation.SelectionSet, fragments) > maxDepth {
			return nil, gqlerror.List{newError(codeValidation, operation.Position, "the query is more than %d fields deep", maxDepth)}
		}
	}
	return document, nil
}

func withCode(code string, errs gqlerror.List) gqlerror.List {
	for _, err := range errs {
		err.Extensions = map[string]any{"code": code}
	}
	return errs
}

// validate is gqlparser's validation, brought in line with that of graphql-js,
// which reports a fault once and says nothing of what merely follows from it.
func validate(s *ast.Schema, document *ast.QueryDocument) gqlerror.List {
	type finding struct {
		rule string
		at   gqlerror.Location
	}
	followOn := map[finding]bool{}
	ignore := func(rule validator.Rule, at *ast.Position) {
		followOn[finding{rule.Name, gqlerror.Location{Line: at.Line, Column: at.Column}}] = true
	}
	checks := rules.NewDefaultRules()
	checks.RemoveRule(rules.KnownRootTypeRule.Name) // a mutation fails only when it is run
	checks.AddRule("AsGraphQLJS", func(on *validator.Events, report validator.AddErrFunc) {
		on.OnOperation(func(_ *validator.Walker, operation *ast.OperationDefinition) {
			if operation.Name == "" {
				ignore(rules.UniqueOperationNamesRule, operation.Position)
			}
			for _, variable := range operation.VariableDefinitions {
				if operation.VariableDefinitions.ForName(variable.Variable).Used {
					ignore(rules.NoUnusedVariablesRule, variable.Position)
				}
			}
		})
		on.OnField(func(_ *validator.Walker, field *ast.Field) {
			if field.ObjectDefinition != nil && field.ObjectDefinition.IsLeafType() {
				ignore(rules.FieldsOnCorrectTypeRule, field.Position)
			}
		})
		on.OnValue(func(_ *validator.Walker, v *ast.Value) {
			if v.VariableDefinition != nil && s.Types[v.VariableDefinition.Type.Name()] == nil {
				ignore(rules.VariablesInAllowedPositionRule, v.Position)
			}
			if v.Kind == ast.ObjectValue && v.Definition != nil && v.Definition.BuiltIn { // gqlparser lets {} pass for a String
				report(validator.Message("%s cannot represent an object.", v.Definition.Name), core.At(v.Position))
				for _, child := range v.Children {
					ignore(rules.ValuesOfCorrectTypeRule, child.Position)
				}
			}
		})
	})

	seen := map[string]bool{} // a fragment is checked again for each operation that uses it
	return slices.DeleteFunc(validator.ValidateWithRules(s, document, checks), func(err *gqlerror.Error) bool {
		key := fmt.Sprint(err.Message, err.Locations)
		repeat := seen[key]
		seen[key] = true
		followsOn := len(err.Locations) > 0 && followOn[finding{err.Rule, err.Locations[0]}]
		return repeat || followsOn
	})
}

// depth counts nested fields. fragments remembers the depth of those seen.
func depth(set ast.SelectionSet, fragments map[string]int) int {
	deepest := 0
	for _, item := range set {
		switch item := item.(type) {
		case *ast.Field:
			deepest = max(deepest, 1+depth(item.SelectionSet, fragments))
		case *ast.InlineFragment:
			deepest = max(deepest, depth(item.SelectionSet, fragments))
		case *ast.FragmentSpread:
			if fragments[item.Name] == 0 {
				fragments[item.Name] = depth(item.Definition.SelectionSet, fragments)
			}
			deepest = max(deepest, fragments[item.Name])
		}
	}
	return deepest
}
