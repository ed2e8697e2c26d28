package templates

import (
	"encoding/base64"
	"strings"

	"qfleet/internal/compat/jinja"
)

var (
	shortDialect      = newDialect(jinja.Short)
	extraCurlyDialect = newDialect(jinja.ExtraCurly)
	// stockDialect is for query files and the eval filter.
	stockDialect = &jinja.Env{Delimiters: jinja.Short}
)

func newDialect(delimiters jinja.Delimiters) *jinja.Env {
	return &jinja.Env{
		Delimiters: delimiters,
		Strict:     true,
		Filters:    filters,
		BlockTags:  map[string]func(string) string{"b64encode": encodeBlock},
		Tags:       map[string]*jinja.Func{"raise_error": jinja.Define("raise_error(message)", raiseError)},
	}
}

func encodeBlock(body string) string {
	return base64.StdEncoding.EncodeToString([]byte(dedent(body)))
}

// dedent empties blank lines, and removes the spaces and tabs that begin all others.
func dedent(text string) string {
	margin, first := "", true
	for line := range strings.Lines(text) {
		if jinja.IsBlank(line) {
			continue
		}
		if first {
			margin, first = line[:len(line)-len(strings.TrimLeft(line, " \t"))], false
		}
		common := 0
		for common < len(margin) && margin[common] == line[common] {
			common++
		}
		margin = margin[:common]
	}
	var b strings.Builder
	for line := range strings.Lines(text) {
		if !jinja.IsBlank(line) {
			b.WriteString(line[len(margin):])
		} else if strings.HasSuffix(line, "\n") {
			b.WriteByte('\n')
		}
	}
	return b.String()
}

func raiseError(r *jinja.Run, a jinja.Args) any {
	if !a.Public(0) {
		jinja.Fail("raise_error: the message is withheld, as it was computed after a secret was read")
	}
	jinja.Fail("%.1000s", r.Str(a.At[0]))
	return nil
}
