package queries

import "encoding/json"

// Provisioned is an item of externalResources: one account's resources.
type Provisioned struct {
	Provider    string      `json:"provider"`
	Provisioner Provisioner `json:"provisioner"`
	// Resources stay as the server sent them, as that form is hashed.
	Resources []json.RawMessage `json:"resources"`
}

// Provisioner is an account of AWS or of Cloudflare.
type Provisioner struct {
	Name             string   `json:"name"`
	DefaultRegion    string   `json:"resourcesDefaultRegion"`
	SupportedRegions []string `json:"supportedDeploymentRegions"`
	Settings         struct {
		Channel string `json:"channel"`
	} `json:"externalResources"`
	APICredentials *SecretRef `json:"apiCredentials"`
}
