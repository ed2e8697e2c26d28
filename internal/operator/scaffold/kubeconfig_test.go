package scaffold

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
)

func authority(t *testing.T) string {
	t.Helper()
	certificate, _, err := cert.GenerateSelfSignedCertKey("api.example.com", nil, nil)
	require.NoError(t, err)
	return string(certificate)
}

const server = `server: "https://api.example.com"`

func kubeconfig(cluster, user string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: stage
contexts: [{name: stage, context: {cluster: c, user: u}}, {name: broken, context: {cluster: gone}}]
clusters: [{name: c, cluster: {%s}}]
users: [{name: u, user: {%s}}]
`, cluster, user)
}

func TestContextsGiveSoundNames(t *testing.T) {
	for context, want := range map[string]string{
		"kind-kind": "kind-kind",
		"arn:aws:eks:eu-west-1:123456789012:cluster/Prod_1": "prod-1",
		"someone@example.com@shop.eu-west-1.eksctl.io":      "shop",
		"gke_my-project_europe-west1-b_shop":                "shop",
		"default/api-x:6443/kube:admin":                     "api-x",
		"/api-x-example-com:443/someone@example.com":        "api-x-example-com",
		"kubernetes-admin@kubernetes":                       "kubernetes",
		"../../etc":                                         "etc",
		"Stage (EU)":                                        "stage-eu",
		"本番":                                                "cluster",
		strings.Repeat("a", 62) + ".b":                      strings.Repeat("a", 62),
	} {
		assert.Equal(t, want, clusterName(context), context)
	}
}

func TestWhatIsTakenFromAKubeconfig(t *testing.T) {
	dir, ca := t.TempDir(), authority(t)
	put(t, filepath.Join(dir, "ca.crt"), "A comment with '''\r\n"+strings.ReplaceAll(ca, "\n", "\r\n"))
	put(t, filepath.Join(dir, "token"), "from-file\r\n")
	for name, c := range map[string]struct {
		text    string
		want    Cluster
		warning string
	}{
		"a token":              {text: kubeconfig(server, "token: abc"), want: Cluster{Token: "abc"}},
		"saved on Windows":     {text: "\ufeff" + strings.ReplaceAll(kubeconfig(server, "token: abc"), "\n", "\r\n"), want: Cluster{Token: "abc"}},
		"files beside it":      {text: kubeconfig(server+", certificate-authority: ca.crt", "tokenFile: token"), want: Cluster{CA: ca, Token: "from-file"}},
		"an inline CA":         {text: kubeconfig(server+", certificate-authority-data: "+base64.StdEncoding.EncodeToString([]byte(ca)), ""), want: Cluster{CA: ca}},
		"a server name":        {text: kubeconfig(server+", tls-server-name: inner", ""), want: Cluster{ServerName: "inner"}},
		"a client certificate": {text: kubeconfig(server, "client-certificate-data: YQ==, client-key-data: YQ==")},
		"a plugin":             {text: kubeconfig(server, "exec: {command: /nowhere, apiVersion: client.authentication.k8s.io/v1}")},
		"impersonation":        {text: kubeconfig(server, "token: abc, as: reader")},
		"no verification":      {text: kubeconfig(server+", insecure-skip-tls-verify: true", ""), want: Cluster{Insecure: true}, warning: "turns TLS verification off"},
		"a proxy":              {text: kubeconfig(server+`, proxy-url: "http://proxy.example.com"`, ""), warning: "HTTPS_PROXY"},
	} {
		t.Run(name, func(t *testing.T) {
			path := put(t, filepath.Join(dir, name), c.text)
			got, err := FromKubeconfig(path, "")
			require.NoError(t, err)
			if c.warning != "" {
				assert.Contains(t, strings.Join(got.Warnings, "\n"), c.warning)
				got.Warnings = nil
			}
			want := c.want
			want.Name, want.Server, want.Context, want.Kubeconfig = "stage", "https://api.example.com", "stage", path
			assert.Equal(t, want, got)
		})
	}
}

func TestTheFilesOfKUBECONFIGAreMerged(t *testing.T) {
	dir := t.TempDir()
	first := put(t, filepath.Join(dir, "first"), "contexts: [{name: prod, context: {cluster: c, user: admin}}]\nusers: [{name: admin, user: {token: other}}]")
	second := put(t, filepath.Join(dir, "second"), kubeconfig(server, "token: abc"))
	t.Setenv("KUBECONFIG", strings.Join([]string{first, filepath.Join(dir, "absent"), second}, string(os.PathListSeparator)))
	for context, token := range map[string]string{"": "abc", "prod": "other"} {
		got, err := FromKubeconfig("", context)
		require.NoError(t, err)
		assert.Equal(t, token, got.Token)
	}
}

func TestABadKubeconfigIsExplainedAndNotQuoted(t *testing.T) {
	good := kubeconfig(server, "token: s3cret")
	for _, c := range []struct{ text, context, want string }{
		{"", "", "has no context"},
		{good, "stgae", `no context "stgae", only broken, stage; did you mean "stage"?`},
		{good, "broken", `names the cluster "gone"`},
		{strings.Replace(good, "current-context: stage", "", 1), "", "pass --context"},
		{good + "oops: [\n", "", "line 7: it is not a valid kubeconfig"},
		{"kind: s3cret", "", "not a valid kubeconfig"},
		{kubeconfig("server: api.example.com", ""), "", "not a URL"},
		{kubeconfig(`server: "https://me:s3cret@api.example.com"`, ""), "", "would be committed"},
		{kubeconfig(server+", certificate-authority: gone.crt", ""), "", "gone.crt"},
		{kubeconfig(server+", certificate-authority-data: YQ==", ""), "", "not a certificate"},
		{kubeconfig(server, "tokenFile: gone"), "", "tokenFile"},
	} {
		path := put(t, filepath.Join(t.TempDir(), "config"), c.text)
		_, err := FromKubeconfig(path, c.context)
		require.ErrorContains(t, err, c.want)
		assert.ErrorContains(t, err, path)
		assert.NotContains(t, err.Error(), "s3cret")
	}
	_, err := FromKubeconfig(filepath.Join(t.TempDir(), "absent"), "")
	assert.ErrorContains(t, err, "does not exist")
}
