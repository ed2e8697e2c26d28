package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-billy/v5/memfs"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-billy/v5/util"
	"github.com/go-git/go-git/v5/plumbing"
)

const (
	// tipsFile lists the commits that were last fetched, newest first.
	tipsFile = "tips"
	tipsKept = 32
	// After a force-push the server may know no tip, but one of this many ancestors.
	ancestorsOffered = 64
)

// Mirror has the commits that were fetched from one remote, with their whole history. It
// has no branches: only Fetch knows those. It is safe for concurrent use.
type Mirror struct {
	*Repository
	// dir is empty for a mirror in memory.
	dir string
	// turn is full during a fetch. Unlike a mutex, a wait for it can be cancelled.
	turn chan struct{}
}

// NewMirror keeps its packs in dir, where it may find earlier ones, or in memory if dir is
// empty. A download then passes through a temporary file that has no name.
func NewMirror(dir string) (*Mirror, error) {
	files := memfs.New()
	if dir != "" {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, err
		}
		files = osfs.New(dir)
	}
	m := &Mirror{Repository: &Repository{own: newStore(files)}, dir: dir, turn: make(chan struct{}, 1)}
	m.removeUnfinished(time.Hour)
	return m, nil
}

// Fetch returns the commit that a revision is on the remote now, and downloads what the
// mirror lacks of it. Revisions are as for Resolve; the empty one is Head. A branch that
// has not moved costs one listing of refs, and a whole commit ID that the mirror has, nothing.
func (m *Mirror) Fetch(ctx context.Context, remote *Remote, revision string) (string, error) {
	name, steps := SplitRevision(revision)
	if plumbing.IsHash(name) && m.has(plumbing.NewHash(name)) {
		return m.Resolve(revision)
	}
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	commit, err := m.fetchName(ctx, remote, name)
	if err != nil {
		return "", err
	}
	return m.Resolve(commit + steps)
}

func (m *Mirror) fetchName(ctx context.Context, remote *Remote, name string) (commit string, _ error) {
	commit = name
	isRef := false
	err := m.fetch(ctx, remote, func(c *conversation) ([]plumbing.Hash, error) {
		object, id, found := c.lookUp(name)
		switch {
		case found && !plumbing.IsHash(name):
			commit, isRef = id.String(), true
			if m.has(id) {
				return nil, nil
			}
			return []plumbing.Hash{object}, nil
		case abbreviation.MatchString(name):
			return slices.DeleteFunc(c.branchesAndTags(), m.has), nil
		}
		return nil, fmt.Errorf("%s: %w", name, ErrUnknownRevision)
	})
	if err != nil {
		return "", err
	}
	if id := plumbing.NewHash(name); !isRef && plumbing.IsHash(name) && !m.has(id) {
		// It may be a merge request's. Not every server hands out a commit by its ID.
		err := m.fetch(ctx, remote, func(*conversation) ([]plumbing.Hash, error) { return []plumbing.Hash{id}, nil })
		if err != nil && !isRefusal(err) {
			return "", err
		}
	}
	if commit, err = m.Resolve(commit); err != nil {
		return "", fmt.Errorf("%s: %w", remote, err)
	}
	return commit, m.noteTip(commit)
}

// isRefusal has only Git's wording to go by.
func isRefusal(err error) bool { return strings.Contains(err.Error(), "not our ref") }

// fetch downloads the objects that choose picks, if any, and stores them.
func (m *Mirror) fetch(ctx context.Context, remote *Remote, choose func(*conversation) ([]plumbing.Hash, error)) error {
	var pack *os.File
	defer func() { pack.Close() }()
	err := remote.talk(ctx, func(c *conversation) error {
		wants, err := choose(c)
		if err != nil || len(wants) == 0 {
			return err
		}
		if pack, err = m.scratchFile(); err != nil {
			return err
		}
		return c.download(pack, wants, m.haves())
	})
	if err != nil || pack == nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := m.storePack(ctx, pack); err != nil {
		return fmt.Errorf("%s: cannot store what was fetched: %w", remote, err)
	}
	if err := m.compact(ctx); err != nil {
		return fmt.Errorf("%s: cannot repack the mirror: %w", remote, err)
	}
	return nil
}

// has can go by the commit alone, as a pack is stored whole or not at all.
func (m *Mirror) has(commit plumbing.Hash) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.hasCommit(commit)
}

func (m *Mirror) tips() []string {
	text, _ := util.ReadFile(m.own.Filesystem(), tipsFile) // Without it, a fetch is only larger.
	return strings.Fields(string(text))
}

func (m *Mirror) noteTip(commit string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	tips := m.tips()
	if slices.Contains(tips, commit) {
		return nil
	}
	// The new tip stands for an old one that it comes from, so a busy branch crowds out no other.
	if c, err := m.commit(plumbing.NewHash(commit)); err == nil {
		tips = slices.DeleteFunc(tips, func(tip string) bool { return slices.Contains(c.ParentHashes, plumbing.NewHash(tip)) })
	}
	tips = append([]string{commit}, tips[:min(len(tips), tipsKept-1)]...)
	return util.WriteFile(m.own.Filesystem(), tipsFile, []byte(strings.Join(tips, "\n")+"\n"), 0o600)
}

// haves lists commits whose history the server need not send.
func (m *Mirror) haves() (haves []plumbing.Hash) {
	m.mu.Lock()
	defer m.mu.Unlock()
	budget := ancestorsOffered
	for _, tip := range m.tips() {
		c, err := m.commit(plumbing.NewHash(tip))
		for ; err == nil; budget-- {
			haves = append(haves, c.Hash)
			if budget <= 0 || len(c.ParentHashes) == 0 {
				break
			}
			c, err = m.commit(c.ParentHashes[0])
		}
	}
	return haves
}

// scratchFile is gone once it is closed, however the process ends.
func (m *Mirror) scratchFile() (*os.File, error) {
	file, err := os.CreateTemp(m.dir, "git-pack-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
