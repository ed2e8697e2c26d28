package compile_test

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/integrations/all"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/lastgood"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/spec"
	"qfleet/internal/testing/bundleserver"
	"qfleet/internal/testing/testsite"
)

// teams is a site of two teams, and the compiler that follows it.
type teams struct {
	*testsite.Site
	t        *testing.T
	server   *bundleserver.Server
	source   *source.Source
	list     []compile.Integration
	compiler *compile.Compiler
	last     *compile.Result
	commits  uint64
}

const (
	webFile  = "data/namespaces/east/web.yml"
	bindings = "openshift-rolebindings"
)

var pay = spec.NamespaceTarget("east", "pay")

// newTeams takes "checkout", "bundle" or "server".
func newTeams(t *testing.T, kind string) *teams {
	s := &teams{Site: newSite(t), t: t, server: bundleserver.New(), last: &compile.Result{}}
	s.Write("data/quota.yml", "$schema: /openshift/quota-1.yml", "name: small", "quotas: [{name: small, resources: {pods: 3}}]")
	s.Write("resources/a.yml", testsite.ConfigMap("a", 1))
	s.Namespace("east", "web", "managedRoles: true", "quota: {$ref: /quota.yml}", "managedResourceTypes: [ConfigMap]", "openshiftResources: [{provider: resource, path: /a.yml}]")
	s.Namespace("east", "pay", "managedRoles: true", "networkPoliciesAllow: [{$ref: /namespaces/east/web.yml}]")
	for _, team := range []string{"web", "pay"} {
		s.Write("data/roles/"+team+".yml", "$schema: /access/role-1.yml", "name: "+team+"-dev", "access: [{namespace: {$ref: /namespaces/east/"+team+".yml}, role: edit}]")
		s.user(team+"1", "/roles/"+team+".yml")
		s.user(team+"2", "/roles/"+team+".yml")
	}
	s.Commit()
	listener := httptest.NewServer(s.server)
	t.Cleanup(listener.Close)
	var err error
	s.source, err = source.Open(map[string]string{"checkout": s.Checkout, "bundle": s.Bundle, "server": listener.URL}[kind], source.Options{})
	require.NoError(t, err)
	s.list, err = all.List().Select(nil, nil)
	require.NoError(t, err)
	s.compiler = compile.NewCompiler(s.list, nil)
	return s
}

func (s *teams) user(name, role string) {
	s.Write("data/users/"+name+".yml", "$schema: /access/user-1.yml", "org_username: "+name, "github_username: "+name, "roles: [{$ref: "+role+"}]")
}

func (s *teams) move(from, to string) {
	require.NoError(s.t, os.Rename(filepath.Join(s.Checkout, from), filepath.Join(s.Checkout, to)))
}

func (s *teams) snapshot() *source.Snapshot {
	s.commits++
	if s.source.String() != s.Checkout {
		_, err := s.server.Load(s.CommitAt(fmt.Sprint(s.commits), time.Now()))
		require.NoError(s.t, err)
	}
	snapshot, err := s.source.Latest(s.t.Context())
	require.NoError(s.t, err)
	return snapshot
}

// commit returns the steps whose fragments it changes, as "TARGET STEP".
func (s *teams) commit() (changed []string) {
	result, err := s.compiler.Compile(s.t.Context(), s.snapshot(), s.last.Specs)
	require.NoError(s.t, err)
	return s.take(result)
}

func (s *teams) take(result *compile.Result) (changed []string) {
	for target, wanted := range result.Specs {
		old := s.last.Specs[target]
		if wanted == old {
			continue
		}
		_, err := wanted.Seal(old, spec.Origin{Number: s.commits})
		require.NoError(s.t, err)
		for _, part := range wanted.Parts {
			if was := old.Part(part.Step()); was == nil || !reflect.DeepEqual(was.Pieces, part.Pieces) {
				changed = append(changed, target.String()+" "+part.Step())
			}
		}
	}
	for target, old := range s.last.Specs {
		for _, part := range old.Parts {
			if result.Specs[target].Part(part.Step()) == nil {
				changed = append(changed, target.String()+" "+part.Step())
			}
		}
	}
	s.last = result
	slices.Sort(changed)
	return changed
}

