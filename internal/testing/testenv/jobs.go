package testenv

import (
	"fmt"
	"strings"
)

// JobPath is the API path of a Job, or of the namespace's Jobs if name is empty.
func JobPath(namespace, name string) string {
	return strings.TrimSuffix("/apis/batch/v1/namespaces/"+namespace+"/jobs/"+name, "/")
}

// Succeeded is the status that the Job controller gives a Job that went well.
const Succeeded = `{"status": {"startTime": "2026-01-01T00:00:00Z", "completionTime": "2026-01-01T00:01:00Z", "succeeded": 1, "conditions": [
	{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`

// Failed is the status of a Job that has failed with so many failed pods.
func Failed(pods int, reason, message string) string {
	return fmt.Sprintf(`{"status": {"startTime": "2026-01-01T00:00:00Z", "failed": %d, "conditions": [
		{"type": "FailureTarget", "status": "True", "reason": %[2]q, "message": %[3]q},
		{"type": "Failed", "status": "True", "reason": %[2]q, "message": %[3]q}]}}`, pods, reason, message)
}
