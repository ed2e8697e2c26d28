package gitrepo

import (
	"net/url"
	"strings"

	"qfleet/internal/core/fault"
)

// Address is the URL of a repository.
type Address struct {
	url string
	// owner and name are empty unless it is on GitHub.
	owner, name string
}

// ParseAddress takes any host with "github" in its name for GitHub.
func ParseAddress(text string) (Address, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" {
		return Address{}, fault.Permanentf("%q is not the URL of a repository", text)
	}
	if !strings.Contains(parsed.Hostname(), "github") {
		return Address{url: text}, nil
	}
	project := strings.TrimSuffix(strings.Trim(parsed.Path, "/"), ".git")
	owner, name, _ := strings.Cut(project, "/")
	if name == "" || strings.Contains(name, "/") {
		return Address{}, fault.Permanentf("%s does not end in OWNER/NAME", text)
	}
	return Address{url: text, owner: owner, name: name}, nil
}

// IsOnGitHub says whether to open it by OnGitHub, or by OnGitLab.
func (a Address) IsOnGitHub() bool { return a.name != "" }
