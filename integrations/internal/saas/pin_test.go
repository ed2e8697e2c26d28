package saas

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/testing/standin"
	"qfleet/internal/testing/testenv"
)

func TestABuildMovesADeployOnlyForwardAlongItsBranch(t *testing.T) {
	s3 := testenv.S3(t)
	s3.Setenv(t)
	for _, host := range []string{"GitLab", "GitHub"} {
		t.Run(host, func(t *testing.T) {
			s, ci := newShop(t), standin.NewJenkins(t, "password")
			push, branch := s.git.Push, s.git.Branch
			if host == "GitHub" {
				hub := standin.NewGitHub(t, "token")
				t.Setenv("GITHUB_API", hub.URL)
				push, branch, s.template = hub.Push, hub.Branch, "url: 'https://github.com/acme/shop', path: /template.yml"
			}
			commit := func(branch string) string {
				return push("acme/shop", branch, map[string]string{
					"template.yml": "{kind: Template, parameters: [{name: COMMIT_SHA}], objects: [" + configMap("c", "${COMMIT_SHA}") + "]}",
				})
			}
			afterBuildOf := func(commit string) string {
				ci.Build("build", "SUCCESS", commit)
				s.done()
				return s.value(0, "c")
			}
			s.Options = []string{name + ".poll-interval=0"}
			s.site.Configure("[ci.robot]\ntoken = %q", ci.Token)
			bucket := s.withState(s3)
			s.site.Write("data/ci.yml", "$schema: /dependencies/jenkins-instance-1.yml", "name: ci", "serverUrl: "+ci.URL, "token: {path: ci/robot, field: token}")
			s.saasFile("shop", []string{"authentication: {code: {path: clusters/gitlab, field: token}}"}, s.target(0, "ref: stable", "upstream: {instance: {$ref: /ci.yml}, name: build}"))

			first, second, head := commit("stable"), commit("stable"), commit("stable")
			assert.Equal(t, second, afterBuildOf(second))
			assert.Equal(t, second, afterBuildOf(first))
			branch("acme/shop", "main", "stable")
			unreleased := commit("main")
			assert.Equal(t, head, afterBuildOf(unreleased))

			t.Log("upstream records the build's commit, though it deploys the head")
			s3.Put(t, fmt.Sprintf("%[1]s/state/%s-trigger-upstream-jobs/shop/web/east/%[1]s/production/ci/build", bucket, name),
				`{"commit_sha": "`+unreleased+`", "number": 3, "result": "SUCCESS"}`)
			s.Forget()
			assert.Empty(t, s.done().Did)

			t.Log("a branch that is reset is followed back")
			branch("acme/shop", "stable", first)
			assert.Equal(t, first, afterBuildOf(first))
		})
	}
}