// restart goes on from the stored form of the last good files.
func (s *teams) restart() {
	archive, contents, err := s.last.Files.Pack(nil)
	require.NoError(s.t, err)
	archive, err = lastgood.Unpack(archive.Sum, func(sum string) ([]byte, error) { return contents[sum], nil })
	require.NoError(s.t, err)
	s.compiler = compile.NewCompiler(s.list, archive.Files())
}

// acceptUnchecked does as the first release did.
func (s *teams) acceptUnchecked() {
	result, err := compile.Unchecked(s.t.Context(), s.snapshot(), s.list)
	require.NoError(s.t, err)
	s.take(result)
	s.compiler = compile.NewCompiler(s.list, lastgood.Unrecorded())
}

func (s *teams) doubts(target spec.Target, step string) []string {
	part := s.last.Specs[target].Part(step)
	require.NotNil(s.t, part, "%s %s", target, step)
	return part.Doubts
}

func (s *teams) problems() (text string) {
	for _, problem := range s.last.Problems {
		text += problem.Error + "\n"
	}
	return text
}

var slips = []struct {
	name string
	make func(*teams)
	says string
}{
	{"a misspelt key", func(s *teams) { s.Edit(webFile, "openshiftResources", "openshiftResource") }, webFile + ":8:1: "},
	{"a misspelt $schema", func(s *teams) { s.Edit(webFile, "namespace-1", "namespace-2") }, webFile + ":1:"},
	{"a syntax error", func(s *teams) { s.Edit(webFile, "[ConfigMap]", "[ConfigMap") }, webFile + ":"},
	{"an emptied file", func(s *teams) { s.Write(webFile) }, "is empty"},
	{"an extension in upper case", func(s *teams) { s.move("data/users/web1.yml", "data/users/web1.YML") }, "data/users/web1.YML is skipped"},
	{"a misspelt extension", func(s *teams) { s.move("data/users/web1.yml", "data/users/web1.ymll") }, "data/users/web1.ymll is skipped"},
	{"a copied cluster", func(s *teams) { s.Write("data/clusters/copy.yml", s.Read("data/clusters/east.yml")) }, "data/clusters/copy.yml:2:"},
	{"access to a new file that does not parse", func(s *teams) {
		s.Write("data/new.yml", "$schema: /openshift/namespace-1.yml", "name: new", "x: [")
		s.Edit("data/roles/web.yml", "access: [", "access: [{namespace: {$ref: /new.yml}, role: view}, ")
	}, "data/roles/web.yml: it refers to /new.yml"},
	{"a removed quota", func(s *teams) { s.Remove("data/quota.yml") }, "/quota.yml"},
	{"a renamed cluster file", func(s *teams) { s.move("data/clusters/east.yml", "data/clusters/moved.yml") }, "/clusters/east.yml"},
	{"a removed role", func(s *teams) { s.Remove("data/roles/web.yml") }, "[access is kept: the role web-dev (edit in east/web)]"},
	{"a misspelt role", func(s *teams) { s.user("web1", "/roles/wbe.yml") }, "[access is kept: the role web-dev (edit in east/web)]"},
	{"a role's misspelt namespace", func(s *teams) { s.Edit("data/roles/web.yml", "east/web", "east/wbe") }, "[access is kept: edit in east/web]"},
	{"a forgotten $ref", func(s *teams) { s.Edit("data/users/web1.yml", "{$ref: /roles/web.yml}", "/roles/web.yml") }, "data/users/web1.yml:4:"},
}

