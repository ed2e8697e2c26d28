package spec

// Cluster says how to reach a cluster.
type Cluster struct {
	Name                  string     `json:"name"`
	File                  string     `json:"file"`
	ServerURL             string     `json:"serverUrl"`
	InsecureSkipTLSVerify bool       `json:"insecureSkipTLSVerify,omitempty"`
	Internal              bool       `json:"internal,omitempty"`
	Token                 *SecretRef `json:"token,omitempty"`
	AdminToken            *SecretRef `json:"adminToken,omitempty"`
}

// SecretRef points at a secret. Version 0 means the latest.
type SecretRef struct {
	Path    string `json:"path"`
	Field   string `json:"field,omitempty"`
	Version int    `json:"version,omitempty"`
	Format  string `json:"format,omitempty"`
}

// Settings is what every step needs of app-interface's settings file.
type Settings struct {
	// Vault says that secrets are in Vault, and not in tables of config.toml.
	Vault bool `json:"vault,omitempty"`
}
