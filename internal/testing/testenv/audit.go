package testenv

import (
	"bytes"
	"encoding/json"
	"io"
	"net/url"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Request is one request that the API server has answered.
type Request struct {
	Verb      string // Kubernetes' verb: get, list, watch, create, update, patch, delete, ...
	URI       string // path and query
	Resource  string // the plural; empty for discovery
	Namespace string
	Name      string
	Code      int
	DryRun    bool
}

// Requests returns a user's requests since the cluster started, in order of
// arrival. It includes every request that was answered before the call.
func (k *Kube) Requests(t testing.TB, user string) []Request {
	t.Helper()
	a := &k.audit
	a.mu.Lock()
	defer a.mu.Unlock()

	// The server logs a request's arrival before it acts, but its outcome only
	// after the client may have it. So wait for the outcome of all that arrived.
	require.NoError(t, a.readOn())
	arrived := a.byUser[user]
	Eventually(t, "the audit log to catch up", func() bool {
		require.NoError(t, a.readOn())
		return !slices.ContainsFunc(arrived, func(e *auditEntry) bool { return !e.answered })
	})
	var requests []Request
	for _, e := range arrived {
		requests = append(requests, e.Request)
	}
	return requests
}

// Writes returns those of a user's Requests that tried to change something,
// whether or not they succeeded. Dry runs are left out.
func (k *Kube) Writes(t testing.TB, user string) []Request {
	t.Helper()
	mutating := []string{"create", "update", "patch", "delete", "deletecollection"}
	return slices.DeleteFunc(k.Requests(t, user), func(r Request) bool {
		return r.DryRun || !slices.Contains(mutating, r.Verb)
	})
}

// auditLog follows the API server's audit log as it grows.
type auditLog struct {
	path string

	mu     sync.Mutex
	offset int64
	byID   map[string]*auditEntry
	byUser map[string][]*auditEntry
}

type auditEntry struct {
	Request
	answered bool
}

type auditEvent struct {
	AuditID, Stage, Verb, RequestURI string

	User           struct{ Username string }
	ObjectRef      struct{ Resource, Namespace, Name string }
	ResponseStatus struct{ Code int }
}

func (a *auditLog) readOn() error {
	f, err := os.Open(a.path)
	if err != nil {
		return err
	}
	defer f.Close()
	if _, err := f.Seek(a.offset, io.SeekStart); err != nil {
		return err
	}
	added, err := io.ReadAll(f)
	if err != nil {
		return err
	}
	for line := range bytes.Lines(added) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // still being written
		}
		var event auditEvent
		if err := json.Unmarshal(line, &event); err != nil {
			return err
		}
		a.record(event)
		a.offset += int64(len(line))
	}
	return nil
}

func (a *auditLog) record(event auditEvent) {
	if a.byID == nil {
		a.byID, a.byUser = map[string]*auditEntry{}, map[string][]*auditEntry{}
	}
	entry := a.byID[event.AuditID]
	if entry == nil {
		entry = &auditEntry{}
		a.byID[event.AuditID] = entry
		a.byUser[event.User.Username] = append(a.byUser[event.User.Username], entry)
	}
	entry.Request, entry.answered = event.request(), event.Stage != "RequestReceived"
}

func (event auditEvent) request() Request {
	uri, err := url.ParseRequestURI(event.RequestURI)
	return Request{
		Verb:      event.Verb,
		URI:       event.RequestURI,
		Resource:  event.ObjectRef.Resource,
		Namespace: event.ObjectRef.Namespace,
		Name:      event.ObjectRef.Name,
		Code:      event.ResponseStatus.Code,
		DryRun:    err == nil && uri.Query().Has("dryRun"),
	}
}
