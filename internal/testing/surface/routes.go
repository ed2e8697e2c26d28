package surface

import (
	"fmt"
	"go/constant"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/getkin/kin-openapi/openapi3"
)

var (
	routePattern = regexp.MustCompile(`^(GET|POST|PUT|PATCH|DELETE) /\S*$`)
	wildcardName = regexp.MustCompile(`\{\w+`)
)

// Routes lists the patterns that the code registers, and what its openapi.yaml says of them.
// A test of package api holds that file to what is served.
func (s *Source) Routes() ([]string, error) {
	lines := s.patterns()
	for _, p := range s.packages {
		path := filepath.Join(p.Dir, "openapi.yaml")
		if _, err := os.Stat(path); err != nil {
			continue
		}
		document, err := openapi3.NewLoader().LoadFromFile(path)
		if err != nil {
			return nil, err
		}
		for route, item := range document.Paths.Map() {
			for method, operation := range item.Operations() {
				lines = append(lines, describeOperation(method+" "+wildcardName.ReplaceAllString(route, "{"), operation)...)
			}
		}
	}
	return sorted(lines), nil
}

func (s *Source) patterns() (lines []string) {
	for _, p := range s.packages {
		for _, typed := range p.TypesInfo.Types {
			if typed.Value == nil || typed.Value.Kind() != constant.String {
				continue
			}
			if text := constant.StringVal(typed.Value); routePattern.MatchString(text) {
				lines = append(lines, wildcardName.ReplaceAllString(text, "{"))
			}
		}
	}
	return lines
}

func describeOperation(route string, operation *openapi3.Operation) (lines []string) {
	for _, parameter := range operation.Parameters {
		if p := parameter.Value; p.In != openapi3.ParameterInPath {
			lines = append(lines, fmt.Sprintf("%s %s %s, required %t, default %v", route, p.In, p.Name, p.Required, p.Schema.Value.Default))
		}
	}
	if body := operation.RequestBody; body != nil {
		lines = append(lines, describeContent(route+" takes", body.Value.Content)...)
	}
	for status, response := range operation.Responses.Map() {
		lines = append(lines, describeContent(route+" answers "+status, response.Value.Content)...)
	}
	return lines
}

// describeContent names the outermost fields. JSON has the rest, from the code itself.
func describeContent(prefix string, content openapi3.Content) (lines []string) {
	for mediaType, media := range content {
		lines = append(lines, prefix+" "+mediaType)
		if media.Schema == nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(media.Schema.Value.Properties)) {
			lines = append(lines, prefix+" ."+name)
		}
	}
	return lines
}