func TestASlipChangesNothingAndDelaysNobody(t *testing.T) {
	for _, slip := range slips {
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s,restart=%t", slip.name, restarts), func(t *testing.T) {
				s := newTeams(t, "checkout")
				s.commit()
				require.Empty(t, s.problems())

				slip.make(s)
				if restarts {
					s.restart()
				}
				assert.Empty(t, s.commit())
				assert.Contains(t, s.problems(), slip.says)

				s.Remove("data/users/pay2.yml")
				s.Remove("data/users/web2.yml")
				if restarts {
					s.restart()
				}
				assert.Equal(t, []string{"east/pay " + bindings, "east/web " + bindings}, s.commit())
				assert.Equal(t, !restarts, s.last.Incremental)
				assert.Contains(t, s.problems(), slip.says)
				assert.Empty(t, s.doubts(pay, bindings))
				assert.Empty(t, s.doubts(web, bindings))
			})
		}
	}
}

func TestAMendedFileTakesEffect(t *testing.T) {
	s := newTeams(t, "checkout")
	s.commit()
	s.Edit(webFile, "openshiftResources: [{provider: resource, path: /a.yml}]", "openshiftResource: []")
	s.commit()
	assert.NotEmpty(t, s.doubts(web, "openshift-resources"))
	assert.Empty(t, s.doubts(pay, "openshift-network-policies"))
	s.Edit(webFile, "openshiftResource:", "openshiftResources:")
	assert.Equal(t, []string{"east/web openshift-resources"}, s.commit())
	assert.Empty(t, s.doubts(web, "openshift-resources"))
	assert.Empty(t, s.problems())
}

func TestWithoutALastGoodVersionNothingThatAFileMightWantIsDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		lines    []string
		web, pay bool
	}{
		"a moved user with a misspelt key":  {[]string{"$schema: /access/user-1.yml", "org_username: web2", "github_username: web2", "role: [{$ref: /roles/web.yml}]"}, true, false},
		"a moved user with a dangling role": {[]string{"$schema: /access/user-1.yml", "org_username: pay2", "github_username: pay2", "roles: [{$ref: /roles/gone.yml}]"}, false, true},
		"a user who does not parse":         {[]string{"$schema: /access/user-1.yml", "roles: [{$ref: /roles/web.yml}"}, true, false},
		"a user with a misspelt $schema":    {[]string{"$schema: /access/usr-1.yml", "roles: [{$ref: /roles/pay.yml}]"}, false, true},
		"a new user with a dangling role":   {[]string{"$schema: /access/user-1.yml", "org_username: a", "github_username: a", "roles: [{$ref: /roles/gone.yml}]"}, false, false},
		"a role that does not parse":        {[]string{"$schema: /access/role-1.yml", "access: [{namespace: {$ref: /namespaces/east/pay.yml}"}, false, true},
		"a namespace that does not parse":   {[]string{"$schema: /openshift/namespace-1.yml", "name: web", "x: ["}, true, false},
		"a file of no kind that is read":    {[]string{"$schema: /aws/policy-1.yml", "x: ["}, false, false},
		"a file of which nothing is known":  {[]string{"["}, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newTeams(t, "checkout")
			s.commit()
			s.Write("data/new.yml", c.lines...)
			s.Remove("data/users/pay2.yml")
			s.Remove("data/users/web2.yml")
			assert.Equal(t, []string{"east/pay " + bindings, "east/web " + bindings}, s.commit())
			require.Len(t, s.last.Problems, 1)
			assert.Equal(t, "/new.yml", s.last.Problems[0].File)
			assert.Equal(t, c.web, len(s.doubts(web, bindings)) > 0, "web")
			assert.Equal(t, c.pay, len(s.doubts(pay, bindings)) > 0, "pay")

			s.Remove("data/new.yml")
			s.commit()
			assert.Empty(t, slices.Concat(s.doubts(web, bindings), s.doubts(pay, bindings)))
		})
	}
}

