package external

import (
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

// stock is a fragment of the inventory. The settings give the site, and each namespace its keys.
type stock struct {
	Site *site    `json:"site,omitempty"`
	Keys []string `json:"keys,omitempty"`
}

func (c *catalog) wantInventory(where site, workersCluster string) error {
	fragments := map[string]stock{c.settings.Path: {Site: &where}}
	for _, d := range c.declared {
		fragments[d.namespace.Path] = stock{Keys: append(fragments[d.namespace.Path].Keys, d.key.String())}
	}
	for path, fragment := range fragments {
		if err := c.File(path).WantAcross(inventoryTarget, spec.Span{Via: workersCluster}, fragment); err != nil {
			return err
		}
	}
	return nil
}

// planInventory reports the items that nothing declares. It fails only a preview,
// which is where the mistake can still be kept out.
func planInventory(ctx context.Context, step *integrations.Step) (p plan.Plan, _ error) {
	fragments, err := integrations.Pieces[stock](step)
	if err != nil || step.InDoubt() {
		return p, err
	}
	var where site
	declared := map[string]bool{}
	for _, fragment := range fragments {
		if fragment.Data.Site != nil {
			where = *fragment.Data.Site
		}
		for _, k := range fragment.Data.Keys {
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
	orphans = slices.Compact(orphans)
	if len(orphans) == 0 {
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
