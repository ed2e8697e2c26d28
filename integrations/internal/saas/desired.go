package saas

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/gitrepo"
	"qfleet/internal/core/spec"
)

// draft gathers one deploy, and its steps on namespaces.
type draft struct {
	deploy
	placements map[spec.Target]*placement
	promoter   promoter
}

func (c *catalog) wantFile(file *queries.SaasFile, entries []*entry) error {
	p, r, err := c.policyOf(file)
	if err != nil {
		return err
	}
	drafts, disabled, perCluster := map[spec.Target]*draft{}, map[spec.Target]bool{}, map[string][]string{}
	for _, e := range entries {
		if seen := perCluster[e.place().Cluster]; len(seen) < 2 { // It only matters whether there are several.
			perCluster[e.place().Cluster] = appendNew(seen, e.place().Name)
		}
		if queries.Value(e.declared.Disable) {
			disabled[e.place()] = true
			continue
		}
		d := drafts[e.deploy()]
		if d == nil {
			d = &draft{placements: map[spec.Target]*placement{}, deploy: deploy{
				policy: p, Environment: e.namespace.Environment.Name, Slack: audienceOf(file), Namespaces: map[string]string{}, Channels: map[string][]publisher{},
			}}
			drafts[e.deploy()] = d
		}
		if err := c.add(d, e); err != nil {
			return err
		}
	}
	f := c.File(file.Path)
	for _, target := range slices.SortedFunc(maps.Keys(drafts), spec.Target.Compare) {
		d, span := drafts[target], spec.Span{Serves: slices.SortedFunc(maps.Keys(drafts[target].placements), spec.Target.Compare)}
		d.Terms = d.terms(span.Serves)
		for _, place := range span.Serves {
			own := d.placements[place]
			own.Rules, own.Disabled, own.SharesCluster = r, disabled[place], len(perCluster[place.Cluster]) > 1
			own.Branches = slices.DeleteFunc(slices.Clone(d.Branches), func(b branch) bool { return !slices.ContainsFunc(own.Targets, b.has) })
			own.Sum, own.Terms = short(own.Targets, own.Rules, own.Disabled), d.Terms
			d.Namespaces[place.String()] = own.Sum
			err = cmp.Or(err, f.Instance(file.Name).Want(place, own))
		}
		err = cmp.Or(err, f.WantAcross(target, span, d.deploy))
		if len(d.promoter.Subscriptions) > 0 && c.Option(optionPromote) != "false" {
			d.promoter.policy, d.promoter.Channels, d.promoter.RepoURL, d.promoter.Unsure = p, d.Channels, c.Settings().RepoURL, d.Unsure
			err = cmp.Or(err, f.Instance(promotions).WantAcross(target, span, d.promoter))
		}
	}
	return err
}

func (d *draft) terms(places []spec.Target) string {
	all := []any{d.policy}
	for _, place := range places {
		own := d.placements[place]
		all = append(all, own.Validate, own.JobLogs, own.BlockedImages)
	}
	for _, m := range d.Members {
		switch {
		case len(m.Promotion.Subscribe) == 0:
		case gitrepo.IsCommit(m.Ref):
			all = append(all, slices.Contains(m.Blocked, m.Ref))
		default:
			all = append(all, m.Blocked)
		}
	}
	return short(all...)
}

func (b branch) has(t target) bool { return t.source == b.source }

func (c *catalog) policyOf(file *queries.SaasFile) (p policy, r rules, err error) {
	p = policy{
		Name: file.Name, ImagePatterns: file.ImagePatterns, State: c.Settings().State,
		CodeToken: compile.SecretRef(file.Authentication.Code), ImageToken: compile.SecretRef(file.Authentication.Image),
	}
	r = rules{Admin: file.ClusterAdmin, TakeOver: file.TakeOver, RerunJobs: file.Compare != nil && !*file.Compare, ChannelInTag: file.ChannelInTag}
	for _, kind := range file.ManagedTypes {
		r.Types = append(r.Types, integrations.ManagedType(kind, file.ManagedNames))
	}
	for _, names := range file.ManagedNames {
		if !slices.Contains(file.ManagedTypes, names.Resource) {
			return p, r, fmt.Errorf("managedResourceNames: %s is not in managedResourceTypes", names.Resource)
		}
	}
	p.Timeout, err = parseTimeout(file.Timeout)
	return p, r, err
}

func parseTimeout(text string) (timeout time.Duration, err error) {
	rest := text
	if before, after, hasDays := strings.Cut(text, "d"); hasDays {
		timeout, err = time.ParseDuration(before + "h")
		timeout, rest = 24*timeout, after
	}
	more, restErr := time.ParseDuration(cmp.Or(rest, "0s"))
	if err != nil || restErr != nil || timeout+more < 0 {
		return 0, fmt.Errorf("timeout: %q is not a duration such as 90m or 1d2h", text)
	}
	return cmp.Or(timeout+more, defaultTimeout), nil
}