func TestOthersReadTheSoundFieldsOfAFileThatWasNeverGood(t *testing.T) {
	s := newTeams(t, "checkout")
	s.Edit(webFile, "openshiftResources", "openshiftResource")
	s.commit()
	require.Len(t, s.last.Problems, 1)
	assert.Nil(t, s.last.Specs[web])
	assert.Empty(t, s.doubts(pay, "openshift-network-policies"))
}

func TestAMoveIntoAnInvalidFileDeletesNothing(t *testing.T) {
	s := newTeams(t, "checkout")
	s.Write("resources/b.yml", testsite.ConfigMap("b", 1))
	s.Write("data/shared.yml", "$schema: /openshift/shared-resources-1.yml", "name: shared", "openshiftResources: []")
	for _, name := range []string{"web", "pay"} {
		s.Namespace("east", name, "managedResourceTypes: [ConfigMap]", "sharedResources: [{$ref: /shared.yml}]",
			"openshiftResources: [{provider: resource, path: /a.yml}, {provider: resource, path: /b.yml}]")
	}
	s.commit()
	s.Edit("data/shared.yml", "[]", "[{provider: resource, pth: /a.yml}]")
	s.Edit(webFile, "{provider: resource, path: /a.yml}, ", "")
	s.Edit("data/namespaces/east/pay.yml", ", {provider: resource, path: /b.yml}", "")
	for range 2 {
		s.commit()
		assert.Equal(t, []string{"/shared.yml"}, s.doubts(web, "openshift-resources"))
		assert.Empty(t, s.doubts(pay, "openshift-resources"), "what it has dropped is not in the invalid file")
		s.restart()
	}
	s.Edit("data/shared.yml", "pth", "path")
	s.commit()
	assert.Empty(t, s.doubts(web, "openshift-resources"))
}

func TestAFaultInAClusterThatComesWithAnUpgradeDeletesNothing(t *testing.T) {
	s := newTeams(t, "checkout")
	s.Cluster("east", "https://127.0.0.1:1", "disable: {integrations: ["+bindings+"]}")
	s.acceptUnchecked()
	s.Edit("data/clusters/east.yml", "disable", "disabel")
	s.commit()
	assert.Equal(t, []string{"/clusters/east.yml"}, s.doubts(web, bindings))
	assert.Empty(t, s.doubts(web, "openshift-resources"))
}

func TestAtTheFirstBundleADanglingRoleMayReachAnywhere(t *testing.T) {
	s := newTeams(t, "checkout")
	var files []string
	for i := range 25 {
		s.user(fmt.Sprint("lost", i), "/roles/gone.yml")
		files = append(files, fmt.Sprintf("data/users/lost%d.yml", i))
	}
	slices.Sort(files)
	for _, file := range files {
		s.commit()
		assert.NotEmpty(t, s.doubts(pay, bindings), "while %s is there", file)
		assert.LessOrEqual(t, len(s.doubts(pay, bindings)), 10)
		s.Remove(file)
	}
	s.commit()
	assert.Empty(t, s.doubts(pay, bindings))
}

func TestAMisspeltDisableDeletesNothingOnItsCluster(t *testing.T) {
	s := newTeams(t, "checkout")
	s.commit()
	s.Cluster("east", "https://127.0.0.1:1", "disable: {integrations: [openshift-resource]}")
	s.commit()
	assert.Equal(t, []string{"/clusters/east.yml"}, s.doubts(web, "openshift-resources"))

	s.Cluster("east", "https://127.0.0.1:1")
	s.commit()
	s.Cluster("east", "https://127.0.0.1:1", "interanl: true")
	s.commit()
	assert.Empty(t, s.doubts(web, "openshift-resources"), "any other slip delays no namespace")
}

