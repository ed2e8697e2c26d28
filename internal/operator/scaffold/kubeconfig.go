package scaffold

import (
	"cmp"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"

	"qfleet/internal/base/words"
)

// FromKubeconfig returns the cluster of a context. An empty path means KUBECONFIG or else
// ~/.kube/config, and an empty context the current one. It runs no plugin and contacts nothing.
func FromKubeconfig(path, context string) (Cluster, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	rules.MigrationRules = nil // They write to the home directory.
	rules.WarnIfAllMissing = false
	cluster, err := load(rules, context)
	if err != nil {
		return Cluster{}, fmt.Errorf("kubeconfig %s: %w", strings.Join(rules.GetLoadingPrecedence(), ", "), err)
	}
	cluster.Kubeconfig = path
	return cluster, nil
}

func load(rules *clientcmd.ClientConfigLoadingRules, context string) (Cluster, error) {
	config, err := rules.Load()
	if err != nil {
		return Cluster{}, withoutContent(err)
	}
	context = cmp.Or(context, config.CurrentContext)
	chosen, err := chooseContext(config, context)
	if err != nil {
		return Cluster{}, err
	}
	server := config.Clusters[chosen.Cluster]
	if server == nil {
		return Cluster{}, fmt.Errorf("the context %q names the cluster %q, which is not there", context, chosen.Cluster)
	}
	cluster := Cluster{Name: clusterName(context), Context: context}
	if err := cluster.takeServer(server); err != nil {
		return Cluster{}, fmt.Errorf("the cluster %q: %w", chosen.Cluster, err)
	}
	if cluster.Token, err = tokenOf(config.AuthInfos[chosen.AuthInfo]); err != nil {
		return Cluster{}, fmt.Errorf("the user %q: %w", chosen.AuthInfo, err)
	}
	return cluster, nil
}

var yamlLine = regexp.MustCompile(`yaml: (line \d+: )`)

// withoutContent replaces the loader's error, which can quote the file.
func withoutContent(err error) error {
	for _, plain := range []error{fs.ErrNotExist, fs.ErrPermission} {
		if errors.Is(err, plain) {
			return plain
		}
	}
	place := ""
	if match := yamlLine.FindStringSubmatch(err.Error()); match != nil {
		place = match[1]
	}
	return errors.New(place + "it is not a valid kubeconfig; 'kubectl config view' says why")
}

func chooseContext(config *api.Config, name string) (*api.Context, error) {
	names := slices.Sorted(maps.Keys(config.Contexts))
	switch {
	case len(names) == 0:
		return nil, errors.New("it is absent or has no context")
	case name == "":
		return nil, fmt.Errorf("it has no current context; pass --context with one of %s", words.Some(names))
	case config.Contexts[name] == nil:
		return nil, fmt.Errorf("it has no context %q, only %s%s", name, words.Some(names), words.DidYouMean(name, names))
	}
	return config.Contexts[name], nil
}

func (c *Cluster) takeServer(server *api.Cluster) (err error) {
	address, err := url.Parse(server.Server)
	switch {
	case err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http":
		return errors.New("its server is not a URL like https://api.example.com:6443")
	case address.User != nil || address.RawQuery != "":
		return errors.New("its server's URL has a user or a query, which could be a credential and would be committed")
	case address.Scheme == "http":
		c.warn("the server's URL is http://, so the token is sent unencrypted")
	}
	c.Server, c.ServerName, c.Insecure = server.Server, server.TLSServerName, server.InsecureSkipTLSVerify
	if server.ProxyURL != "" {
		c.warn("the kubeconfig's proxy-url is not copied; give it to qfleet as HTTPS_PROXY")
	}
	if c.Insecure {
		c.warn("the kubeconfig turns TLS verification off, so data/clusters/" + c.Name + ".yml does too")
		return nil
	}
	c.CA, err = authorityOf(server)
	return err
}

func (c *Cluster) warn(text string) { c.Warnings = append(c.Warnings, text) }

// authorityOf returns only the certificates, whatever else their file holds.
func authorityOf(server *api.Cluster) (_ string, err error) {
	text := server.CertificateAuthorityData
	if len(text) == 0 {
		if server.CertificateAuthority == "" {
			return "", nil
		}
		if text, err = os.ReadFile(server.CertificateAuthority); err != nil {
			return "", fmt.Errorf("its certificate-authority: %w", err)
		}
	}
	certificates, err := cert.ParseCertsPEM(text)
	if err != nil {
		return "", errors.New("its certificate-authority is not a certificate in PEM")
	}
	var out []byte
	for _, certificate := range certificates {
		out = append(out, pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: certificate.Raw})...)
	}
	return string(out), nil
}

// tokenOf returns "" for a user who logs in another way. So it does for one who acts
// as somebody else, as the bare token would have other rights than the context.
func tokenOf(user *api.AuthInfo) (string, error) {
	if user == nil || user.Impersonate != "" {
		return "", nil
	}
	if user.TokenFile == "" {
		return strings.TrimSpace(user.Token), nil
	}
	text, err := os.ReadFile(user.TokenFile)
	if err != nil {
		return "", fmt.Errorf("its tokenFile: %w", err)
	}
	return strings.TrimSpace(string(text)), nil
}
