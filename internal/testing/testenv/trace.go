package testenv

import (
	"bytes"
	"encoding/json"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
)

// TracedToken is of a cluster admin whose writes Trace returns.
const TracedToken = localcluster.TracedToken

// Write is a change that the API server has made.
type Write struct {
	Request
	Began, Ended time.Time
	// Data is the object's afterwards, if it is a ConfigMap or a Secret.
	Data map[string]string
}

// Trace reads the audit log's successful writes with TracedToken, in the order in which they ended.
func (k *Kube) Trace(t testing.TB) (writes []Write) {
	t.Helper()
	log, err := os.ReadFile(k.audit.path)
	require.NoError(t, err)
	for line := range bytes.Lines(log[:bytes.LastIndexByte(log, '\n')+1]) {
		var event struct {
			auditEvent
			RequestReceivedTimestamp, StageTimestamp time.Time
			ResponseObject                           struct{ Data map[string]string }
		}
		require.NoError(t, json.Unmarshal(line, &event))
		if event.User.Username == "traced" && event.ResponseStatus.Code/100 == 2 {
			writes = append(writes, Write{Request: event.request(), Began: event.RequestReceivedTimestamp, Ended: event.StageTimestamp, Data: event.ResponseObject.Data})
		}
	}
	slices.SortStableFunc(writes, func(a, b Write) int { return a.Ended.Compare(b.Ended) })
	return writes
}
