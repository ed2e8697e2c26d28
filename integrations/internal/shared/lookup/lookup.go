// Package lookup fetches what templates ask of GitHub, S3 and the web.
package lookup

import (
	"errors"
	"net/http"
	"time"
	"unicode/utf8"

	"qfleet/internal/clients/awss3"
	"qfleet/internal/clients/githubapi"
	"qfleet/internal/clients/remote"
)

const (
	// Long enough for the namespaces of one bundle to share an answer.
	keepAnswer = 30 * time.Second
	answers    = 128
)

// Lookups keeps clients and, briefly, answers. It is safe for concurrent use.
type Lookups struct {
	web       *http.Client
	buckets   *awss3.Clients
	gitHubs   *githubapi.Clients
	files     *remote.Cache[gitHubFile, string]
	objects   *remote.Cache[s3Path, string]
	listings  *remote.Cache[s3Path, []string]
	reachable *remote.Cache[string, bool]
}

// New contacts nothing.
func New() *Lookups {
	return &Lookups{
		web:       newWebClient(),
		buckets:   awss3.NewClients(),
		gitHubs:   githubapi.NewClients(),
		files:     remote.NewCache[gitHubFile, string](answers),
		objects:   remote.NewCache[s3Path, string](answers),
		listings:  remote.NewCache[s3Path, []string](answers),
		reachable: remote.NewCache[string, bool](answers),
	}
}

func asText(content []byte) (string, error) {
	if !utf8.Valid(content) {
		return "", errors.New("it is not UTF-8 text")
	}
	return string(content), nil
}
