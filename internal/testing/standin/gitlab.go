package standin

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// GitLab follows the REST API, v4. Projects are known by path, and their default branch is main.
type GitLab struct {
	gitHost
	requests []*MergeRequest
}

// MergeRequest is one of any project's.
type MergeRequest struct {
	ID           int    `json:"id"`
	IID          int    `json:"iid"`
	Title        string `json:"title"`
	Description  string `json:"description"`
	State        string `json:"state"`
	SourceBranch string `json:"source_branch"`
	TargetBranch string `json:"target_branch"`
	RemoveSource bool   `json:"remove_source_branch"`
	WebURL       string `json:"web_url"`
	// Labels are as they were sent, with commas between.
	Labels string `json:"-"`
}

// NewGitLab starts one that takes the token.
func NewGitLab(t testing.TB, token string) *GitLab {
	g := &GitLab{gitHost: gitHost{token: token, repositories: map[string]*repository{}}}
	mux := http.NewServeMux()
	handle := func(method, path string, handler func(http.ResponseWriter, *http.Request, *repository)) {
		mux.HandleFunc(method+" /api/v4/projects/{project}"+path, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Private-Token") != g.token {
				gitLabError(w, http.StatusUnauthorized, "401 Unauthorized")
			} else if repo := g.repositories[r.PathValue("project")]; repo == nil {
				gitLabError(w, http.StatusNotFound, "404 Project Not Found")
			} else {
				handler(w, r, repo)
			}
		})
	}
	handle("GET", "", func(w http.ResponseWriter, r *http.Request, _ *repository) {
		Reply(w, http.StatusOK, Object{"id": 1, "path_with_namespace": r.PathValue("project"), "default_branch": "main"})
	})
	handle("GET", "/repository/files/{path}", gitLabFile)
	handle("GET", "/repository/files/{path}/raw", gitLabRawFile)
	handle("GET", "/repository/archive.tar.gz", gitLabArchive)
	handle("GET", "/repository/commits", func(w http.ResponseWriter, r *http.Request, repo *repository) {
		commits := []Object{}
		if commit := repo.resolve(r.FormValue("ref_name")); commit != "" {
			commits = append(commits, Object{"id": commit})
		}
		Reply(w, http.StatusOK, commits)
	})
	handle("GET", "/repository/merge_base", func(w http.ResponseWriter, r *http.Request, repo *repository) {
		if refs := r.URL.Query()["refs[]"]; len(refs) < 2 {
			gitLabError(w, http.StatusBadRequest, "Provide at least 2 refs")
		} else if commit := repo.mergeBase(refs[0], refs[1]); commit != "" {
			Reply(w, http.StatusOK, Object{"id": commit})
		} else {
			gitLabError(w, http.StatusNotFound, "404 Merge Base Not Found")
		}
	})
	handle("POST", "/repository/commits", gitLabCommit)
	handle("GET", "/merge_requests", g.listRequests)
	handle("POST", "/merge_requests", g.openRequest)
	g.start(t, mux)
	return g
}

func gitLabError(w http.ResponseWriter, status int, message string) {
	Reply(w, status, Object{"message": message})
}

// MergeRequests returns all that were ever opened.
func (g *GitLab) MergeRequests() (all []MergeRequest) {
	defer g.lock()()
	for _, request := range g.requests {
		all = append(all, *request)
	}
	return all
}

// Open opens a merge request for a branch, as someone else would.
func (g *GitLab) Open(title, branch string) {
	defer g.lock()()
	g.add(&MergeRequest{Title: title, SourceBranch: branch, TargetBranch: "main"})
}

func (g *GitLab) add(request *MergeRequest) {
	request.IID, request.State = len(g.requests)+1, "opened"
	request.ID, request.WebURL = 1000+request.IID, fmt.Sprint(g.URL, "/-/merge_requests/", request.IID)
	g.requests = append(g.requests, request)
}

// Merge fast-forwards a project's main branch to that of a request.
func (g *GitLab) Merge(project string, iid int) {
	defer g.lock()()
	request, repo := g.requests[iid-1], g.repositories[project]
	request.State, repo.branches["main"] = "merged", repo.branches[request.SourceBranch]
	delete(repo.branches, request.SourceBranch)
}

