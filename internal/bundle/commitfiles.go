package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"qfleet/internal/base/git"
)

// committedFile is a file of a commit, as a checkout of it would list it.
type committedFile struct {
	*listed
	// file has the content, unless there is an entry already. For a link, it is the target.
	file git.File
}

// listCommit finds the files under dir that belong in a bundle, in its order. It reads only links.
func listCommit(ctx context.Context, tree *git.Tree, dir string) (files []committedFile, _ error) {
	for _, top := range []string{DataDir, ResourcesDir} {
		root, err := tree.Stat(path.Join(dir, top))
		switch {
		case errors.Is(err, fs.ErrNotExist) && top == ResourcesDir && !isIn(tree, dir, top):
			continue
		case errors.Is(err, fs.ErrNotExist), err == nil && root.Kind == git.Regular:
			return nil, fmt.Errorf("it has no %s/ directory", path.Join(dir, top))
		case err != nil:
			return nil, fmt.Errorf("%s: %w", path.Join(dir, top), err)
		case root.Kind == git.Submodule:
			return nil, fmt.Errorf("%s is a submodule, which is not fetched", root.Path)
		}
		found, err := tree.Walk(ctx, root)
		if err != nil {
			return nil, err
		}
		for _, file := range found {
			name := path.Join(top, file.Path[len(root.Path):])
			committed, err := inspectCommitted(tree, name, file)
			if err != nil {
				return nil, err
			}
			if committed.listed != nil {
				files = append(files, committed)
			}
		}
	}
	slices.SortFunc(files, func(a, b committedFile) int { return byName(a.listed, b.listed) })
	return files, nil
}

// isIn tells a link that leads nowhere from no entry at all.
func isIn(tree *git.Tree, dir, name string) bool {
	parent, err := tree.Stat(dir)
	if err != nil {
		return false
	}
	children, _ := tree.List(parent) // Stat has read it.
	return slices.ContainsFunc(children, func(f git.File) bool { return path.Base(f.Path) == name })
}

// inspectCommitted returns nothing for a file that is of no interest.
func inspectCommitted(tree *git.Tree, name string, file git.File) (committedFile, error) {
	only := func(entry *Entry) (committedFile, error) {
		return committedFile{listed: &listed{name: name, entry: entry}}, nil
	}
	var err error
	if file.Kind == git.Link {
		file, err = tree.Stat(file.Path)
	}
	switch use := UseOf(name); {
	case err == nil && file.Kind == git.Dir:
		return only(LinkedDirEntry(name))
	case err == nil && file.Kind == git.Submodule && use == Included && isDatafile(name):
		return only(UnreadableEntry(name, errors.New("it is in a submodule, which is not fetched")))
	case err == nil && file.Kind == git.Submodule:
		return only(leftOut(skipped(name, "a submodule is not fetched")))
	case use == Ignored:
		return committedFile{}, nil
	case use == Misnamed:
		return only(MisnamedEntry(name))
	case errors.Is(err, fs.ErrNotExist):
		return only(UnreadableEntry(name, ErrDanglingLink))
	case errors.Is(err, git.ErrOutside):
		return only(UnreadableEntry(name, err))
	}
	return committedFile{listed: &listed{name: name, blob: file.ID}, file: file}, err
}
