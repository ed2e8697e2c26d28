package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// traffic counts qfleet's requests to the API server.
type traffic struct{ requests, writes int }

// audit returns what qfleet asked of the cluster while during ran.
func (r *rig) audit(during func() error) (t traffic, err error) {
	log, err := os.Open(r.cluster.AuditLog)
	if err != nil {
		return t, err
	}
	defer log.Close()
	if _, err := log.Seek(0, io.SeekEnd); err != nil {
		return t, err
	}
	if err := during(); err != nil {
		return t, err
	}
	for lines := bufio.NewReader(log); ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return t, nil
		} else if err != nil {
			return t, fmt.Errorf("reading the audit log: %w", err)
		}
		var event struct {
			Stage, Verb string
			User        struct{ Username string }
		}
		// The end of an earlier request may have been half written at the start.
		// The stage RequestReceived never is: it is logged before the answer.
		if json.Unmarshal(line, &event) == nil && event.Stage == "RequestReceived" && event.User.Username == "bot" {
			t.requests++
			if !slices.Contains([]string{"get", "list", "watch"}, event.Verb) {
				t.writes++
			}
		}
	}
}