func gitLabFile(w http.ResponseWriter, r *http.Request, repo *repository) {
	commit := repo.resolve(r.FormValue("ref"))
	text, found := repo.commits[commit][r.PathValue("path")]
	if !found {
		gitLabError(w, http.StatusNotFound, "404 File Not Found")
		return
	}
	// The text stands in for the commit that last changed it.
	Reply(w, http.StatusOK, Object{
		"file_path": r.PathValue("path"), "encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte(text)),
		"size": len(text), "commit_id": commit, "last_commit_id": blobID(text),
	})
}

func gitLabRawFile(w http.ResponseWriter, r *http.Request, repo *repository) {
	if text, found := repo.commits[repo.resolve(r.FormValue("ref"))][r.PathValue("path")]; found {
		fmt.Fprint(w, text)
	} else {
		gitLabError(w, http.StatusNotFound, "404 File Not Found")
	}
}

// gitLabArchive ignores its writers' errors, which say that the client has gone.
func gitLabArchive(w http.ResponseWriter, r *http.Request, repo *repository) {
	commit := repo.resolve(r.FormValue("sha"))
	if commit == "" {
		gitLabError(w, http.StatusNotFound, "404 File Not Found")
		return
	}
	zipped := gzip.NewWriter(w)
	defer zipped.Close()
	archive := tar.NewWriter(zipped)
	defer archive.Close()
	top := "project-" + commit + "/"
	_ = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": commit}})
	_ = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: top})
	for name, text := range repo.commits[commit] {
		if below := r.FormValue("path"); below == "" || strings.HasPrefix(name, below+"/") {
			_ = archive.WriteHeader(&tar.Header{Name: top + name, Size: int64(len(text))})
			fmt.Fprint(archive, text)
		}
	}
}

func gitLabCommit(w http.ResponseWriter, r *http.Request, repo *repository) {
	var body struct {
		Branch      string
		StartBranch string `json:"start_branch"`
		Force       bool
		Actions     []struct {
			Action, Content string
			FilePath        string `json:"file_path"`
			LastCommitID    string `json:"last_commit_id"`
		}
	}
	err := json.NewDecoder(r.Body).Decode(&body)
	parent := cmp.Or(body.StartBranch, body.Branch)
	if err != nil || repo.resolve(parent) == "" || parent != body.Branch && repo.resolve(body.Branch) != "" && !body.Force {
		gitLabError(w, http.StatusBadRequest, "You can only create or edit files when you are on a branch, and it must not exist yet")
		return
	}
	changes := map[string]string{}
	for _, action := range body.Actions {
		old, exists := repo.commits[repo.resolve(parent)][action.FilePath]
		if action.Action != "update" || !exists || action.LastCommitID != "" && action.LastCommitID != blobID(old) {
			gitLabError(w, http.StatusBadRequest, "The file has changed since you started editing it")
			return
		}
		changes[action.FilePath] = action.Content
	}
	Reply(w, http.StatusCreated, Object{"id": repo.commit(body.Branch, parent, changes)})
}

func (g *GitLab) listRequests(w http.ResponseWriter, r *http.Request, _ *repository) {
	open := slices.DeleteFunc(slices.Clone(g.requests), func(request *MergeRequest) bool {
		return request.State != cmp.Or(r.FormValue("state"), request.State)
	})
	page, _ := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
	size, _ := strconv.Atoi(cmp.Or(r.FormValue("per_page"), "20"))
	if page*size < len(open) {
		w.Header().Set("X-Next-Page", strconv.Itoa(page+1))
	}
	Reply(w, http.StatusOK, append([]*MergeRequest{}, pageOf(open, page, size)...))
}

func (g *GitLab) openRequest(w http.ResponseWriter, r *http.Request, repo *repository) {
	request := &MergeRequest{}
	switch err := json.NewDecoder(r.Body).Decode(&struct {
		*MergeRequest
		Labels *string
	}{request, &request.Labels}); {
	case err != nil || request.Title == "" || repo.branches[request.SourceBranch] == "" || repo.branches[request.TargetBranch] == "":
		gitLabError(w, http.StatusBadRequest, "title, source_branch and target_branch are required")
	case slices.ContainsFunc(g.requests, func(other *MergeRequest) bool {
		return other.State == "opened" && other.SourceBranch == request.SourceBranch
	}):
		gitLabError(w, http.StatusConflict, "Another open merge request already exists for this source branch")
	default:
		g.add(request)
		Reply(w, http.StatusCreated, request)
	}
}
