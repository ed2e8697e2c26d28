package localcluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Process is a child process that, on Linux, cannot outlive this one.
type Process struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// StartProgram finds a program with FindProgram and starts it, with its output
// in the file NAME.log in dir.
func StartProgram(dir, name string, args ...string) (*Process, error) {
	path, err := FindProgram(name)
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(dir, name+".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(path, args...)
	cmd.Stdout, cmd.Stderr = log, log
	p, err := StartCommand(cmd)
	if err != nil {
		return nil, err
	}
	p.log = log.Name()
	return p, nil
}

// StartCommand starts a prepared command and takes over waiting for it.
func StartCommand(cmd *exec.Cmd) (*Process, error) {
	dieWithParent(cmd)
	p := &Process{cmd: cmd, done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux signals the child when the thread that started it ends, not the
		// process, so this thread must last as long as the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // Err reports the outcome, from cmd.ProcessState.
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err is nil while the process runs. After that it says how it ended, whatever
// the exit code: these processes are servers.
func (p *Process) Err() error {
	select {
	case <-p.done:
		return fmt.Errorf("%s ended (%v)\n%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, p.LogTail())
	default:
		return nil
	}
}

// Kill ends the process and waits for that. It may be called twice.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // It may have ended already.
	<-p.done
}

// LogTail returns the last lines that a process from StartProgram has written.
func (p *Process) LogTail() string {
	content, err := os.ReadFile(p.log)
	if err != nil {
		return ""
	}
	lines := strings.Split(strings.TrimSpace(string(content)), "\n")
	return strings.Join(lines[max(0, len(lines)-20):], "\n")
}
