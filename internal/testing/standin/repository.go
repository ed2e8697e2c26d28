package standin

import (
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"maps"
	"strings"
)

// repository is a Git repository.
type repository struct {
	// commits has the files of each commit, by path.
	commits  map[string]map[string]string
	branches map[string]string
	parents  map[string]string
}

// mergeBase returns the newest commit that two refs share, or "".
func (r *repository) mergeBase(a, b string) string {
	for x := r.resolve(a); x != ""; x = r.parents[x] {
		for y := r.resolve(b); y != ""; y = r.parents[y] {
			if x == y {
				return x
			}
		}
	}
	return ""
}

// resolve returns the commit of a branch, a commit or the start of one, or "".
func (r *repository) resolve(ref string) string {
	for commit := range r.commits {
		if len(ref) >= 7 && strings.HasPrefix(commit, ref) {
			return commit
		}
	}
	return r.branches[ref]
}

func (r *repository) commit(branch, parent string, changes map[string]string) string {
	files := map[string]string{}
	maps.Copy(files, r.commits[r.resolve(parent)])
	maps.Copy(files, changes)
	id := blobID(fmt.Sprint(len(r.commits), files))
	r.parents[id] = r.resolve(parent)
	r.commits[id], r.branches[branch] = files, id
	return id
}

func blobID(text string) string {
	sum := sha1.Sum([]byte(text))
	return hex.EncodeToString(sum[:])
}

// gitHost is what GitLab and GitHub share.
type gitHost struct {
	Server
	token        string
	repositories map[string]*repository
}

// Push commits files to a branch of a repository, which it creates if need be,
// and returns the commit.
func (h *gitHost) Push(name, branch string, files map[string]string) string {
	defer h.lock()()
	if h.repositories[name] == nil {
		h.repositories[name] = &repository{commits: map[string]map[string]string{}, branches: map[string]string{}, parents: map[string]string{}}
	}
	return h.repositories[name].commit(branch, branch, files)
}

// Branch starts a branch at a ref.
func (h *gitHost) Branch(name, branch, ref string) {
	defer h.lock()()
	h.repositories[name].branches[branch] = h.repositories[name].resolve(ref)
}

// Reset removes a repository.
func (h *gitHost) Reset(name string) {
	defer h.lock()()
	delete(h.repositories, name)
}

// Alias makes id another name of a branch's commit, and the one that the branch has.
func (h *gitHost) Alias(name, branch, id string) {
	defer h.lock()()
	repo := h.repositories[name]
	repo.commits[id], repo.branches[branch] = repo.commits[repo.branches[branch]], id
}

// File returns a file as it is at a ref.
func (h *gitHost) File(name, ref, path string) string {
	defer h.lock()()
	return h.repositories[name].commits[h.repositories[name].resolve(ref)][path]
}
