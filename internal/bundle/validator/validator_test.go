package validator_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle/schema"
	"qfleet/internal/bundle/source"
	"qfleet/internal/bundle/validator"
	"qfleet/internal/core/diagnostic"
)

// zooBundleFile is what qontract-bundler made of zoo.txtar.
const zooBundleFile = "testdata/zoo.bundle.json"

func TestSlips(t *testing.T) {
	verdicts := recorded(t).Zoo
	for _, s := range zooSlips {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			checkout := site(t, zoo(t, s.edits...))
			found := check(t, checkout)
			requireStarts(t, s.want, found)
			requireAgreement(t, s, verdicts, found)

			if len(checkout.Bundle().Diagnostics) == 0 {
				bundled := open(t, saved(t, bundleOf(t, checkout)), source.Options{})
				assert.ElementsMatch(t, withoutLines(found), withoutLines(check(t, bundled)), "in its bundle.json")
			}
		})
	}
}

func withoutLines(found []diagnostic.Diagnostic) (described []string) {
	for _, d := range found {
		d.Line = 0
		described = append(described, describe(d))
	}
	return described
}

func TestTheRealBundlersOutputIsValid(t *testing.T) {
	assert.Empty(t, check(t, open(t, zooBundleFile, source.Options{})))
}

func TestAFaultSaysWhereItIsAndWhatWasMeant(t *testing.T) {
	for _, tt := range []struct {
		edit        edit
		at, subject string
		meant       []string
	}{
		{edit{otters, "litres:", "liters:"}, "fixtures[1].liters", "liters", []string{"litres"}},
		{edit{otters, "type: wood", "type: wod"}, "fixtures[0].type", "wod", []string{"wood"}},
		{edit{otters, "litres: 5000, ", ""}, "fixtures[1]", "litres", nil},
		{edit{otters, "pen-1", "pens-1"}, "$schema", "/zoo/pens-1.yml", []string{"/zoo/pen-1.yml"}},
		{edit{otters, "/diets/fish.yml", "/keepers/day.yml"}, "diets[0].$ref", "/keepers/day.yml", nil},
	} {
		found := check(t, site(t, zoo(t, tt.edit)))
		require.Len(t, found, 1)
		assert.Equal(t, tt.at, found[0].At.String())
		assert.Equal(t, tt.subject, found[0].Subject)
		assert.Equal(t, tt.meant, found[0].Meant)
	}
}

func TestASchemaIsNeitherFetchedNorReadFromTheDisk(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, "{}")
	}))
	defer server.Close()

	for _, address := range []string{server.URL + "/any.json", "file://" + saved(t, []byte("{}"))} {
		dir := zoo(t,
			edit{"data/other.yml", "", "$schema: " + address},
			edit{"schemas/zoo/keeper-1.yml", "phone: {type: string}", "phone: {$ref: '" + address + "'}"},
			edit{pond, "/metaschema-1.json", address})
		requireStarts(t, []string{
			day + ":5 schema phone: cannot be checked",
			`data/other.yml:1 unknown-schema unknown $schema "` + address + `"; schemas are not fetched`,
			"schemas/zoo/keeper-1.yml:0 warning schema",
			pond + ":0 unknown-schema",
		}, check(t, site(t, dir)))
	}
	assert.Zero(t, requests.Load())
}

func TestASchemaThatRefersToItselfEnds(t *testing.T) {
	dir := zoo(t, edit{"schemas/zoo/keeper-1.yml", "phone: {type: string}", "phone: {oneOf: [{$ref: '#/properties/phone'}, {$ref: '#/properties/phone/oneOf/1'}]}"})
	requireStarts(t, []string{day + ":5 schema phone: cannot be checked: its schema refers to itself"}, check(t, site(t, dir)))
}

func TestAValueThatTwoBranchesListMustFitJustOne(t *testing.T) {
	shared := edit{"schemas/zoo/fixture-1.yml", "{enum: [poster]}", "{enum: [poster, sign]}"}
	assert.Empty(t, check(t, site(t, zoo(t, shared))))
	requireStarts(t, []string{otters + ":14 schema fixtures[0]: fits more than one of the forms"},
		check(t, site(t, zoo(t, shared, edit{otters, ", type: wood", ""}))))
}

func TestAMissingFieldNamesANearOneThatTheSchemaLetsPass(t *testing.T) {
	for notes, want := range map[string]string{
		"{required: [author]}":                                  `the field "author" is missing`,
		"{oneOf: [{required: [author]}, {required: [source]}]}": "one of these fields is needed: author, source",
	} {
		dir := zoo(t, edit{"schemas/zoo/pen-1.yml", "notes: {type: object}", "notes: " + notes}, edit{otters, "{10: ten, 9: nine}", "{authr: day}"})
		requireStarts(t, []string{otters + ":4 missing-field notes: " + want + `; is "authr" a slip for "author"?`}, check(t, site(t, dir)))
	}
}

func TestAMatchThatBacktracksWithoutEndIsAFault(t *testing.T) {
	dir := zoo(t,
		edit{"schemas/zoo/keeper-1.yml", "phone: {type: string}", `phone: {pattern: '^(?=1)(1|11|1\d)*(?<!x)$'}`},
		edit{day, `"1"`, strings.Repeat("1", 150) + "x"})
	found := check(t, site(t, dir))
	require.Len(t, found, 1)
	assert.Contains(t, found[0].Message, "takes too long to match")
}

