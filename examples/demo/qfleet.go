package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"qfleet/internal/testing/localcluster"
)

// patience bounds each wait. It is long because the machine may be busy.
const patience = 2 * time.Minute

// qfleet is a running "qfleet up".
type qfleet struct {
	binary  string
	url     string
	process *localcluster.Process
	log     <-chan logLine // closed when the process has ended
}

func startQfleet(e estate) (*qfleet, error) {
	address, err := localcluster.FreeAddress()
	if err != nil {
		return nil, err
	}
	q := &qfleet{binary: filepath.Join(localcluster.Root(), "bin", "qfleet"), url: "http://" + address}

	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	cmd := exec.Command(q.binary, "up", "--bundle", e.bundle, "--config", e.config,
		"--listen", address, "--poll-interval", "0", "--log-format", "json")
	// Its temporary files go with the demo's, although it is killed.
	cmd.Env = append(append(os.Environ(), "TMPDIR="+e.dir), e.env...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = e.dir, w, w
	// In a group of its own, Ctrl-C does not end it behind the demo's back.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if q.process, err = localcluster.StartCommand(cmd); err != nil {
		r.Close()
		return nil, fmt.Errorf("starting qfleet (did you run make build?): %w", err)
	}
	q.log = readLog(r)
	return q, nil
}

func (q *qfleet) stop() { q.process.Kill() }

// pass is what qfleet did about one bundle.
type pass struct {
	targets int      // in the bundle
	ran     []string // the target of each run
	created int      // objects
}

// awaitPass shows the log until a bundle is accepted and each target that it
// changed has run.
func (q *qfleet) awaitPass(ctx context.Context) (pass, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()

	var p pass
	accepted, changed, done := false, 0, map[string]bool{}
	// A quick worker may finish before the producer has logged the bundle.
	for !accepted || len(done) < changed {
		line, err := q.showNext(ctx)
		if err != nil {
			return p, fmt.Errorf("waiting for qfleet to reconcile: %w", err)
		}
		switch line.Msg {
		case "bundle accepted":
			accepted, changed, p.targets = true, line.Changed, line.Targets
		case "action":
			if line.Verb == "create" {
				p.created++
			}
		case "reconciled":
			if line.Failed > 0 {
				return p, fmt.Errorf("qfleet failed to reconcile %s", line.Target)
			}
			done[line.Target] = true
			p.ran = append(p.ran, line.Target)
		}
	}
	return p, nil
}

// follow shows the log until the user has had enough.
func (q *qfleet) follow(ctx context.Context) error {
	for {
		_, err := q.showNext(ctx)
		if errors.Is(err, context.Canceled) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (q *qfleet) showNext(ctx context.Context) (logLine, error) {
	select {
	case <-ctx.Done():
		return logLine{}, ctx.Err()
	case line, ok := <-q.log:
		if !ok {
			<-q.process.Done()
			return line, q.process.Err()
		}
		fmt.Println("   qfleet |", line)
		return line, nil
	}
}

func (q *qfleet) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := q.call(ctx, http.MethodGet, "/readyz", http.StatusOK)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-q.process.Done():
			return q.process.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (q *qfleet) callWebhook(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return q.call(ctx, http.MethodPost, "/v1/bundles", http.StatusAccepted)
}

func (q *qfleet) call(ctx context.Context, method, path string, want int) error {
	req, err := http.NewRequestWithContext(ctx, method, q.url+path, nil)
	if err != nil {
		return err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != want {
		return fmt.Errorf("%s %s: qfleet answered %s", method, path, resp.Status)
	}
	return nil
}
