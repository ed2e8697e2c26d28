package queries

// Entry is an item of openshiftResources, of any provider. It is written by
// hand because generated code refuses a provider that our schema lacks, and a
// site's schema may have more.
type Entry struct {
	Provider string `json:"provider"`
	// Resource is nil if the provider takes no file, or the file does not exist.
	Resource *ResourceFile `json:"resource,omitempty"`
	Type     *string       `json:"type,omitempty"`

	ValidateJSON          *bool    `json:"validate_json,omitempty"`
	ValidateAlertmanager  *bool    `json:"validate_alertmanager_config,omitempty"`
	AlertmanagerConfigKey *string  `json:"alertmanager_config_key,omitempty"`
	EnableQuerySupport    *bool    `json:"enable_query_support,omitempty"`
	Variables             *string  `json:"variables,omitempty"`
	Tests                 []string `json:"tests,omitzero"`
	PromtoolVersion       *string  `json:"promtool_version,omitempty"`

	Path        string  `json:"path,omitempty"`
	Version     int     `json:"version,omitempty"`
	Name        *string `json:"name,omitempty"`
	Labels      *string `json:"labels,omitempty"`
	Annotations *string `json:"annotations,omitempty"`

	TLSSecretPath    *string `json:"vault_tls_secret_path,omitempty"`
	TLSSecretVersion *int    `json:"vault_tls_secret_version,omitempty"`
}

// ResourceFile is a file below resources/.
type ResourceFile struct {
	Content string  `json:"content,omitempty"`
	Path    string  `json:"path"`
	Schema  *string `json:"schema,omitempty"`
}
