package builtin

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/check"
	"qfleet/internal/bundle/schema"
	"qfleet/internal/core/diagnostic"
)

// estate has the texts of files by their names.
type estate map[string]string

func validEstate(t testing.TB) estate {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/estate.txtar")
	require.NoError(t, err)
	e := estate{}
	for _, f := range archive.Files {
		e[f.Name] = string(f.Data)
	}
	return e
}

// edited replaces the first occurrence of a text in a datafile.
func (e estate) edited(t testing.TB, file, old, replacement string) estate {
	t.Helper()
	require.Contains(t, e["data/"+file], old)
	return e.with("data/"+file, strings.Replace(e["data/"+file], old, replacement, 1))
}

func (e estate) with(name, text string) estate {
	e = maps.Clone(e)
	e[name] = text
	return e
}

func (e estate) bundle(t testing.TB, s *schema.Schema) *bundle.Bundle {
	t.Helper()
	var entries []*bundle.Entry
	for _, name := range slices.Sorted(maps.Keys(e)) {
		entries = append(entries, bundle.NewEntry(name, []byte(e[name])))
	}
	b, err := bundle.Assemble("estate", s, entries)
	require.NoError(t, err)
	return b
}

func (e estate) check(t testing.TB) []diagnostic.Diagnostic {
	return check.NewEngine(New(schema.Builtin())).Check(e.bundle(t, schema.Builtin()))
}

func summary(found []diagnostic.Diagnostic) (lines []string) {
	for _, d := range found {
		lines = append(lines, fmt.Sprintf("%s %s:%d", d.Code, d.File, d.Line))
	}
	return lines
}

func TestWhatOthersRelyOnIsSet(t *testing.T) {
	type parts struct {
		Code        diagnostic.Code
		At, Subject string
		Meant       []string
	}
	valid := validEstate(t)
	for _, test := range []struct {
		old, replacement string
		want             parts
	}{
		{"variables:", "variable:", parts{diagnostic.UnknownField, "openshiftResources[1].variable", "variable", []string{"variables"}}},
		{"reader\n", "reader\nvalidate_json: true\n", parts{diagnostic.UnknownField, "validate_json", "validate_json", []string{"openshiftResources"}}},
		{"  version: 2\n", "", parts{diagnostic.MissingField, "openshiftResources[2]", "version", nil}},
		{"namespace-1", "namespaces-1", parts{diagnostic.UnknownSchema, "$schema", "/openshift/namespaces-1.yml", []string{"/openshift/namespace-1.yml"}}},
		{"/quota.yml", "/limits.yml", parts{diagnostic.WrongRef, "quota.$ref", "/limits.yml", nil}},
		{"/shared.yml", "/share.yml", parts{diagnostic.DanglingRef, "sharedResources[0].$ref", "/share.yml", []string{"/shared.yml"}}},
		{"/route.yml", "/gone/x.yml", parts{diagnostic.MissingResource, "openshiftResources[3].path", "/gone/x.yml", nil}},
		{"  version: 2\n", "  version: 2\n  version: 3\n", parts{diagnostic.DuplicateKey, "openshiftResources[2].version", "version", nil}},
	} {
		found := valid.edited(t, "shop/web.yml", test.old, test.replacement).check(t)
		require.Len(t, found, 1, test.replacement)
		assert.Equal(t, test.want, parts{found[0].Code, found[0].At.String(), found[0].Subject, found[0].Meant})
	}
}

func TestANameMayBeInOneFileOnly(t *testing.T) {
	valid := validEstate(t)
	for file, line := range map[string]int{
		"cluster.yml": 2, "shop/db.yml": 2, "user.yml": 2, "user2.json": 3, "role.yml": 2, "shared.yml": 2, "saas.yml": 2, "env.yml": 2, "app.yml": 2, "account.yml": 2,
	} {
		found := valid.with("data/z/"+file, valid["data/"+file]).check(t)
		require.Equal(t, []string{fmt.Sprintf("duplicate-name data/%s:%d", file, line), fmt.Sprintf("duplicate-name data/z/%s:%d", file, line)}, summary(found))
		assert.Contains(t, found[0].Message, "in data/z/"+file)
		assert.Contains(t, found[1].Message, "in data/"+file)
	}

	deleted := valid.with("data/old.yml", valid["data/shop/db.yml"]).edited(t, "old.yml", "delete: false", "delete: true")
	assert.Len(t, deleted.check(t), 2, "a file that deletes a namespace contradicts one that wants it")

	west := valid.with("data/west.yml", valid["data/cluster.yml"]).edited(t, "west.yml", "name: east", "name: west")
	west = west.with("data/west/db.yml", valid["data/shop/db.yml"]).edited(t, "west/db.yml", "/cluster.yml", "/west.yml")
	assert.Empty(t, west.check(t), "each cluster may have a namespace of one name")
}

