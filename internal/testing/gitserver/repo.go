// Package gitserver makes repositories with the real git, and serves them on loopback.
package gitserver

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/testenv"
)

// Author is that of every commit.
const Author = "A Tester"

// Repo is a work tree.
type Repo struct {
	Dir string
	// Clock is the time of the next commits, in Unix seconds. Empty is now.
	Clock string
	t     testing.TB
}

// New returns an empty repository on the branch main.
func New(t testing.TB) *Repo { return Init(t, t.TempDir()) }

// Init makes a repository of a directory.
func Init(t testing.TB, dir string) *Repo {
	testenv.Program(t, "git")
	r := &Repo{Dir: dir, t: t}
	r.Git("init", "--initial-branch", "main")
	return r
}

// At returns another work tree, such as one that a git command has made.
func (r *Repo) At(dir string) *Repo { return &Repo{Dir: dir, t: r.t} }

var isolated = []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}

// Command returns a git command that has not started.
func (r *Repo) Command(args ...string) *exec.Cmd {
	settings := []string{"-c", "user.name=" + Author, "-c", "user.email=tester@example.com", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "protocol.file.allow=always"}
	command := exec.Command("git", append(settings, args...)...)
	command.Dir = r.Dir
	command.Env = append([]string{"PATH=" + os.Getenv("PATH")}, isolated...)
	if r.Clock != "" {
		command.Env = append(command.Env, "GIT_COMMITTER_DATE=@"+r.Clock+" +0000", "GIT_AUTHOR_DATE=@"+r.Clock+" +0000")
	}
	return command
}

// Git runs git, and returns its output.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	command := r.Command(args...)
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	require.NoError(r.t, err, "git %v: %s%s", args, output, &complaints)
	return strings.TrimSpace(string(output))
}

func (r *Repo) place(name string) string {
	path := filepath.Join(r.Dir, name)
	require.NoError(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

// Write saves a file.
func (r *Repo) Write(name, text string) {
	require.NoError(r.t, os.WriteFile(r.place(name), []byte(text), 0o644))
}

// Link makes a symbolic link.
func (r *Repo) Link(name, target string) { require.NoError(r.t, os.Symlink(target, r.place(name))) }

// Commit commits all files, even if none has changed, and returns the commit.
func (r *Repo) Commit(message string) string {
	r.t.Helper()
	r.Git("add", "--all")
	r.Git("commit", "--allow-empty", "--message", message)
	return r.Git("rev-parse", "HEAD")
}
