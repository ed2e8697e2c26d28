package vault

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/hashicorp/vault/api"
	"github.com/hashicorp/vault/api/auth/approle"
	"github.com/hashicorp/vault/api/auth/kubernetes"

	"qfleet/internal/base/config"
	"qfleet/internal/clients/remote"
	"qfleet/internal/core/fault"
)

const podTokenPath = "/var/run/secrets/kubernetes.io/serviceaccount/token"

func (c Config) check() error {
	canLogIn := c.KubeAuthRole != ""
	if c.RoleID != "" {
		canLogIn = c.SecretID != ""
	}
	switch {
	case c.File == "":
		return fault.Permanentf("it is in Vault, and there is no config.toml with a [vault] table; pass --config")
	case c.Vault == config.Vault{}:
		return fault.Permanentf("it is in Vault, and %s has no [vault] table", c.File)
	case !remote.IsHTTP(c.Server):
		return fault.Permanentf("%s: [vault] needs a server, such as https://vault.example.com", c.File)
	case !canLogIn:
		return fault.Permanentf("%s: [vault] needs role_id and secret_id, or kube_auth_role", c.File)
	}
	return nil
}

// newAPIClient takes only certificates from the environment. The address, token
// and namespace there are those of whoever last used the vault command.
func newAPIClient(c Config) (*api.Client, error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	pool := remote.NewPool()
	pool.MaxIdleConnsPerHost = 16
	settings := &api.Config{Address: c.Server, HttpClient: &http.Client{
		Transport: pool,
		// The client follows a standby's redirect itself, and never from HTTPS to HTTP.
		CheckRedirect: remote.FollowNoRedirect,
	}}
	err := settings.ConfigureTLS(&api.TLSConfig{
		CACert: os.Getenv(api.EnvVaultCACert), CAPath: os.Getenv(api.EnvVaultCAPath),
		ClientCert: os.Getenv(api.EnvVaultClientCert), ClientKey: os.Getenv(api.EnvVaultClientKey),
	})
	if err != nil {
		return nil, fmt.Errorf("the certificates for Vault: %w", err)
	}
	// ConfigureTLS needs the bare pool.
	settings.HttpClient.Transport = remote.Transport{Base: pool}
	client, err := api.NewClient(settings)
	if err != nil {
		return nil, fmt.Errorf("the VAULT_ variables of the environment: %w", err)
	}
	client.ClearToken()
	client.ClearNamespace()
	client.SetWrappingLookupFunc(func(string, string) string { return "" })
	return client, nil
}

// loginMethod reads the pod's token anew, since the kubelet rotates it.
func loginMethod(table config.Vault) (api.AuthMethod, error) {
	if table.RoleID != "" {
		return approle.NewAppRoleAuth(table.RoleID, &approle.SecretID{FromString: table.SecretID})
	}
	path := cmp.Or(os.Getenv("KUBE_SA_TOKEN_PATH"), podTokenPath)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	jwt := strings.TrimSpace(string(text))
	if jwt == "" {
		return nil, fmt.Errorf("%s is empty", path)
	}
	return kubernetes.NewKubernetesAuth(table.KubeAuthRole,
		kubernetes.WithServiceAccountToken(jwt), kubernetes.WithMountPath(cmp.Or(table.KubeAuthMount, "kubernetes")))
}
