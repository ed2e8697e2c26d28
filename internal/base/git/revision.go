package git

import (
	"encoding/hex"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

// Head is the revision that a checkout is at, or a remote's default branch.
const Head = "HEAD"

var (
	stepPattern  = regexp.MustCompile(`([~^])(\d{0,9})`)
	stepsPattern = regexp.MustCompile(`^(?:` + stepPattern.String() + `)*$`)
	abbreviation = regexp.MustCompile(`^[0-9a-fA-F]{4,40}$`)
)

// SplitRevision parts "main~2" into the name "main" and the steps "~2".
func SplitRevision(revision string) (name, steps string) {
	name = revision
	if i := strings.IndexAny(revision, "~^"); i >= 0 {
		name, steps = revision[:i], revision[i:]
	}
	if name == "" || name == "@" {
		name = Head
	}
	return name, steps
}

// refsFor lists what a name may stand for. A branch comes before a tag, so that whoever
// may push a tag cannot take a protected branch's place.
func refsFor(name string) []string {
	refs := []string{"refs/heads/" + name, "refs/tags/" + name, "refs/remotes/" + name, "refs/remotes/" + name + "/HEAD"}
	switch {
	case name == Head, name == "ORIG_HEAD", name == "FETCH_HEAD":
		return []string{name}
	case plumbing.ReferenceName(refs[0]).Validate() != nil:
		return nil
	case strings.HasPrefix(name, "refs/"):
		return []string{name}
	}
	return refs
}

// Resolve returns the commit of a revision: a branch, a tag, HEAD, or a commit that may be
// abbreviated, and after it any ~N and ^N. go-git's own resolver is not used, as it takes a
// branch called "beef" for a commit, and ignores syntax that it does not implement.
func (r *Repository) Resolve(revision string) (string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	name, steps := SplitRevision(revision)
	id, err := r.lookUp(name)
	if err == nil {
		id, err = r.stepBack(id, steps)
	}
	if errors.Is(err, ErrUnknownRevision) {
		err = ErrUnknownRevision
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", revision, err)
	}
	return id.String(), nil
}

func (r *Repository) lookUp(name string) (plumbing.Hash, error) {
	if plumbing.IsHash(name) {
		return plumbing.NewHash(name), nil
	}
	for _, candidate := range refsFor(name) {
		ref, err := storer.ResolveReference(r.own, plumbing.ReferenceName(candidate))
		if err == nil {
			return ref.Hash(), nil
		}
		if !errors.Is(err, plumbing.ErrReferenceNotFound) {
			return plumbing.ZeroHash, err
		}
	}
	if abbreviation.MatchString(name) {
		return r.expand(strings.ToLower(name))
	}
	return plumbing.ZeroHash, ErrUnknownRevision
}

// expand returns the one commit that starts with some digits.
func (r *Repository) expand(digits string) (found plumbing.Hash, _ error) {
	wholeBytes, _ := hex.DecodeString(digits) // It leaves out an odd digit.
	for _, s := range append([]*store{r.own}, r.borrowed...) {
		s.refresh()
		ids, err := s.HashesWithPrefix(wholeBytes)
		if err != nil {
			return found, err
		}
		for _, id := range ids {
			if id == found || !strings.HasPrefix(id.String(), digits) || !r.hasCommit(id) {
				continue
			}
			if !found.IsZero() {
				return found, errors.New("more than one commit starts so; give more digits")
			}
			found = id
		}
	}
	if found.IsZero() {
		return found, ErrUnknownRevision
	}
	return found, nil
}

func (r *Repository) hasCommit(id plumbing.Hash) bool {
	_, err := r.commit(id)
	return err == nil
}

func (r *Repository) stepBack(id plumbing.Hash, steps string) (plumbing.Hash, error) {
	if !stepsPattern.MatchString(steps) {
		return id, errors.New("only ~N and ^N may follow a name")
	}
	c, err := r.commit(id)
	if err != nil {
		return id, err
	}
	for _, step := range stepPattern.FindAllStringSubmatch(steps, -1) {
		count := 1
		if step[2] != "" {
			count, _ = strconv.Atoi(step[2]) // The pattern has checked it.
		}
		parent := 0
		if step[1] == "^" && count > 0 {
			parent, count = count-1, 1
		}
		for range count {
			if parent >= len(c.ParentHashes) {
				return id, ErrUnknownRevision
			}
			if c, err = r.commit(c.ParentHashes[parent]); err != nil {
				return id, err
			}
		}
	}
	return c.Hash, nil
}
