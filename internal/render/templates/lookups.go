package templates

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"qfleet/internal/compat/jinja"
	"qfleet/internal/compat/py"
	"qfleet/internal/secrets"
)

// templated renders an argument of vault or github, with the top-level variables.
func (s *rendering) templated(r *jinja.Run, a jinja.Args, i int, what string) argument {
	arg := textArgument(a, i, what)
	if !strings.ContainsAny(arg.text, "{\r\n") {
		return arg
	}
	before := s.secretsRead
	arg.text = nested(r, what, shortDialect, arg, s.variable)
	// A secret gets in by a call of its own, or by having been put into a variable.
	readSecret := s.secretsRead != before
	variableMayBeSecret := before > 0 && r.Mutated()
	arg.public = arg.public && !readSecret && !variableMayBeSecret
	return arg
}

type secretKey struct {
	path    string
	version int
}

func (s *rendering) vault(r *jinja.Run, a jinja.Args) any {
	path := s.templated(r, a, 0, "the path of vault")
	field := s.templated(r, a, 1, "the key of vault")
	version, spelled := s.version(r, a)
	if s.onTrial {
		return r.Placeholder()
	}
	args := []argument{path}
	if version > 0 {
		args = append(args, spelled)
	}
	key := secretKey{path.text, version}
	secret, known := s.secrets[key]
	if !known {
		secret = lookUp(r, "vault", args, func(ctx context.Context) (*py.Dict, error) {
			secret, err := s.lookups.Secret(ctx, key.path, key.version)
			if errors.Is(err, secrets.ErrNotFound) && jinja.Truth(a.At[3]) {
				return nil, nil
			}
			return secret, err
		})
	}
	if secret != nil && !known {
		// Two fields must come from one version, even if a new one is written meanwhile.
		if s.secrets == nil {
			s.secrets = map[secretKey]*py.Dict{}
		}
		s.secrets[key] = secret
	}
	value, ok := secret.Get(field.text)
	if !ok && !jinja.Truth(a.At[3]) {
		jinja.Fail("vault(%s): the secret has no field %s", path, field)
	}
	s.secretsRead++
	r.Conceal()
	return r.Import(value)
}

// version reads vault's third argument. 0 is the latest.
func (s *rendering) version(r *jinja.Run, a jinja.Args) (int, argument) {
	if !jinja.Truth(a.At[2]) {
		return 0, argument{}
	}
	spelled := argument{r.Str(a.At[2]), a.Public(2)}
	if jinja.TypeName(a.At[2]) != "int" {
		spelled = s.templated(r, a, 2, "the version of vault")
	}
	if spelled.text == "" || strings.EqualFold(spelled.text, "latest") || s.onTrial && HasPlaceholder(spelled.text) {
		return 0, spelled
	}
	version, err := strconv.Atoi(spelled.text)
	if err != nil || version < 0 {
		jinja.Fail("vault: the version %s is neither a number nor 'latest'", spelled)
	}
	return version, spelled
}

func (s *rendering) github(r *jinja.Run, a jinja.Args) any {
	args := make([]argument, 3)
	for i := range args {
		args[i] = s.templated(r, a, i, "an argument of github")
	}
	if s.onTrial {
		return r.Placeholder()
	}
	return r.Import(lookUp(r, "github", args, func(ctx context.Context) (string, error) {
		return s.lookups.GitHub(ctx, args[0].text, args[1].text, args[2].text)
	}))
}

// s3Arguments are the account, the bucket, the key or prefix, and the region.
func s3Arguments(a jinja.Args) []argument {
	if a.At[3] == nil {
		a.At[3] = ""
	}
	args := make([]argument, 4)
	for i := range args {
		args[i] = textArgument(a, i, "an argument of s3")
	}
	return args
}

func (s *rendering) s3(r *jinja.Run, a jinja.Args) any {
	args := s3Arguments(a)
	if s.onTrial {
		return r.Placeholder()
	}
	return r.Import(lookUp(r, "s3", args, func(ctx context.Context) (string, error) {
		return s.lookups.S3(ctx, args[0].text, args[1].text, args[2].text, args[3].text)
	}))
}

func (s *rendering) s3List(r *jinja.Run, a jinja.Args) any {
	args := s3Arguments(a)
	if s.onTrial {
		return r.Placeholder()
	}
	keys := lookUp(r, "s3_ls", args, func(ctx context.Context) ([]string, error) {
		return s.lookups.S3List(ctx, args[0].text, args[1].text, args[2].text, args[3].text)
	})
	items := make([]any, len(keys))
	for i, key := range keys {
		items[i] = key
	}
	return r.Import(items)
}

func (s *rendering) reachable(r *jinja.Run, a jinja.Args) any {
	url := textArgument(a, 0, "url")
	url.text = r.Str(r.Method(url.text, "strip"))
	if url.text == "" {
		return false
	}
	if s.onTrial {
		return r.Placeholder()
	}
	return lookUp(r, "url", []argument{url}, func(ctx context.Context) (bool, error) {
		return s.lookups.Reachable(ctx, url.text)
	})
}

func (s *rendering) query(r *jinja.Run, a jinja.Args) any {
	path := textArgument(a, 0, "the path of query")
	file := lookUp(r, "query", []argument{path}, func(ctx context.Context) (string, error) {
		return s.lookups.ResourceFile(ctx, path.text)
	})
	before := s.secretsRead
	text := nested(r, "the query file "+path.String(), stockDialect, argument{file, path.public}, keywords(r, a))
	if answer, ok := s.answers[text]; ok {
		return answer
	}
	args := []argument{path}
	if !a.AllPublic() || s.secretsRead != before {
		args = append(args, argument{})
	}
	data := lookUp(r, "query", args, func(ctx context.Context) ([]byte, error) { return s.lookups.Query(ctx, text) })
	r.Spend(len(data) / 64)
	if s.answers == nil {
		s.answers = map[string]any{}
	}
	s.answers[text] = r.Import(firstField(data))
	return s.answers[text]
}

func firstField(data []byte) any {
	answer, err := py.ParseJSON(data)
	if err != nil {
		jinja.Fail("query: the answer is not JSON: %v", err)
	}
	fields, _ := answer.(*py.Dict)
	for _, first := range fields.All() {
		return first
	}
	jinja.Fail("query: the answer has no field")
	return nil
}
