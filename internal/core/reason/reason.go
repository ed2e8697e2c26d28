// Package reason has the codes that say why a step is not done. A step stores
// one beside its message: programs decide by the code, and people read the message.
package reason

// Code is stored and shown in JSON, so a value never changes its spelling.
type Code string

// Why a step waits.
const (
	// InProgress is work that has started and will end by itself, such as a Job.
	InProgress Code = "InProgress"
	// Gated needs a person or another system to act, as a promotion does.
	Gated Code = "Gated"
	// AwaitingApproval is for deletions that are held, as their commit is over the budget.
	AwaitingApproval Code = "AwaitingApproval"
	// UnreadableFile is for deletions that wait until a broken datafile is mended.
	UnreadableFile Code = "UnreadableFile"
	// OtherStepFailing waits for the steps that its blockers name.
	OtherStepFailing Code = "OtherStepFailing"
	// NotReady is any other wait, such as for a namespace. It may or may not end by itself.
	NotReady Code = "NotReady"
	// ClusterUnreachable waits for the clusters that its blockers name.
	ClusterUnreachable Code = "ClusterUnreachable"
)

// Why a step has failed.
const (
	// InvalidInput cannot succeed until the input changes.
	InvalidInput Code = "InvalidInput"
	// Conflict cannot succeed until something outside the step changes, so it keeps looking.
	Conflict Code = "Conflict"
	// DependencyNotReady lacks something that another target is likely to create.
	DependencyNotReady Code = "DependencyNotReady"
	// WorkerDied was running when its worker went silent.
	WorkerDied Code = "WorkerDied"
	// Error is any other failure.
	Error Code = "Error"
)

// Codes that status works out from the fleet's records. No step stores them.
const (
	// Paused has work to do, and an operator's pause covers it.
	Paused Code = "Paused"
	// Approved had deletions held, and is about to run them.
	Approved Code = "Approved"
	// UnreadableRecord has a state record that is corrupt, or of a later release.
	UnreadableRecord Code = "UnreadableRecord"
)

// NeedsAction reports whether a wait with this code lasts until somebody acts.
func (c Code) NeedsAction() bool { return c == Gated || c == AwaitingApproval }

// Blocker names one thing that a step waits for: a step of its target, or a cluster.
type Blocker struct {
	Step    string `json:"step,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	// Detail is why the cluster cannot be reached.
	Detail string `json:"detail,omitempty"`
}
