package scaffold

import (
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"qfleet/internal/base/words"
)

// Result is what Init has written, and what is left to do. It holds no credential.
type Result struct {
	Directory string   `json:"directory"`
	Files     []string `json:"files"`
	Cluster   string   `json:"cluster"`
	Server    string   `json:"server"`
	HasToken  bool     `json:"hasToken"`
	// TokenCommands make a token and add it to config.toml, if the kubeconfig had none.
	TokenCommands []string `json:"tokenCommands,omitempty"`
	Warnings      []string `json:"warnings,omitempty"`
}

func newResult(dir string, cluster Cluster, files []file) Result {
	r := Result{Directory: dir, Cluster: cluster.Name, Server: cluster.Server, HasToken: cluster.Token != "", Warnings: cluster.Warnings}
	for _, f := range files {
		r.Files = append(r.Files, f.path)
	}
	slices.Sort(r.Files)
	if cluster.Context != "" && !r.HasToken {
		r.TokenCommands = tokenCommands(cluster, filepath.Join(dir, configFile))
	}
	return r
}

// tokenCommands rest on the cluster's table being the last of config.toml. They keep the token off the screen.
func tokenCommands(cluster Cluster, config string) []string {
	kubectl := "kubectl"
	if cluster.Kubeconfig != "" {
		kubectl += " --kubeconfig " + shellWord(cluster.Kubeconfig)
	}
	kubectl += " --context " + shellWord(cluster.Context)
	return []string{
		kubectl + " -n kube-system create serviceaccount qfleet",
		kubectl + " create clusterrolebinding qfleet --clusterrole cluster-admin --serviceaccount kube-system:qfleet",
		"token=$(" + kubectl + " -n kube-system create token qfleet --duration 720h) &&",
		`  echo "token = '$token'" >> ` + shellWord(config),
	}
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Print writes the result for a person.
func (r Result) Print(w io.Writer) {
	say := func(format string, args ...any) { fmt.Fprintln(w, words.Printable(fmt.Sprintf(format, args...))) }
	commands := func(lines ...string) {
		say("")
		for _, line := range lines {
			say("    %s", line)
		}
		say("")
	}

	say("Wrote %s to %s, with the cluster %s at %s.", words.Count(len(r.Files), "file"), r.Directory, r.Cluster, r.Server)
	for _, warning := range r.Warnings {
		say("Warning: %s.", warning)
	}
	switch {
	case r.HasToken:
		say("The kubeconfig's token is in %s, which Git ignores. It may expire with your login.", configFile)
	case len(r.TokenCommands) > 0:
		say("qfleet needs a token, and the kubeconfig has none to copy. This makes one for a cluster admin, for 30 days at most:")
		commands(r.TokenCommands...)
	default:
		say("That is a placeholder. Put your cluster's address in data/clusters/%s.yml and %s, and its token in the latter.", r.Cluster, configFile)
	}
	say("Next:")
	commands("cd "+shellWord(r.Directory),
		"qfleet validate --bundle .",
		"qfleet plan --bundle . --config "+configFile,
		"qfleet up --once --bundle . --config "+configFile)
}