func TestLongTextIsShortened(t *testing.T) {
	long := strings.Repeat("x", 100_000)
	found := check(t, site(t, zoo(t, edit{"data/keepers/night.json", `"grade": "junior"`, `"grade": "` + long + `", "` + long + `": 1`})))
	require.Len(t, found, 2)
	for _, d := range found {
		assert.Less(t, len(d.Message), 500)
	}
}

func TestAFloodOfFaultsIsCutShort(t *testing.T) {
	flood := strings.Repeat("- {provider: pond, litres: 100, depth: 1}\n", 5000)
	found := check(t, site(t, zoo(t, edit{otters, "fixtures:\n", "fixtures:\n" + flood})))
	require.Len(t, found, diagnostic.MostPerFile)
	assert.Contains(t, found[0].Message, `fixtures[0]: unknown field "depth"`)
}

func TestWithoutTheSitesTypesBranchesAreToldByTheirEnums(t *testing.T) {
	dir := zoo(t, edit{otters, "path: /signs/otters.yml", "path: /signs/otter.yml"}, edit{otters, "/diets/fish.yml", "/keepers/day.yml"})
	require.NoError(t, os.Remove(filepath.Join(dir, typesFile)))
	checkout := site(t, dir)
	require.Equal(t, schema.Builtin().JSON(), checkout.Bundle().Schema.JSON())

	requireStarts(t, []string{otters + ":11 wrong-ref", otters + ":14 missing-resource"}, check(t, checkout))
	bundled := open(t, saved(t, bundleOf(t, checkout)), source.Options{})
	assert.ElementsMatch(t, withoutLines(check(t, checkout)), withoutLines(check(t, bundled)))
}

func TestTheGraphQLFileIsFoundBesideTheSchemas(t *testing.T) {
	dir := zoo(t)
	for _, schemas := range []string{dir, dir + "/schemas", dir + "/schemas/"} {
		assert.NotNil(t, open(t, dir, source.Options{Schemas: schemas}).Bundle().Schema.Type("Pen_v1"), schemas)
	}
	other := saved(t, []byte(`[{"name": "Query", "fields": [{"name": "a", "type": "string"}]}]`))
	assert.Nil(t, open(t, dir, source.Options{Schemas: dir, Schema: other}).Bundle().Schema.Type("Pen_v1"))
}

func TestSchemasMayBeSavedInAnyWay(t *testing.T) {
	dir := zoo(t, edit{"schemas/.hidden.yml", "", "{"}, edit{"schemas/README.md", "", "{"}, edit{"schemas/blank.yml", "", "# Nothing.\n"})
	for _, name := range []string{pond, "schemas/common-1.json", typesFile} {
		text, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		apply(t, dir, []edit{{file: name, new: "\ufeff" + strings.ReplaceAll(string(text), "\n", "\r\n")}})
	}
	assert.Equal(t, string(site(t, zoo(t)).JSONSchemas()), string(site(t, dir).JSONSchemas()))

	require.NoError(t, os.Rename(filepath.Join(dir, pond), filepath.Join(dir, "schemas/zoo/the pönd.yml")))
	apply(t, dir, []edit{{"schemas/zoo/fixture-1.yml", "pond-1", "the pönd"}, {otters, "5000", "5"}})
	requireStarts(t, []string{otters + ":15 schema fixtures[1].litres: must be at least 100"}, check(t, site(t, dir)))
}

func TestADirectoryWithoutSchemasIsRefused(t *testing.T) {
	_, err := validator.ReadDir(t.TempDir(), false)
	assert.ErrorContains(t, err, "has no .yml, .yaml or .json file")
	_, err = validator.ReadDir(zooBundleFile, false)
	assert.ErrorContains(t, err, "not a directory")
}

func TestALinkOutOfConfinedSchemasIsNotFollowed(t *testing.T) {
	dir := zoo(t)
	outside := saved(t, []byte(`{"$schema": "http://json-schema.org/draft-06/schema"}`))
	require.NoError(t, os.Symlink(outside, filepath.Join(dir, "schemas/linked.json")))
	assert.Empty(t, check(t, site(t, dir)))
	requireStarts(t, []string{"schemas/linked.json:1 unreadable"}, check(t, open(t, dir, source.Options{Schemas: dir, Confined: true})))
}

// BenchmarkNamespaces checks 10,000 namespaces, of eight resources each, against the real schemas.
func BenchmarkNamespaces(b *testing.B) {
	dir := estate(b)
	text, err := os.ReadFile(filepath.Join(dir, web))
	require.NoError(b, err)
	benchmark(b, dir, string(text), "name: web")
}

// BenchmarkPens is the same on the tests' own schemas.
func BenchmarkPens(b *testing.B) {
	dir := zoo(b, edit{otters, "- {name: crab, kilos: 1.5e+20}\n", ""})
	text, err := os.ReadFile(filepath.Join(dir, otters))
	require.NoError(b, err)
	benchmark(b, dir, string(text), "name: otters")
}

func benchmark(b *testing.B, dir, datafile, nameLine string) {
	for i := range 10_000 {
		letters := strings.Map(func(digit rune) rune { return digit - '0' + 'a' }, fmt.Sprint(i))
		apply(b, dir, []edit{{file: "data/many/" + letters + ".yml", new: strings.Replace(datafile, nameLine, nameLine+"-"+letters, 1)}})
	}
	snapshot := site(b, dir)
	for b.Loop() {
		require.False(b, slices.ContainsFunc(check(b, snapshot), diagnostic.Diagnostic.IsError))
	}
}
