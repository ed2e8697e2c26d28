package validator_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/diagnostic"
)

const recordingFile = "testdata/recorded.json"

// recording is what the real programs made of zooSlips and estateSlips.
type recording struct {
	Revisions map[string]string  `json:"revisions"`
	Zoo       map[string]verdict `json:"zoo"`
	Estate    map[string]verdict `json:"estate"`
	// EstateSHA is that of the bundle.json of the estate without a slip.
	EstateSHA string `json:"estateSha256"`
}

type verdict struct {
	// Crashed names the programs that did. After a crash of the bundler, the validator got qfleet's bundle, if there is one.
	Crashed []string `json:"crashed,omitempty"`
	// Errors has the reasons by file. Those of a repeated name are under each file that has it.
	Errors map[string][]string `json:"errors"`
}

func recorded(t testing.TB) recording {
	t.Helper()
	text, err := os.ReadFile(recordingFile)
	require.NoError(t, err)
	var r recording
	require.NoError(t, json.Unmarshal(text, &r))
	return r
}

var ofDocument = []diagnostic.Code{diagnostic.UnknownField, diagnostic.UnknownValue, diagnostic.MissingField, diagnostic.WrongType, diagnostic.Schema}

// codesOf has the codes that stand for each of qontract-validator's reasons.
var codesOf = map[string][]diagnostic.Code{
	"MISSING_SCHEMA_URL":    {diagnostic.MissingField, diagnostic.Unreadable},
	"META_SCHEMA_NOT_FOUND": {diagnostic.UnknownSchema},
	"SCHEMA_NOT_FOUND":      {diagnostic.UnknownSchema},
	"SCHEMA_ERROR":          ofDocument,
	// A path that is both ill-formed and missing is one fault here.
	"VALIDATION_ERROR":                slices.Concat(ofDocument, []diagnostic.Code{diagnostic.MissingResource}),
	"RESOURCE_FILE_NOT_FOUND":         {diagnostic.MissingResource},
	"FILE_NOT_FOUND":                  {diagnostic.DanglingRef},
	"INCORRECT_SCHEMA":                {diagnostic.WrongRef},
	"SCHEMA_REF_VALIDATION_ERROR":     {diagnostic.WrongRef},
	"DUPLICATE_UNIQUE_FIELD":          {diagnostic.DuplicateName},
	"DUPLICATE_CONTEXT_UNIQUE_FIELD":  {diagnostic.DuplicateName},
	"IS_UNIQUE_ON_NON_TOP_LEVEL_TYPE": {diagnostic.Schema},
	"IS_UNIQUE_ON_COMPLEX_FIELD":      {diagnostic.Schema},
}

// disagreements is empty if the same files have errors, and each reason has its code there.
func disagreements(theirs verdict, ours []diagnostic.Diagnostic) []string {
	var found []string
	for _, d := range ours {
		if d.IsError() && theirs.Errors[d.File] == nil {
			found = append(found, "only ours: "+describe(d))
		}
	}
	for file, reasons := range theirs.Errors {
		for _, reason := range reasons {
			isAlike := func(d diagnostic.Diagnostic) bool {
				return d.File == file && d.IsError() && slices.Contains(codesOf[reason], d.Code)
			}
			if !slices.ContainsFunc(ours, isAlike) {
				found = append(found, "only theirs: "+file+" "+reason)
			}
		}
	}
	return found
}

func requireAgreement(t *testing.T, s slip, verdicts map[string]verdict, ours []diagnostic.Diagnostic) {
	t.Helper()
	require.Contains(t, verdicts, s.name, "it is not recorded; see docs/schemas.md")
	if s.differs == "" {
		require.Empty(t, disagreements(verdicts[s.name], ours))
	} else {
		require.NotEmpty(t, disagreements(verdicts[s.name], ours), "it is said to differ, as %s", s.differs)
	}
}

// realSchemas returns a checkout of qontract-schemas, which is not part of the project.
func realSchemas(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("QFLEET_TEST_QONTRACT_SCHEMAS")
	if dir == "" {
		t.Skip("set QFLEET_TEST_QONTRACT_SCHEMAS to a checkout of qontract-schemas")
	}
	return dir
}

// estate writes the recorded estate at its last step, beside a copy of the real schemas.
func estate(t testing.TB, edits ...edit) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"schemas", "graphql-schemas"} {
		require.NoError(t, os.CopyFS(filepath.Join(dir, name), os.DirFS(filepath.Join(realSchemas(t), name))))
	}
	for _, step := range []string{"step1", "step2", "step3"} {
		files := os.DirFS("../../../testdata/conformance/estate/" + step)
		require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || filepath.Dir(name) == "." {
				return err
			}
			text, err := fs.ReadFile(files, name)
			apply(t, dir, []edit{{file: name, new: string(text)}})
			return err
		}))
	}
	apply(t, dir, edits)
	return dir
}

const (
	web       = "data/namespaces/web.yml"
	bob       = "data/users/bob.yml"
	ownSchema = "schemas/own-1.yml"
	// validSchema satisfies the real metaschema.
	validSchema = "$schema: /metaschema-1.json\nversion: '1.0'\nadditionalProperties: false\nproperties: {$schema: {type: string}}\n"
)

func withOwnSchema(old, replacement string) []edit {
	return []edit{{ownSchema, "", validSchema}, {ownSchema, old, replacement}}
}

func withOwnType(conf string) []edit {
	return []edit{{typesFile, "confs:\n", "confs:\n- " + conf + "\n"}}
}

