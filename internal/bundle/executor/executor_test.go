package executor

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/schema"
)

// bundleOf makes a bundle of the built-in schema. In data, the upper-case words stand for a $schema.
func bundleOf(t testing.TB, data string) *bundle.Bundle {
	t.Helper()
	data = strings.NewReplacer(
		"NAMESPACE", `"$schema":"/openshift/namespace-1.yml"`, "CLUSTER", `"$schema":"/openshift/cluster-1.yml"`,
	).Replace(data)
	resources := `{"/r.yml":{"path":"/r.yml","sha256sum":"0","content":"` + strings.Repeat(`key: value\n`, 30) + `"}}`
	b, err := bundle.Parse("test", []byte(`{"data":{`+data+`},"resources":`+resources+`,"graphql":`+schema.Builtin().JSON()+`}`))
	require.NoError(t, err)
	return b
}

func execute(t testing.TB, b *bundle.Bundle, request Request, o Options) *Response {
	t.Helper()
	response, err := Execute(t.Context(), b, request, o)
	require.NoError(t, err)
	return response
}

func messages(r *Response) string {
	var lines []string
	for _, err := range r.Errors {
		lines = append(lines, err.Message)
	}
	return strings.Join(lines, "\n")
}

func TestErrorsNameTheFileAndFieldAtFault(t *testing.T) {
	for _, test := range []struct{ members, selection, want string }{
		{`"cluster":{"$ref":"/c.yml"}`, "cluster { auth { service } }", "/c.yml: auth is required but missing"},
		{`"cluster":{"$ref":"/nope.yml"}`, "c: cluster { name }", "/ns.yml: cluster: $ref /nope.yml does not exist"},
		{`"cluster":{"$ref":7}`, "cluster { name }", "/ns.yml: cluster: $ref is a number, not a path"},
		{`"cluster":{"$ref":"/c.yml$x"}`, "cluster { name }", "/ns.yml: cluster: $ref /c.yml$x must not contain $ or #"},
		{`"cluster":"/c.yml"`, "cluster { name }", "/ns.yml: cluster is text, not an object"},
		{`"cluster":[{"$ref":"/c.yml"}]`, "cluster { name }", "/ns.yml: cluster is a list, not an object"},
		{`"sharedResources":[{"$ref":"/c.yml"},{"$ref":"/x"}]`, "sharedResources { path }", "/ns.yml: sharedResources[1]: $ref /x does not exist"},
		{`"openshiftResources":[{"provider":"route"},{"provider":"helm"}]`, "openshiftResources { provider }",
			`/ns.yml: openshiftResources[1].provider: "helm" is not a known kind of NamespaceOpenshiftResource_v1`},
		{`"openshiftResources":[{}]`, "openshiftResources { provider }", "/ns.yml: openshiftResources[0].provider is required but missing"},
		{`"openshiftResources":["route"]`, "openshiftResources { provider }", "/ns.yml: openshiftResources[0] is not an object"},
		{`"managedResourceTypes":"Secret"`, "managedResourceTypes", "/ns.yml: managedResourceTypes is text, not a list"},
		{`"managedResourceTypes":["a",{}]`, "managedResourceTypes", "/ns.yml: managedResourceTypes[1] is an object that does not fit the type String"},
		{`"delete":"s3cret"`, "delete", "/ns.yml: delete is text that does not fit the type Boolean"},
		{`"delete":null`, "delete", "/ns.yml: delete is null; give it a value or leave it out"},
		{`"labels":[1,null]`, "labels", "/ns.yml: labels[1] is null; give it a value or leave it out"},
	} {
		b := bundleOf(t, `"/c.yml":{CLUSTER}, "/ns.yml":{NAMESPACE,`+test.members+`}`)
		assert.Equal(t, test.want, messages(execute(t, b, Request{Query: "{ namespaces_v1 { " + test.selection + " } }"}, Options{})))
	}
}

func TestStrict(t *testing.T) {
	b := bundleOf(t, `"/ns.yml":{NAMESPACE, "name":"web", "quota":{"$ref":"/q"}, "labels":[{"$ref":"/l"}],
		"openshiftResources":[{"provider":"route","path":"/missing.yml"}]}`)
	for query, want := range map[string]string{
		`{ namespaces_v1 { quota { name } } }`:                      "/ns.yml: quota: $ref /q does not exist",
		`{ namespaces_v1 { labels } }`:                              "/ns.yml: labels[0]: $ref /l does not exist",
		`{ namespaces_v1(filter: {quota: {filter: {}}}) { name } }`: "/ns.yml: quota: $ref /q does not exist",
		`{ namespaces_v1 { limitRanges { name } openshiftResources { ... on NamespaceOpenshiftResourceRoute_v1 { path { path } } } } }`: "",
	} {
		lenient, strict := execute(t, b, Request{Query: query}, Options{}), execute(t, b, Request{Query: query}, Options{Strict: true})
		assert.Empty(t, lenient.Errors, query)
		assert.Equal(t, want, messages(strict), query)
		if want == "" {
			assert.Equal(t, lenient, strict)
		}
	}
}