func TestWhatASitesSchemaHasIsNoAlarm(t *testing.T) {
	confs := schema.Builtin().JSON()
	for old, replacement := range map[string]string{
		`{"name":"quota",`:            `{"name":"quotas","type":"json"},{"name":"quota",`,
		`"fieldMap":{"prometh`:        `"fieldMap":{"resources":"NamespaceOpenshiftResourceRoute_v1","prometh`,
		`"confs":[`:                   `"confs":[{"name":"Rule_v1","datafile":"/access/rule-1.yml","fields":[{"name":"schema","type":"string","isRequired":true},{"name":"path","type":"string","isRequired":true}]},`,
		`/openshift/limitrange-1.yml`: `/openshift/limitrange-2.yml`,
	} {
		require.Contains(t, confs, old)
		confs = strings.Replace(confs, old, replacement, 1)
	}
	site, err := schema.Parse(confs)
	require.NoError(t, err)

	e := validEstate(t).with("data/rule.yml", "$schema: /access/rule-1.yml")
	e = e.edited(t, "shop/web.yml", "quota:", "quotas:").edited(t, "shared.yml", "provider: resource", "provider: resources")
	e = e.edited(t, "limits.yml", "limitrange-1", "limitrange-2")
	assert.Len(t, e.check(t), 4)
	assert.Empty(t, check.NewEngine(New(site)).Check(e.bundle(t, site)))
}

func TestReferencesAreAllThatIsCheckedOfABundleThatAValidatorHasSeen(t *testing.T) {
	e := validEstate(t).edited(t, "user.yml", "/role.yml", "/gone.yml").edited(t, "shop/web.yml", "/quota.yml", "/limits.yml")
	e = e.edited(t, "app.yml", "/policy.yml", "/gone.yml").edited(t, "env.yml", "REPLICAS: 3", "A: {$ref: /gone.yml}")
	e = e.edited(t, "shop/web.yml", "managedRoles: true", "managedRole: 3").edited(t, "shop/web.yml", "/map.yml", "/gone.yml")
	e = e.edited(t, "shop/db.yml", "managedExternalResources: true\n", "").edited(t, "user2.json", "dev2", "dev1")
	e = e.edited(t, "bot.yml", "bot-1", "bots-1").edited(t, "cluster.yml", "openshift-routes", "mine")
	found := check.NewEngine(References(schema.Builtin())).Check(e.bundle(t, schema.Builtin()))
	assert.Equal(t, []string{"wrong-ref data/shop/web.yml:8", "dangling-ref data/user.yml:5"}, summary(found))
}

// namesOnly stands for the rules of JSON Schemas that know one unique name.
type namesOnly struct{ check.Rules }

func (namesOnly) Datafile(f *bundle.File, _ check.Others) (r check.Report) {
	if name := f.Value().Get("org_username"); name != nil {
		r.Names = []check.Name{{At: diagnostic.Path{{Key: "org_username"}}, Group: "login", Value: name.Text}}
	}
	return r
}

func TestBesideJSONSchemasOnlyNamesAndUndeclaredNearMissesAreAdded(t *testing.T) {
	e := validEstate(t).edited(t, "user2.json", "dev2", "dev1").edited(t, "shop/db.yml", "name: db", "name: web\nquotas: 1\nlimitRange: 1\nclusterAdmin: 7x")
	documents := []byte(`{"/openshift/namespace-1.yml":{"properties":{"quotas":{}}}}`)
	found := check.NewEngine(Beside(namesOnly{New(schema.Builtin())}, schema.Builtin(), documents)).Check(e.bundle(t, schema.Builtin()))
	assert.Equal(t, []string{
		"duplicate-name data/shop/db.yml:2", "unknown-field data/shop/db.yml:4",
		"duplicate-name data/shop/web.yml:2", "duplicate-name data/user.yml:2", "duplicate-name data/user2.json:3",
	}, summary(found))
}

func TestMessagesAndTheirNumberAreBounded(t *testing.T) {
	valid, huge := validEstate(t), strings.Repeat("x", 2<<20)
	for _, edit := range [][2]string{
		{"/env.yml", "/" + huge},
		{"/map.yml", "/" + huge},
		{"provider: route", "provider: " + huge},
		{"app: {$ref: /app.yml}", "app: /" + huge},
		{`qontract.recycle: "true"`, "? " + huge + " : 1"},
		{"team: shop", "? " + huge + " : a, ? " + huge + " : b"},
		{"[ConfigMap]", "[" + strings.Repeat("1,", 50_000) + "]"},
		{"- $ref: /shared.yml\n", strings.Repeat("- $ref: /gone.yml\n", 5000)},
	} {
		found := valid.edited(t, "shop/web.yml", edit[0], edit[1]).check(t)
		require.NotEmpty(t, found, edit[0])
		assert.LessOrEqual(t, len(found), diagnostic.MostPerFile, edit[0])
		for _, d := range found {
			assert.Less(t, len(d.Message), 1000, edit[0])
		}
	}
}

func TestTheTablesNameWhatTheSchemaHas(t *testing.T) {
	builtin := schema.Builtin()
	hasField := func(name, key string) {
		require.NotNil(t, builtin.Type(name), name)
		assert.NotNil(t, builtin.Type(name).Field(key), "%s.%s", name, key)
	}
	for place := range textRules {
		name, key, _ := strings.Cut(place, ".")
		hasField(name, key)
	}
	for name, keys := range neededOfFiles {
		assert.ElementsMatch(t, keys, newModel(builtin).shapes[name].needed, name)
	}
	for name, rules := range companions {
		for _, rule := range rules {
			for _, key := range append([]string{rule.key}, rule.oneOf...) {
				hasField(name, key)
			}
		}
	}
	for _, name := range slices.Concat(wholeTypes, closedFamilies, onlyReferred, oftenInPlace, slices.Collect(maps.Keys(undeclaredFiles))) {
		assert.NotNil(t, builtin.Type(name), name)
	}
}
