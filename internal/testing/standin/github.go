package standin

import (
	"encoding/base64"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
)

// GitHub follows the REST API for commits and contents. Repositories are known as OWNER/NAME.
type GitHub struct{ gitHost }

// NewGitHub starts one that takes the token.
func NewGitHub(t testing.TB, token string) *GitHub {
	g := &GitHub{gitHost{token: token, repositories: map[string]*repository{}}}
	mux := http.NewServeMux()
	handle := func(path string, handler func(http.ResponseWriter, *http.Request, *repository)) {
		mux.HandleFunc("GET /repos/{owner}/{name}"+path, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+g.token {
				Reply(w, http.StatusUnauthorized, Object{"message": "Bad credentials"})
			} else if repo := g.repositories[r.PathValue("owner")+"/"+r.PathValue("name")]; repo == nil {
				Reply(w, http.StatusNotFound, Object{"message": "Not Found"})
			} else {
				handler(w, r, repo)
			}
		})
	}
	handle("/commits/{ref}", func(w http.ResponseWriter, r *http.Request, repo *repository) {
		if commit := repo.resolve(r.PathValue("ref")); commit != "" {
			Reply(w, http.StatusOK, Object{"sha": commit})
		} else {
			Reply(w, http.StatusUnprocessableEntity, Object{"message": "No commit found for SHA: " + r.PathValue("ref")})
		}
	})
	handle("/compare/{range}", func(w http.ResponseWriter, r *http.Request, repo *repository) {
		base, head, _ := strings.Cut(r.PathValue("range"), "...")
		if commit := repo.mergeBase(base, head); commit != "" {
			Reply(w, http.StatusOK, Object{"merge_base_commit": Object{"sha": commit}})
		} else {
			Reply(w, http.StatusNotFound, Object{"message": "No common ancestor between " + base + " and " + head + "."})
		}
	})
	handle("/contents/{path...}", gitHubContents)
	g.start(t, mux)
	return g
}

func gitHubContents(w http.ResponseWriter, r *http.Request, repo *repository) {
	files, wanted := repo.commits[repo.resolve(r.FormValue("ref"))], r.PathValue("path")
	if text, found := files[wanted]; found {
		Reply(w, http.StatusOK, Object{
			"type": "file", "name": path.Base(wanted), "path": wanted, "sha": blobID(text), "size": len(text),
			"encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte(text)),
		})
		return
	}
	entries := map[string]Object{}
	for name := range files {
		if rest, below := strings.CutPrefix(name, wanted+"/"); below || wanted == "" {
			first, _, deeper := strings.Cut(rest, "/")
			entries[first] = Object{"type": map[bool]string{false: "file", true: "dir"}[deeper], "name": first, "path": path.Join(wanted, first)}
		}
	}
	if len(entries) == 0 {
		Reply(w, http.StatusNotFound, Object{"message": "Not Found"})
		return
	}
	Reply(w, http.StatusOK, slices.Collect(maps.Values(entries)))
}