func TestCoercion(t *testing.T) {
	// An empty result is an error.
	for stored, want := range map[string]struct{ asInt, asFloat, asBoolean, asString string }{
		`true`:        {"1", "1", "true", `"true"`},
		`-0.0`:        {"0", "0", "false", `"0"`},
		`2.50`:        {"", "2.5", "true", `"2.5"`},
		`1e21`:        {"", "1e+21", "true", `"1e+21"`},
		`1e999`:       {},
		`-2147483648`: {"-2147483648", "-2147483648", "true", `"-2147483648"`},
		`" 1e3\n"`:    {"1000", "1000", "", `" 1e3\n"`},
		`"0x1F"`:      {"31", "31", "", `"0x1F"`},
		`"010"`:       {"10", "10", "", `"010"`},
		`" "`:         {"0", "0", "", `" "`},
		`""`:          {"", "", "", `""`},
		`"1_0"`:       {"", "", "", `"1_0"`},
		`[1]`:         {},
	} {
		v, err := bundle.Decode([]byte(stored))
		require.NoError(t, err)
		for name, want := range map[string]string{"Int": want.asInt, "Float": want.asFloat, "Boolean": want.asBoolean, "String": want.asString} {
			var r run
			assert.Equal(t, want != "", r.scalar(name, v), "%s as %s", stored, name)
			assert.Equal(t, want, string(r.out), "%s as %s", stored, name)
		}
	}
}

const threeNamespaces = `
	"/c":{CLUSTER, "name":"c", "spec":{"product":"osd", "storage":100.0}},
	"/1":{NAMESPACE, "name":"a", "cluster":{"$ref":"/c"}, "managedResourceTypes":[]},
	"/2":{NAMESPACE, "name":"b", "cluster":{"$ref":"/c"}, "networkPoliciesAllow":[{"$ref":"/1"}]},
	"/3":{NAMESPACE, "name":"c", "quota":null}`

func TestFilters(t *testing.T) {
	b := bundleOf(t, threeNamespaces)
	for filter, want := range map[string]string{
		`{path: {in: ["/3", "/c", "/1", "/3", 1, null, $unset]}}`: "a c",
		`{name: {ne: "a"}, path: {in: $paths}}`:                   "b",
		`{path: "/2"}`:                                            "b",
		`{path: {in: []}}`:                                        "",
		`{path: {ne: "/2"}}`:                                      "a c",
		`{name: {in: "ac"}}`:                                      "a c",
		`{name: {in: null}}`:                                      "",
		`{name: b}`:                                               "b",
		`{delete: $unset}`:                                        "",
		`{delete: {ne: $unset}}`:                                  "a b c",
		`{quota: {in: [null]}}`:                                   "c",
		`{managedResourceTypes: []}`:                              "a",
		`[]`:                                                      "a b c",
		`{cluster: {filter: {spec: {filter: {storage: 1e2}}}}}`: "a b",
		`{networkPoliciesAllow: {filter: {name: null}}}`:        "b",
		`{limitRanges: {filter: {colour: 1}}}`:                  "",
		`{cluster: {filter: {colour: 1}}}`:                      `filter: Cluster_v1 has no field "colour"`,
		`{path: "/nope", colour: 1}`:                            `filter: Namespace_v1 has no field "colour"`,
		`[1]`:                                                   `filter: Namespace_v1 has no field "0"`,
		`{name: {in: 1}}`:                                       `filter: name: "in" takes a list`,
		`{name: {filter: {}}}`:                                  "filter: a scalar has no fields to filter on",
		`{cluster: {filter: null}}`:                             "filter: a nested filter is null",
		`{quota: {filter: {}}, path: "/1"}`:                     "/3: quota is null; give it a value or leave it out",
	} {
		response := execute(t, b, Request{
			Query: `query($unset: String, $paths: [String!]) { n: namespaces_v1(filter: ` + filter + `) { name }
				bots_v1(filter: {name: $unset, path: $paths}) { name } }`,
			Variables: json.RawMessage(`{"paths": "/2"}`),
		}, Options{})
		var data struct{ N []struct{ Name string } }
		require.NoError(t, json.Unmarshal(response.Data, &data), "%s: %v", filter, response.Errors)
		var names []string
		for _, n := range data.N {
			names = append(names, n.Name)
		}
		assert.Equal(t, want, strings.Join(names, " ")+messages(response), filter)
	}
}

