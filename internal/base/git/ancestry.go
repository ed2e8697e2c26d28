package git

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/go-git/go-git/v5/plumbing"
)

// graph has commits with all of their ancestors. go-git's own walks go by commit time.
type graph struct {
	nodes map[plumbing.Hash]*node
	// cut is set if a parent was missing, as in a shallow clone. It may come later.
	cut bool
}

type node struct {
	id      plumbing.Hash
	parents []*node
	// generation is higher than that of each ancestor.
	generation int
}

// node adds a commit to the graph. The first call reads the whole history, later ones what is new.
func (r *Repository) node(ctx context.Context, id plumbing.Hash) (*node, error) {
	tip, err := r.commit(id)
	if err != nil {
		return nil, err
	}
	nodes := r.graph.nodes
	waiting := map[plumbing.Hash][]plumbing.Hash{} // commits, for their parents to be added
	for stack := []plumbing.Hash{tip.Hash}; len(stack) > 0; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		top := stack[len(stack)-1]
		parents, isWaiting := waiting[top]
		if nodes[top] != nil || isWaiting {
			stack = stack[:len(stack)-1]
			delete(waiting, top)
			r.graph.add(top, parents)
			continue
		}
		c, err := r.commit(top)
		switch {
		case errors.Is(err, ErrUnknownRevision):
			r.graph.cut = true
			stack = stack[:len(stack)-1]
		case err != nil:
			return nil, err
		default:
			waiting[top] = c.ParentHashes
			stack = append(stack, c.ParentHashes...)
		}
	}
	return nodes[tip.Hash], nil
}

func (g graph) add(id plumbing.Hash, parents []plumbing.Hash) {
	if g.nodes[id] != nil {
		return
	}
	added := &node{id: id}
	for _, id := range parents {
		if parent := g.nodes[id]; parent != nil {
			added.parents = append(added.parents, parent)
			added.generation = max(added.generation, parent.generation+1)
		}
	}
	g.nodes[id] = added
}

// sides says which of two commits lead to a third.
type sides uint8

const (
	fromTip sides = 1 << iota
	fromBase
)

// descend visits the ancestors of two commits, each before its own, until visit returns false
// or has had one that is common to both and all that are the tip's alone. base may be empty.
func (r *Repository) descend(ctx context.Context, base, tip string, visit func(id string, from sides) bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.graph.nodes == nil || r.graph.cut {
		r.graph = graph{nodes: map[plumbing.Hash]*node{}}
	}
	var queue []*node // by generation
	reached := map[*node]sides{}
	reach := func(n *node, from sides) {
		if reached[n] == 0 {
			i, _ := slices.BinarySearchFunc(queue, n, func(a, b *node) int { return cmp.Compare(a.generation, b.generation) })
			queue = slices.Insert(queue, i, n)
		}
		reached[n] |= from
	}
	for i, id := range []string{tip, base} {
		if id == "" {
			continue
		}
		n, err := r.node(ctx, plumbing.NewHash(id))
		if err != nil {
			return err
		}
		reach(n, fromTip<<i)
	}

	metCommon := false
	isTipsAlone := func(n *node) bool { return reached[n] == fromTip }
	for len(queue) > 0 && (!metCommon || slices.ContainsFunc(queue, isTipsAlone)) {
		n := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		if !visit(n.id.String(), reached[n]) {
			break
		}
		metCommon = metCommon || reached[n] == fromTip|fromBase
		for _, parent := range n.parents {
			reach(parent, reached[n])
		}
	}
	return nil
}

// Between lists up to limit of the commits that tip has and base lacks, each before its
// ancestors, as `git log base..tip` does. An empty base lacks all.
func (r *Repository) Between(ctx context.Context, base, tip string, limit int) (commits []string, _ error) {
	err := r.descend(ctx, base, tip, func(id string, from sides) bool {
		if from == fromTip {
			commits = append(commits, id)
		}
		return len(commits) < limit
	})
	return commits, err
}

// IsAncestor reports whether descendant is ancestor, or comes from it.
func (r *Repository) IsAncestor(ctx context.Context, ancestor, descendant string) (bool, error) {
	lacking, err := r.Between(ctx, descendant, ancestor, 1)
	return err == nil && len(lacking) == 0, err
}

// MergeBase returns a common ancestor from which no other one comes, or "" if there is none.
func (r *Repository) MergeBase(ctx context.Context, a, b string) (base string, _ error) {
	err := r.descend(ctx, a, b, func(id string, from sides) bool {
		if from == fromTip|fromBase {
			base = id
		}
		return base == ""
	})
	return base, err
}
