package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
	"qfleet/internal/testing/testenv"
)

// command prepares qfleet. Leading arguments of the form NAME=value go into its environment.
func command(ctx context.Context, args []string) *exec.Cmd {
	env := []string{"AWS_EC2_METADATA_DISABLED=true", "PATH=" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir()}
	env = append(env, instrumentation...)
	for len(args) > 0 && strings.Contains(args[0], "=") {
		env, args = append(env, args[0]), args[1:]
	}
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Dir, cmd.Env = filepath.Dir(binary), env
	return cmd
}

type result struct {
	code           int
	stdout, stderr string
}

func (r result) String() string { return fmt.Sprintf("exit %d\n%s%s", r.code, r.stdout, r.stderr) }

// qfleet runs a command to its end.
func qfleet(t testing.TB, args ...string) result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	cmd := command(ctx, args)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	require.NotNil(t, cmd.ProcessState, "%v", err)
	return result{code: cmd.ProcessState.ExitCode(), stdout: stdout.String(), stderr: stderr.String()}
}

func (r result) exits(t testing.TB, code int) result {
	t.Helper()
	require.Equal(t, code, r.code, "%s", r)
	return r
}

func decoded[T any](t testing.TB, r result) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(r.stdout), &value), "%s", r)
	return value
}

// process is a qfleet that stays up.
type process struct {
	*localcluster.Process
	t   testing.TB
	cmd *exec.Cmd
	// url is where it listens, if it does.
	url string

	mu  sync.Mutex
	log bytes.Buffer
}

// record is a line of the log.
type record map[string]any

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(text)
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// start starts qfleet and waits until it is ready.
func start(t testing.TB, args ...string) *process {
	t.Helper()
	p := &process{t: t, cmd: command(context.Background(), append([]string{"QFLEET_LOG_LEVEL=debug", "TMPDIR=" + t.TempDir()}, args...))}
	p.cmd.Stderr = p
	var err error
	p.Process, err = localcluster.StartCommand(p.cmd)
	require.NoError(t, err)
	t.Cleanup(func() {
		p.saveCoverage()
		p.Kill()
		if text := p.output(); t.Failed() {
			t.Logf("log of %s:\n%s", strings.Join(args, " "), text[max(0, len(text)-2000):])
		}
	})
	p.url, _ = p.await("ready")["url"].(string)
	return p
}

// saveCoverage lets the process exit by itself, as one that is killed writes no counters.
// One that a test has left hanging is not waited for.
func (p *process) saveCoverage() {
	if coverDir == "" || p.cmd.Process.Signal(syscall.SIGTERM) != nil {
		return
	}
	select {
	case <-p.Done():
	case <-time.After(5 * time.Second):
	}
}

// records returns the lines that have the message and each pair of key and value.
func (p *process) records(message string, pairs ...any) []record {
	var found []record
lines:
	for line := range strings.Lines(p.output()) {
		var r record
		if !strings.Contains(line, message) || json.Unmarshal([]byte(line), &r) != nil || r["msg"] != message {
			continue
		}
		for i := 0; i < len(pairs); i += 2 {
			if fmt.Sprint(r[fmt.Sprint(pairs[i])]) != fmt.Sprint(pairs[i+1]) {
				continue lines
			}
		}
		found = append(found, r)
	}
	return found
}

func (p *process) await(message string, pairs ...any) record {
	p.t.Helper()
	testenv.Eventually(p.t, fmt.Sprint("the log line ", message, pairs), func() bool {
		select {
		case <-p.Done():
			require.NotEmpty(p.t, p.records(message, pairs...), "qfleet has ended:\n%s", p.output())
		default:
		}
		return len(p.records(message, pairs...)) > 0
	})
	return p.records(message, pairs...)[0]
}

func (p *process) signal(s syscall.Signal) { require.NoError(p.t, p.cmd.Process.Signal(s)) }

// stop sends SIGTERM, and requires a clean exit.
func (p *process) stop() {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	p.awaitCleanExit()
}

func (p *process) awaitCleanExit() {
	p.t.Helper()
	<-p.Done()
	require.Zero(p.t, p.cmd.ProcessState.ExitCode())
}

func (p *process) hook() {
	p.t.Helper()
	response, err := http.Post(p.url+"/v1/bundles", "", nil)
	require.NoError(p.t, err)
	defer response.Body.Close()
	require.Equal(p.t, http.StatusAccepted, response.StatusCode)
}
