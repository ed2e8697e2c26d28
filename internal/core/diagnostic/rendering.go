package diagnostic

// These are found by rendering what the files want.
const (
	// Template is a template that does not parse, or fails.
	Template Code = "template"
	// Undefined is a variable or key that a template uses and is not given.
	Undefined Code = "undefined"
	// Manifest is any fault of a Kubernetes object that has no code of its own.
	Manifest Code = "manifest"
	// ManifestField is a field that the object's kind does not have.
	ManifestField Code = "manifest-field"
	// Unmanaged is an object whose type or name its namespace does not manage.
	Unmanaged Code = "unmanaged"
	// DuplicateObject is an object that a namespace wants twice.
	DuplicateObject Code = "duplicate-object"
	// Refused is anything else that an integration cannot work with.
	Refused Code = "refused"
)