func TestARepeatedNameIsTheNewcomersFault(t *testing.T) {
	s := newTeams(t, "checkout")
	s.commit()
	s.Write("data/twin.yml", s.Read(webFile))
	s.Edit(webFile, "quota: {$ref: /quota.yml}", "labels: {a: b}")
	assert.Contains(t, s.commit(), "east/web openshift-resourcequotas")
	require.Len(t, s.last.Problems, 1)
	assert.Equal(t, "/twin.yml", s.last.Problems[0].File)
}

func TestAFaultFromBeforeAnUpgradeIsAWarning(t *testing.T) {
	s := newTeams(t, "checkout")
	s.Edit(webFile, "quota:", "quotas:")
	s.user("gone", "/roles/gone.yml")
	s.acceptUnchecked()
	assert.Empty(t, s.commit())
	assert.Empty(t, s.problems())
	assert.Len(t, s.last.Warnings, 2)

	s.restart()
	s.Edit(webFile, "[{provider: resource, path: /a.yml}]", "[]")
	s.Remove("data/users/web2.yml")
	assert.Equal(t, []string{"east/web openshift-resources", "east/web " + bindings}, s.commit())
	assert.Empty(t, s.problems())
	assert.Empty(t, slices.Concat(s.doubts(web, bindings), s.doubts(web, "openshift-resources")))

	s.Edit(webFile, "managedRoles", "managedRole")
	assert.Empty(t, s.commit(), "a new fault in the same file")
	assert.Contains(t, s.problems(), "managedRole")
}

func TestAFaultThatComesWithAnUpgradeDeletesNothing(t *testing.T) {
	s := newTeams(t, "checkout")
	s.acceptUnchecked()
	s.Edit(webFile, "openshiftResources", "openshiftResource")
	s.commit()
	for range 2 {
		assert.Equal(t, []string{"/namespaces/east/web.yml"}, s.doubts(web, "openshift-resources"))
		s.restart()
		s.commit()
	}
	s.Remove("data/users/web2.yml")
	s.commit()
	assert.Empty(t, s.doubts(web, bindings), "other steps go on")

	s.Edit(webFile, "openshiftResource:", "openshiftResources:")
	s.commit()
	assert.Empty(t, s.doubts(web, "openshift-resources"))
}

func TestReferencesAreCheckedInEverySource(t *testing.T) {
	for name, slip := range map[string]func(*teams){
		"a removed role":  func(s *teams) { s.Remove("data/roles/web.yml") },
		"a misspelt role": func(s *teams) { s.user("web1", "/roles/wbe.yml") },
		"a role's place":  func(s *teams) { s.Edit("data/roles/web.yml", "east/web", "east/wbe") },
		"a removed quota": func(s *teams) { s.Remove("data/quota.yml") },
	} {
		for _, kind := range []string{"bundle", "server"} {
			t.Run(name+","+kind, func(t *testing.T) {
				s := newTeams(t, kind)
				s.commit()
				slip(s)
				for range 2 {
					for _, step := range s.commit() {
						assert.Equal(t, "east/web "+bindings, step)
						assert.NotEmpty(t, s.doubts(web, bindings))
						assert.Contains(t, s.problems(), "[access is kept: what it had in east/web]")
					}
					assert.NotEmpty(t, s.problems())
					s.restart()
				}
				if name != "a role's place" || kind != "server" { // There it is not known where the role reaches.
					s.Remove("data/users/pay2.yml")
					s.commit()
					assert.Empty(t, s.doubts(pay, bindings))
				}
			})
		}
	}
}

func TestAHugeErrorIsShortened(t *testing.T) {
	s := newTeams(t, "bundle")
	long := fmt.Sprintf("%0200000d", 1)
	s.Namespace("east", "a", "name: x"+long)
	s.Namespace("east", "b", "openshiftResources: [{provider: x"+long+"}]")
	s.commit()
	require.Len(t, s.last.Problems, 2)
	assert.Contains(t, s.last.Problems[0].Error, "too long")
	assert.Less(t, len(s.problems()), 2000)
}
