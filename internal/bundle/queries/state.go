package queries

// StateSettings is the state of the settings file. Like Entry it is written by
// hand, so that a provider that our schema lacks fails only those who need it.
type StateSettings struct {
	Provider    string     `json:"provider"`
	Bucket      string     `json:"bucket,omitempty"`
	Region      string     `json:"region,omitempty"`
	Credentials *SecretRef `json:"credentials,omitempty"`
}
