package queries

import "encoding/json"

// SaasFile and its parts are written by hand, as some of them are hashed in the form in which they came.
type SaasFile struct {
	Path string `json:"path"`
	Name string `json:"name"`
	App  struct {
		CodeComponents []struct {
			URL     string   `json:"url"`
			Blocked []string `json:"blockedVersions"`
			Hotfix  []string `json:"hotfixVersions"`
		} `json:"codeComponents"`
	} `json:"app"`
	Slack          *SaasSlack `json:"slack"`
	Authentication struct {
		Code  *SecretRef `json:"code"`
		Image *SecretRef `json:"image"`
	} `json:"authentication"`
	ManagedTypes  []string       `json:"managedResourceTypes"`
	ManagedNames  []ManagedNames `json:"managedResourceNames"`
	ImagePatterns []string       `json:"imagePatterns"`
	AllowedPaths  []string       `json:"allowedSecretParameterPaths"`
	Timeout       string         `json:"timeout"`

	TakeOver       bool  `json:"takeover"`
	Compare        *bool `json:"compare"`
	ClusterAdmin   bool  `json:"clusterAdmin"`
	ChannelInTag   bool  `json:"use_channel_in_image_tag"`
	Validate       *bool `json:"validatePlannedData"`
	PublishJobLogs bool  `json:"publishJobLogs"`
	SkipSuccess    bool  `json:"skipSuccessfulDeployNotifications"`

	SaasParameters
	Templates []SaasTemplate `json:"resourceTemplates"`
}

// GetPath is the file's path.
func (f *SaasFile) GetPath() string { return f.Path }

// SaasParameters are those of one level.
type SaasParameters struct {
	// Parameters is a JSON object, or empty.
	Parameters string            `json:"parameters,omitempty"`
	Secrets    []SecretParameter `json:"secretParameters,omitempty"`
}

// SecretParameter is a parameter whose value is in Vault.
type SecretParameter struct {
	Name   string    `json:"name"`
	Secret SecretRef `json:"secret"`
}

// SaasSlack says where a saas file's messages go.
type SaasSlack struct {
	Output        string `json:"output"`
	Channel       string `json:"channel"`
	Notifications struct {
		Start bool `json:"start"`
	} `json:"notifications"`
	Workspace struct {
		Integrations []struct {
			Name     string    `json:"name"`
			Channel  string    `json:"channel"`
			Icon     string    `json:"icon_emoji"`
			Username string    `json:"username"`
			Token    SecretRef `json:"token"`
		} `json:"integrations"`
	} `json:"workspace"`
}

// SaasTemplate is an item of resourceTemplates.
type SaasTemplate struct {
	Name       string `json:"name"`
	URL        string `json:"url"`
	Path       string `json:"path"`
	Provider   string `json:"provider"`
	HashLength int    `json:"hash_length"`
	SaasParameters
	Targets []SaasTarget `json:"targets"`
}

// SaasTarget is an item of targets.
type SaasTarget struct {
	// Path is set if it is a file of its own.
	Path      string         `json:"path"`
	Name      *string        `json:"name"`
	Ref       string         `json:"ref"`
	Provider  string         `json:"provider"`
	Disable   *bool          `json:"disable"`
	Delete    *bool          `json:"delete"`
	Namespace *SaasNamespace `json:"namespace"`
	Selector  *struct {
		Paths struct{ Include, Exclude []string } `json:"jsonPathSelectors"`
	} `json:"namespaceSelector"`
	SaasParameters
	Jenkins struct {
		Instance struct{ Token SecretRef }
	} `json:"jenkins"`

	Promotion json.RawMessage `json:"promotion"`
	Upstream  json.RawMessage `json:"upstream"`
	Images    json.RawMessage `json:"images"`
	SLOs      json.RawMessage `json:"slos"`
}

// SaasNamespace is what every target needs of its namespace.
type SaasNamespace struct {
	Path, Name  string
	Delete      bool
	App         struct{ Name string }
	Cluster     struct{ Name, ServerURL string }
	Environment struct {
		Name, Labels string
		SaasParameters
	}
}

// SaasNamespaceView is a namespace as selectors and templates see it.
type SaasNamespaceView struct {
	SaasNamespace
	JSON string
}

// GetPath is the file's path.
func (v *SaasNamespaceView) GetPath() string { return v.Path }

// UnmarshalJSON also keeps the text.
func (v *SaasNamespaceView) UnmarshalJSON(text []byte) error {
	v.JSON = string(text)
	return json.Unmarshal(text, &v.SaasNamespace)
}
