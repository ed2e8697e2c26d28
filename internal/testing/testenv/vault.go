package testenv

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/vault/api"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/localcluster"
)

// VaultServer is a real Vault that keeps its data in memory.
type VaultServer struct {
	URL string
	// Root is a client with the root token.
	Root *api.Client

	everything string
}

// Vault starts a Vault without key-value mounts, for the length of the test.
func Vault(t testing.TB) *VaultServer {
	t.Helper()
	v := &VaultServer{}
	// Another process may take the port before Vault does.
	for tries := 1; ; tries++ {
		log, up := v.start(t)
		if up {
			break
		}
		require.Less(t, tries, 3, "vault does not start:\n%s", log)
	}
	require.NoError(t, v.Root.Sys().Unmount("secret"))
	require.NoError(t, v.Root.Sys().EnableAuthWithOptions("approle", &api.EnableAuthOptions{Type: "approle"}))
	v.everything = v.AppRole(t, "everything", `path "*" { capabilities = ["create", "read", "update", "delete", "list"] }`, nil)
	return v
}

func (v *VaultServer) start(t testing.TB) (log string, up bool) {
	program, home, token := Program(t, "vault"), t.TempDir(), rand.Text()
	address, err := localcluster.FreeAddress()
	require.NoError(t, err)
	output, err := os.Create(filepath.Join(home, "vault.log"))
	require.NoError(t, err)
	defer output.Close()

	cmd := exec.Command(program, "server", "-dev", "-dev-no-store-token", "-dev-listen-address="+address, "-dev-root-token-id="+token)
	// Without a bus address, a keyring library in Vault would start a D-Bus daemon.
	cmd.Env = []string{"HOME=" + home, "DBUS_SESSION_BUS_ADDRESS=disabled:", "AWS_EC2_METADATA_DISABLED=true"}
	cmd.Dir, cmd.Stdout, cmd.Stderr = home, output, output
	server, err := localcluster.StartCommand(cmd)
	require.NoError(t, err)
	t.Cleanup(server.Kill)
	Eventually(t, "vault to start", func() bool {
		text, _ := os.ReadFile(output.Name())
		log = string(text)
		up = strings.Contains(log, "Root Token: ")
		return up || server.Err() != nil
	})

	v.URL = "http://" + address
	v.Root, err = api.NewClient(&api.Config{Address: v.URL})
	require.NoError(t, err)
	v.Root.SetToken(token)
	v.Root.ClearNamespace()
	return log, up
}

// Do writes to any path of the API as root, and returns the answer's data.
func (v *VaultServer) Do(t testing.TB, path string, body map[string]any) map[string]any {
	t.Helper()
	answer, err := v.Root.Logical().Write(path, body)
	require.NoError(t, err)
	if answer == nil {
		return nil
	}
	return answer.Data
}

// AppRole makes a role with a policy and further settings, such as token_ttl.
// It returns the role's lines of a [vault] table.
func (v *VaultServer) AppRole(t testing.TB, name, policy string, settings map[string]any) string {
	t.Helper()
	role, id := "auth/approle/role/"+name, rand.Text()
	require.NoError(t, v.Root.Sys().PutPolicy(name, policy))
	v.Do(t, role, map[string]any{"token_policies": name, "role_id": id})
	if settings != nil {
		v.Do(t, role, settings)
	}
	return fmt.Sprintf("role_id = %q\nsecret_id = %q\n", id, v.Do(t, role+"/secret-id", nil)["secret_id"])
}

// Config returns the [vault] table of an AppRole that may read and write
// everything. serverURL is URL, or that of a proxy.
func (v *VaultServer) Config(serverURL string) string {
	return fmt.Sprintf("[vault]\nserver = %q\n%s", serverURL, v.everything)
}

// Mount adds a key-value engine of version 1 or 2.
func (v *VaultServer) Mount(t testing.TB, name string, version int) {
	t.Helper()
	require.NoError(t, v.Root.Sys().Mount(name, &api.MountInput{Type: "kv", Options: map[string]string{"version": strconv.Itoa(version)}}))
	if version == 2 {
		// A new mount refuses requests until it has upgraded itself.
		Eventually(t, "the mount "+name, func() bool {
			_, err := v.Root.Logical().Read(name + "/config")
			return err == nil
		})
	}
}

// apiPath returns where a secret is read and written.
func (v *VaultServer) apiPath(t testing.TB, path string) (_ string, versioned bool) {
	t.Helper()
	mounts, err := v.Root.Sys().ListMounts()
	require.NoError(t, err)
	name, rest, _ := strings.Cut(path, "/")
	if mount := mounts[name+"/"]; mount != nil && mount.Options["version"] == "2" {
		return name + "/data/" + rest, true
	}
	return path, false
}

// Put stores a secret. On KV v2 that is its next version.
func (v *VaultServer) Put(t testing.TB, path string, fields map[string]any) {
	t.Helper()
	path, versioned := v.apiPath(t, path)
	if versioned {
		fields = map[string]any{"data": fields}
	}
	v.Do(t, path, fields)
}

// Get returns a secret's latest fields, or nil if there are none. Numbers come
// as json.Number.
func (v *VaultServer) Get(t testing.TB, path string) map[string]any {
	t.Helper()
	path, versioned := v.apiPath(t, path)
	secret, err := v.Root.Logical().Read(path)
	require.NoError(t, err)
	if secret == nil {
		return nil
	}
	if versioned {
		fields, _ := secret.Data["data"].(map[string]any)
		return fields
	}
	return secret.Data
}
