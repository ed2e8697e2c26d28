package external

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"qfleet/integrations"
	"qfleet/internal/base/words"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/plan"
)

// inventoryTarget compares the table with the bundle.
var inventoryTarget = spec.Target{Kind: kind, Name: "inventory"}

// stock is a piece of the inventory. The settings give the site, and each namespace its keys.
type stock struct {
	Site *site    `json:"site,omitempty"`
	Keys []string `json:"keys,omitempty"`
}

func (c *catalog) wantInventory(where site, via string) error {
	pieces := map[string]stock{c.settings.Path: {Site: &where}}
	for _, d := range c.declared {
		pieces[d.namespace.Path] = stock{Keys: append(pieces[d.namespace.Path].Keys, d.key.String())}
	}
	for path, piece := range pieces {
		if err := c.File(path).WantAcross(inventoryTarget, spec.Span{Via: via}, piece); err != nil {
			return err
		}
	}
	return nil
}

// planInventory reports the items that nothing declares. It fails only a preview,
// which is where the mistake can still be kept out.
func planInventory(ctx context.Context, step *integrations.Step) (p plan.Plan, _ error) {
	pieces, err := integrations.Pieces[stock](step)
	if err != nil || step.InDoubt() {
		return p, err
	}
	var where site
	declared := map[string]bool{}
	for _, piece := range pieces {
		where = *cmp.Or(piece.Data.Site, &where)
		for _, k := range piece.Data.Keys {
			declared[k] = true
		}
	}
	t, err := openTable(ctx, step, where)
	if err != nil {
		return p, err
	}
	keys, err := t.keys(ctx)
	if err != nil {
		return p, err
	}
	var orphans []string
	for _, k := range keys {
		if !declared[k.String()] {
			orphans = append(orphans, k.String())
		}
	}
	slices.Sort(orphans)
	if orphans = slices.Compact(orphans); len(orphans) == 0 {
		return p, nil
	}
	report := fault.Permanentf("%s in the table %s, but in no namespace, and left alone (to destroy one, declare it with delete: true): %s",
		words.Count(len(orphans), "resource"), where.Table, strings.Join(orphans, ", "))
	if step.Previewing() {
		return p, report
	}
	p.Notef("%v", report)
	return p, nil
}
