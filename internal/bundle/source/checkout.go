package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"qfleet/internal/base/git"
	"qfleet/internal/bundle"
)

func (s *Source) openCheckout(dir string, o Options) error {
	info, err := os.Stat(filepath.Join(dir, bundle.DataDir))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	if err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a checkout of app-interface: it has no data/ directory", dir)
	}
	confs, jsonSchemas, err := o.readSchemas()
	if err != nil {
		return err
	}
	checkout := bundle.NewCheckout(dir, confs)
	checkout.Confined = o.Confined
	s.fetch = func(ctx context.Context, last *Snapshot) (*Snapshot, error) {
		b, err := checkout.Read(ctx)
		if err != nil {
			return nil, err
		}
		latest := &Snapshot{SHA: b.ID(), Commit: b.ID()[:40], Checkout: true, Dir: checkout.Within(), bundle: b, jsonSchemas: &jsonSchemas}
		if head := checkout.Commit(); head != nil {
			latest.setCommit(*head)
		}
		if last != nil && last.SHA == latest.SHA {
			return last, nil
		}
		return latest, nil
	}
	s.at = func(revision string) (*Source, error) {
		work, within, found := git.FindWorkTree(dir)
		if !found {
			return nil, ErrNoRevisions
		}
		repo := localRepository(work.Open(), dir)
		repo.dir, repo.confs, repo.jsonSchemas = within, confs, jsonSchemas
		return repo.at(revision)
	}
	return nil
}

// Uncommitted reports whether it is of a checkout whose files are no commit's.
func (s *Snapshot) Uncommitted() bool { return s.Checkout && strings.HasPrefix(s.SHA, s.Commit) }