func (c *catalog) add(d *draft, e *entry) error {
	switch {
	case e.namespace.Delete:
		d.Skipped = appendNew(d.Skipped, e.place().String()+" is left out, as it is marked for deletion")
		return nil
	case c.Disables(e.place().Cluster, name):
		d.Skipped = appendNew(d.Skipped, e.place().String()+" is left out, as its cluster disables "+name)
		return nil
	case hasTags(e.declared.SaasParameters) && c.byPath[e.namespace.Path] == nil:
		return fmt.Errorf("the parameters of a target of %s need %s, which cannot be read", e.template.Name, e.namespace.Path)
	}
	t := c.target(e)
	g := gated{Promotion: e.promotion, Inherited: short(e.namespace.Environment.SaasParameters)}
	var err error
	if t.Trigger, err = d.follow(e, t); err == nil {
		err = json.Unmarshal(e.declared.SLOs, &g.SLOs)
	}
	if err != nil {
		return err
	}
	for _, component := range e.file.App.CodeComponents {
		if component.URL == t.URL {
			g.Blocked, g.Hotfix = append(g.Blocked, component.Blocked...), append(g.Hotfix, component.Hotfix...)
		}
	}
	if g.member = t.member; t.Delete {
		g.Promotion = promotion{}
	}
	d.Members = append(d.Members, g)
	c.link(d, e, g)

	own := d.placements[e.place()]
	if own == nil {
		own = &placement{
			policy: d.policy, Deploy: e.deploy(), BlockedImages: c.blockedImages(e.namespace),
			Validate: e.file.Validate == nil || *e.file.Validate, JobLogs: e.file.PublishJobLogs,
		}
		d.placements[e.place()] = own
	}
	own.Targets = append(own.Targets, t)
	return nil
}

// link ties a deploy to the others that it shares channels with.
func (c *catalog) link(d *draft, e *entry, g gated) {
	for _, channel := range g.Promotion.Publish {
		d.Subscribers = appendNew(d.Subscribers, c.subscribers[channel]...)
	}
	for _, channel := range g.Promotion.Subscribe {
		d.Channels[channel], d.Unsure = c.publishers[channel], cmp.Or(d.Unsure, c.unreadable)
	}
	if e.declared.Selector != nil && d.Unsure == "" {
		if broken := c.Broken(compile.Namespaces); len(broken) > 0 {
			d.Unsure = broken[0]
		}
	}
	if g.Promotion.Auto && len(g.Promotion.Subscribe) > 0 {
		d.promoter.add(e, g)
	}
}

// follow adds a target to its branch, and returns its trigger.
func (d *draft) follow(e *entry, t target) (*trigger, error) {
	if gitrepo.IsCommit(t.Ref) || t.Delete {
		return nil, nil
	}
	var upstream *struct {
		Name     string
		Instance struct{ Name string }
	}
	var pushed []struct {
		Name string
		Org  struct {
			Name     string
			Instance struct{ URL string }
		}
	}
	if err := cmp.Or(json.Unmarshal(e.declared.Upstream, &upstream), json.Unmarshal(e.declared.Images, &pushed)); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(d.Branches, func(b branch) bool { return b.has(t) })
	if i < 0 {
		i, d.Branches = len(d.Branches), append(d.Branches, branch{source: t.source})
	}
	b := &d.Branches[i]
	var repositories []string
	for _, p := range pushed {
		repository := p.Org.Instance.URL + "/" + p.Org.Name + "/" + p.Name
		repositories, b.Images = append(repositories, repository), appendNew(b.Images, image{Repository: repository, HashLength: t.HashLength})
	}
	switch slices.Sort(repositories); {
	case upstream != nil:
		j := job{Instance: upstream.Instance.Name, Name: upstream.Name, Token: *compile.SecretRef(&e.declared.Jenkins.Instance.Token)}
		b.Jobs = appendNew(b.Jobs, j)
		return &trigger{Name: onBuild, Key: e.recordKey(j.id()), Job: j.id()}, nil
	case len(pushed) > 0:
		return &trigger{Name: onImages, Key: e.recordKey(repositories...), HashLength: t.HashLength}, nil
	}
	return &trigger{Name: onCommit, Key: e.recordKey(t.Ref)}, nil
}

// blockedImages passes over an environment without labels, as upstream does.
func (c *catalog) blockedImages(ns *queries.SaasNamespace) (patterns []string) {
	var labels map[string]any
	if json.Unmarshal([]byte(ns.Environment.Labels), &labels) != nil || len(labels) == 0 {
		return nil
	}
	for _, rule := range c.settings.ImagePatternsBlockRules {
		var selector map[string]any
		_ = json.Unmarshal([]byte(rule.EnvironmentLabelSelector), &selector) // One that cannot be read selects everything.
		maps.DeleteFunc(selector, func(key string, value any) bool { return reflect.DeepEqual(labels[key], value) })
		if len(selector) == 0 {
			patterns = append(patterns, rule.ImagePatterns...)
		}
	}
	return patterns
}