// estateSlips are changes to the recorded estate, one for each check and reason.
var estateSlips = []slip{
	{name: "none"},
	{name: "a valid schema of the site's own", edits: []edit{{ownSchema, "", validSchema}}},
	{name: "1: a schema without $schema", edits: withOwnSchema("$schema: /metaschema-1.json\n", "")},
	{name: "1: an unknown metaschema", edits: withOwnSchema("metaschema-1", "metaschema-2")},
	{name: "1: not Draft 6", edits: withOwnSchema("properties:", "required: yes\nproperties:")},
	{name: "1: against the metaschema", edits: withOwnSchema("version: '1.0'\n", "")},
	{name: "2: no $schema", edits: []edit{{bob, "$schema: /access/user-1.yml\n", ""}}},
	{name: "2: an unknown $schema", edits: []edit{{bob, "user-1", "usr-1"}}},
	{name: "2: an unknown $schema of a file that others name", edits: []edit{{web, "namespace-1", "namespace-2"}},
		differs: "it blames the files that name it too"},
	{name: "2: a misspelt field", edits: []edit{{web, "openshiftResources:", "openshiftResource:"}}},
	{name: "2: text for a boolean", edits: []edit{{web, "managedRoles: true", "managedRoles: 'true'"}}},
	{name: "2: a misspelt provider", edits: []edit{{web, "provider: resource,", "provider: resourcw,"}}},
	{name: "2: a pattern that looks ahead", edits: []edit{{"data/app/app.yml", "sopsUrl: https://", "sopsUrl: https://docs.google.com/"}}},
	{name: "2: a format", edits: []edit{{web, "description:", "grafanaUrl: not a URL\ndescription:"}}},
	{name: "3: a missing resource", edits: []edit{{web, "/web/config.yml", "/web/confg.yml"}}},
	{name: "4: a dangling $ref", edits: []edit{{web, "/clusters/alpha.yml", "/clusters/alfa.yml"}}},
	{name: "4: a $ref to another schema", edits: []edit{{web, "/app/environment.yml", "/app/product.yml"}}},
	{name: "4: a $ref that fails a $schemaRef", edits: []edit{{"data/vault.yml", "",
		"{$schema: /access/oidc-permission-1.yml, labels: {}, name: vault, description: vault, service: vault, vault_policies: [{$ref: /app/app.yml}]}"}}},
	{name: "5: a repeated name", edits: []edit{{bob, "org_username: bob", "org_username: ann"}}},
	{name: "6: a reference listed twice", edits: []edit{{web, "sharedResources: [", "sharedResources: [{$ref: /shared/common.yml}, "}}},
	{name: "6: an item twice", edits: []edit{{"data/app/app.yml", "sopsUrl:",
		"endPoints: [{name: a, description: a, url: a.example.com}, {name: a, description: b, url: b.example.com}]\nsopsUrl:"}}},
	{name: "6: a resource listed twice", edits: []edit{{web, "openshiftResources:\n", "openshiftResources:\n- {provider: resource, path: /web/config.yml}\n"}}},
	{name: "7: a resource of an unknown schema", edits: []edit{{"resources/rule.yml", "", "$schema: /openshift/prometheus-rule-9.yml\n"}}},
	{name: "7: a resource that fails its schema", edits: []edit{{"resources/rule.yml", "", "$schema: /openshift/prometheus-rule-1.yml\nspek: {}\n"}}},
	{name: "7: a resource whose $schema is in a text", edits: []edit{{"resources/rule.yml", "", "text: \"\n$schema: /openshift/prometheus-rule-1.yml\n\"\n"}}},
	{name: "7: a template", edits: []edit{{"resources/rule.yml", "", "$schema: /openshift/prometheus-rule-1.yml\nspek: {{ spec }}\n"}}},
	{name: "8: against its schema", edits: withOwnType("{name: Own_v1, colour: red, fields: [{name: a, type: string}]}")},
	{name: "8: no $schema", edits: []edit{{typesFile, "$schema: /app-interface/graphql-schemas-1.yml", ""}}},
	{name: "8: an unknown $schema", edits: []edit{{typesFile, "graphql-schemas-1", "graphql-schemas-2"}}},
	{name: "8: unique in a type that is no file's", edits: withOwnType("{name: Own_v1, fields: [{name: a, type: string, isUnique: true}]}")},
	{name: "8: unique and not a scalar", edits: withOwnType(
		"{name: Own_v1, datafile: /own-1.yml, fields: [{name: path, type: string, isRequired: true}, {name: schema, type: string, isRequired: true}, {name: a, type: Own_v1, isUnique: true}]}")},
}

func TestAgreesWithQontractValidatorOnTheRealSchemas(t *testing.T) {
	realSchemas(t)
	verdicts := recorded(t).Estate
	for _, s := range estateSlips {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			requireAgreement(t, s, verdicts, check(t, site(t, estate(t, s.edits...))))
		})
	}
}

func TestBundlesTheEstateAsQontractBundlerDoes(t *testing.T) {
	sum := sha256.Sum256(bundleOf(t, site(t, estate(t))))
	assert.Equal(t, recorded(t).EstateSHA, fmt.Sprintf("%x", sum))
}

func TestEachReasonIsRecordedOnBothSites(t *testing.T) {
	r := recorded(t)
	for _, verdicts := range []map[string]verdict{r.Zoo, r.Estate} {
		var reasons []string
		for _, v := range verdicts {
			for _, ofFile := range v.Errors {
				reasons = append(reasons, ofFile...)
			}
		}
		for reason := range codesOf {
			assert.Contains(t, reasons, reason)
		}
	}
}
