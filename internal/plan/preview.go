package plan

import "qfleet/internal/kube/manifest"

// Preview is what an action would make of an object. Nothing in it is masked.
type Preview struct {
	// Before is nil for a create, and After for a delete.
	Before, After manifest.Live
	// Want is the wanted object, if the action applies one.
	Want *manifest.Object
	// Unchecked says why the server was not asked, or its answer does not count.
	Unchecked string
	// Recreates says that the object would be deleted and created.
	Recreates bool
	// Effects are consequences that the two objects do not show.
	Effects []string
	// Warnings are what the server says of the write, and what it would not keep.
	Warnings []string
	// Log is the output of a trial run.
	Log string
}

// Outlook is what a preview must know of the rest of the change.
type Outlook struct {
	// Discreet says that the live object may hold secrets, whatever is wanted now.
	Discreet bool
	// Definition returns the CRD that the change brings for a kind, or nil.
	// served says whether the cluster has the kind already.
	Definition func(group, kind string, served bool) manifest.Live
	// Creates reports whether the change creates an object, in the action's
	// namespace or, for a ClusterRole, anywhere on its cluster.
	Creates func(kind, name string) bool
}

// Reasons for Preview.Unchecked that several integrations have.
const (
	NewNamespace = "its namespace does not exist yet"
	OnProject    = "OpenShift does not promise to honour a dry run on a project"
)

// MissingRole is a Role or ClusterRole that a file binds, and that the cluster lacks.
type MissingRole struct{ Source, Kind, Name string }
