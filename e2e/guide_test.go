package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
	"qfleet/internal/testing/testenv"
)

// guideStep is a block of commands, and the output that the page shows after it.
type guideStep struct{ commands, output string }

var fencedBlock = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func readGuide(t *testing.T) (steps []guideStep) {
	page := contentOf(t, filepath.Join(localcluster.Root(), "docs", "getting-started.md"))
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		switch block[1] {
		case "sh":
			steps = append(steps, guideStep{commands: block[2]})
		case "text":
			steps[len(steps)-1].output += block[2]
		}
	}
	require.NotEmpty(t, steps)
	return steps
}

// pattern matches the whole of what the step prints. "…" stands for part of a line or, alone, for any lines.
func (s guideStep) pattern() string {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(s.output) + "\n") {
		if line == "…\n" {
			lines = append(lines, `(.*\n)*`)
		} else {
			lines = append(lines, strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*"))
		}
	}
	return `\A` + strings.Join(lines, "") + `\z`
}

// runGuide runs the steps in one shell, which stops at a command that fails, and returns what each has printed.
func runGuide(t *testing.T, steps []guideStep, env ...string) (outputs []string) {
	logs := t.TempDir()
	log := func(step int) string { return filepath.Join(logs, fmt.Sprint(step)) }
	script := "set -eu\n"
	for i, step := range steps {
		script += fmt.Sprintf("exec >%q 2>&1\n%s", log(i), step.commands)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-c", script+"wait\n")
	shell.Dir, shell.Env = t.TempDir(), slices.Concat(env, instrumentation)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	require.NoError(t, shell.Start())
	err := shell.Wait()
	if err != nil {
		_ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) // What it has started, if anything is left.
	}
	for i, step := range steps {
		text, _ := os.ReadFile(log(i)) // A step that was not reached has none.
		outputs = append(outputs, strings.TrimSpace(string(text))+"\n")
		t.Logf("\n%s%s", step.commands, text)
	}
	require.NoError(t, err)
	return outputs
}

func TestTheGettingStartedGuideDoesWhatItShows(t *testing.T) {
	t.Parallel()
	k := testenv.Cluster(t) // The names on the page are fixed.
	// As kind's, this user has no token to copy.
	credential := `{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "` + testenv.AdminToken + `"}}`
	kubeconfig := writeKubeconfig(t, "kind-demo", fmt.Sprintf("server: %q, certificate-authority: %q", k.URL, k.CAFile),
		fmt.Sprintf("exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: echo, args: [%q]}", credential))
	home := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte("[user]\nname = You\nemail = you@example.com\n"), 0o600))
	address, err := localcluster.FreeAddress()
	require.NoError(t, err)
	path := strings.Join([]string{filepath.Dir(binary), filepath.Dir(testenv.Program(t, "kubectl")), os.Getenv("PATH")}, string(os.PathListSeparator))

	steps := readGuide(t)
	outputs := runGuide(t, steps, "PATH="+path, "HOME="+home, "TMPDIR="+t.TempDir(), "KUBECONFIG="+kubeconfig, "GIT_CONFIG_NOSYSTEM=1",
		"QFLEET_LISTEN="+address, "QFLEET_SERVER=http://"+address, "AWS_EC2_METADATA_DISABLED=true")
	for i, step := range steps {
		if step.output != "" {
			assert.Regexp(t, step.pattern(), outputs[i], "docs/getting-started.md, after:\n%s", step.commands)
		}
	}
	for line := range strings.Lines(steps[1].commands) {
		assert.Contains(t, outputs[0], line, "the second step is what the first has printed")
	}

	c := &cluster{Kube: k, t: t}
	assert.Equal(t, "Good morning from kind-demo", c.object("hello-qfleet", "configmaps", "hello").String("data", "message"))
	assert.NotEmpty(t, c.object("hello-qfleet", "secrets", "credentials").String("data", "password"))
	assert.Equal(t, "10", c.object("hello-qfleet", "resourcequotas", "small").String("spec", "hard", "pods"))
	assert.NotNil(t, c.get("/apis/rbac.authorization.k8s.io/v1/namespaces/hello-qfleet/rolebindings/view-example-user"))
}