func TestPathsAreLookedUp(t *testing.T) {
	for _, arguments := range []string{`path: "/2"`, `filter: {path: "/2"}`, `filter: {name: "b", path: {in: ["/2"]}}`} {
		b := bundleOf(t, threeNamespaces)
		b.Datafiles.Get("/1").Raw = nil // decoding it would panic
		response := execute(t, b, Request{Query: "{ namespaces_v1(" + arguments + ") { name } }"}, Options{})
		assert.JSONEq(t, `{"namespaces_v1":[{"name":"b"}]}`, string(response.Data))
	}
}

func TestRefusals(t *testing.T) {
	const byName = `query($n: String!, $l: [Int!]) { clusters_v1(name: $n, filter: {name: $l}) { name } }`
	deep := "{ namespaces_v1 " + strings.Repeat("{ networkPoliciesAllow ", maxDepth) + "{ name }" + strings.Repeat("}", maxDepth+1)
	b := bundleOf(t, threeNamespaces)
	for _, test := range []struct{ query, operation, variables, code string }{
		{"", "", "", codeRequest},
		{"# nothing", "", "", codeSyntax},
		{byName, "", `[]`, codeRequest},
		{byName, "", `{"n": null}`, codeVariable},
		{byName, "", `{"n": 1}`, codeVariable},
		{byName, "", `{"n": "c", "l": [1, 1.5]}`, codeVariable},
		{byName, "Other", `{"n": "c"}`, codeOperation},
		{"query A { __typename } query B { __typename }", "", "", codeOperation},
		{"{ clusters_v1 { ...F } } fragment F on Cluster_v1 { colour }", "", "", codeValidation},
		{"{ ... @defer { __typename } }", "", "", codeValidation},
		{"{ clusters_v1 { name { a b } } }", "", "", codeValidation},
		{"{ clusters_v1(name: {}) { name } }", "", "", codeValidation},
		{"{ clusters_v1(name: {a: 1, b: 2}) { name } }", "", "", codeValidation},
		{"query($n: ID) { clusters_v1(name: $n) { name } }", "", "", codeValidation},
		{"query($n: String, $n: String) { clusters_v1(name: $n) { name } }", "", "", codeValidation},
		{deep, "", "", codeValidation},
	} {
		response := execute(t, b, Request{test.query, test.operation, json.RawMessage(test.variables)}, Options{})
		assert.Equal(t, 400, response.Status(), test)
		require.Len(t, response.Errors, 1, test)
		assert.Equal(t, test.code, response.Errors[0].Extensions["code"], test)
	}
}

func TestBody(t *testing.T) {
	b := bundleOf(t, threeNamespaces)
	const internal = `"extensions":{"code":"INTERNAL_SERVER_ERROR"}}]`
	for query, want := range map[string]string{
		`query($on: Boolean = true) { z: __typename, a: clusters_v1 { name @skip(if: $on) } }`: `{"data":{"z":"Query","a":[]},"extensions":{"schemas":[]}}`,
		`{ resources_v1(path: "<") { path } }`: `{"errors":[{"message":"resource < does not exist","path":["resources_v1",0],"locations":[{"line":1,"column":3}],` +
			internal + `,"data":null,"extensions":{"schemas":[]}}`,
		`mutation { a }`: `{"errors":[{"message":"a bundle is read-only: there is no mutation","locations":[{"line":1,"column":1}],` +
			internal + `,"data":null,"extensions":{"schemas":[]}}`,
		``: `{"errors":[{"message":"the query is empty","extensions":{"code":"BAD_REQUEST"}}],"extensions":{"schemas":[]}}`,
	} {
		body, err := execute(t, b, Request{Query: query}, Options{}).MarshalJSON()
		require.NoError(t, err)
		assert.Equal(t, want, string(body))
	}
}

