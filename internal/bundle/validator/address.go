package validator

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"qfleet/internal/core/diagnostic"
)

// siteScheme is that of the URLs under which the library knows a site's files.
const siteScheme = "site"

const draft6 = "http://json-schema.org/draft-06/schema"

// draftURL matches the metaschemas that need no fetching, here or in Python.
var draftURL = regexp.MustCompile(`^http://json-schema\.org/draft-0[467]/schema#?$`)

// address is a place in a site's schemas.
type address struct {
	file string
	// pointer is a JSON pointer; empty for the whole file.
	pointer string
}

// resolve reads a $ref that is written in the file base. It reports false for one that
// leads out of the site's schemas.
func resolve(base, ref string) (address, bool) {
	parsed, err := url.Parse(ref)
	if err != nil || parsed.Scheme != "" || parsed.Host != "" {
		return address{}, false
	}
	resolved := (&url.URL{Path: base}).ResolveReference(parsed)
	if resolved.Fragment != "" && !strings.HasPrefix(resolved.Fragment, "/") {
		return address{}, false
	}
	return address{resolved.Path, resolved.Fragment}, true
}

func (a address) url() string {
	return (&url.URL{Scheme: siteScheme, Path: a.file, Fragment: a.pointer}).String()
}

var (
	escapeToken   = strings.NewReplacer("~", "~0", "/", "~1")
	unescapeToken = strings.NewReplacer("~1", "/", "~0", "~")
)

func (a address) key(key string) address {
	return address{a.file, a.pointer + "/" + escapeToken.Replace(key)}
}

func (a address) index(i int) address { return a.key(strconv.Itoa(i)) }

func (a address) step(s diagnostic.Step) address {
	if s.InList {
		return a.index(s.Index)
	}
	return a.key(s.Key)
}

func (a address) tokens() []string {
	tokens := strings.Split(a.pointer, "/")[1:]
	for i, token := range tokens {
		tokens[i] = unescapeToken.Replace(token)
	}
	return tokens
}
