package gitrepo

import (
	"net/url"
	"strings"

	"qfleet/internal/core/fault"
)

// Address is the URL of a repository.
type Address struct {
	url    string
	parsed *url.URL
	// owner and name are empty unless it is on GitHub.
	owner, name string
}

// ParseAddress takes any host with "github" in its name for GitHub.
func ParseAddress(text string) (Address, error) {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" {
		return Address{}, fault.Permanentf("%q is not the URL of a repository, such as https://git.example.com/shop/web", text)
	}
	if !strings.Contains(parsed.Hostname(), "github") {
		return Address{url: text, parsed: parsed}, nil
	}
	project := strings.TrimSuffix(strings.Trim(parsed.Path, "/"), ".git")
	owner, name, _ := strings.Cut(project, "/")
	if name == "" || strings.Contains(name, "/") {
		return Address{}, fault.Permanentf("%s does not end in OWNER/NAME", text)
	}
	return Address{url: text, parsed: parsed, owner: owner, name: name}, nil
}

// IsOnGitHub says whether to open it by OnGitHub.
func (a Address) IsOnGitHub() bool { return a.name != "" }

// IsBelow says whether it is on the GitLab instance with that URL.
func (a Address) IsBelow(instance string) bool {
	return strings.HasPrefix(a.url, strings.TrimRight(instance, "/")+"/")
}

// Host is in lower case, and has the port if the URL does.
func (a Address) Host() string { return strings.ToLower(a.parsed.Host) }