func TestIntrospection(t *testing.T) {
	response := execute(t, bundleOf(t, ""), Request{Query: `{
		__schema { queryType { name } mutationType { name } directives { name } }
		id: __type(name: "ID") { name }
		__type(name: "ClusterAuth_v1") {
			__typename kind enumValues { name } possibleTypes { name }
			fields { name isDeprecated args { name } type { kind name ofType { kind name } } }
		} }`}, Options{})
	assert.JSONEq(t, `{
		"__schema": {"queryType": {"name": "Query"}, "mutationType": null,
			"directives": [{"name": "include"}, {"name": "skip"}, {"name": "deprecated"}, {"name": "specifiedBy"}, {"name": "oneOf"}]},
		"id": null,
		"__type": {"__typename": "__Type", "kind": "INTERFACE", "enumValues": null,
			"possibleTypes": [{"name": "ClusterAuthGithubOrg_v1"}, {"name": "ClusterAuthGithubOrgTeam_v1"}, {"name": "ClusterAuthOIDC_v1"}, {"name": "ClusterAuthRHIDP_v1"}],
			"fields": [{"name": "service", "isDeprecated": false, "args": [],
				"type": {"kind": "NON_NULL", "name": null, "ofType": {"kind": "SCALAR", "name": "String"}}}]}}`, string(response.Data))
}

// explosion asks for 2^30 objects of threeNamespaces.
var explosion = "{ clusters_v1 " + strings.Repeat("{ namespaces { cluster ", 30) + "{ name }" + strings.Repeat("} }", 30) + " }"

func TestAnswerIsBounded(t *testing.T) {
	response := execute(t, bundleOf(t, threeNamespaces), Request{Query: explosion}, Options{MaxResponse: 1 << 20})
	assert.Equal(t, "null", string(response.Data))
	assert.Equal(t, "the answer is too large (1 MiB); narrow the query", messages(response))
}

// cancelledLater is a context that ends once it has been asked a few times.
type cancelledLater struct {
	context.Context
	asked int
}

func (c *cancelledLater) Err() error {
	if c.asked++; c.asked > 3 {
		return context.Canceled
	}
	return nil
}

func TestCancellationStopsARun(t *testing.T) {
	b := bundleOf(t, `"/1":{NAMESPACE, "networkPoliciesAllow":[{"$ref":"/1"}, {"$ref":"/1"}]},`+strings.ReplaceAll(threeNamespaces, `"/1":`, `"/4":`))
	filter := strings.Repeat("{networkPoliciesAllow: {filter: ", 60) + "{}" + strings.Repeat("}}", 60)
	for _, query := range []string{explosion, "{ namespaces_v1(filter: " + filter + ") { path } }"} {
		_, err := Execute(&cancelledLater{Context: t.Context()}, b, Request{Query: query}, Options{})
		assert.ErrorIs(t, err, context.Canceled)
	}
}

const fleetQuery = `query($path: String) { namespaces_v1(path: $path) {
	name path labels delete cluster { name serverUrl automationToken { path field version } }
	openshiftResources { __typename provider
		... on NamespaceOpenshiftResourceResourceTemplate_v1 { resource: path { path content schema } type variables } } } }`

func fleet(t testing.TB, namespaces int) *bundle.Bundle {
	files := []string{`"/c":{CLUSTER, "name":"c", "serverUrl":"https://c", "automationToken":{"path":"p", "field":"f"}}`}
	resources := strings.Repeat(`,{"path":"/r.yml","provider":"resource-template","variables":{"replicas":3,"zone":"b"}}`, 10)[1:]
	for i := range namespaces {
		files = append(files, fmt.Sprintf(`"/%d":{NAMESPACE,"cluster":{"$ref":"/c"},"labels":{},"name":"n%d","openshiftResources":[%s]}`, i, i, resources))
	}
	return bundleOf(t, strings.Join(files, ","))
}

func TestConcurrentQueriesAgree(t *testing.T) {
	want := execute(t, fleet(t, 50), Request{Query: fleetQuery}, Options{})
	require.Empty(t, want.Errors)
	b := fleet(t, 50)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			got, err := Execute(t.Context(), b, Request{Query: fleetQuery}, Options{})
			assert.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
	group.Wait()
}

func BenchmarkExecute(b *testing.B) {
	large := fleet(b, 10_000)
	for name, variables := range map[string]string{"all": `{}`, "one": `{"path":"/5000"}`} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.SetBytes(int64(len(execute(b, large, Request{Query: fleetQuery, Variables: []byte(variables)}, Options{}).Data)))
			}
		})
	}
}

func TestAPanicIsAnError(t *testing.T) {
	withoutSchema := &bundle.Bundle{}
	_, err := Execute(t.Context(), withoutSchema, Request{Query: "{ clusters_v1 { name } }"}, Options{})
	require.ErrorContains(t, err, "qfleet has a bug: panic")
}
