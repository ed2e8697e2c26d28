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

// footprint is what must be known of all of a saas file's targets, whichever deploy they are in.
type footprint struct {
	// disabled has the namespaces in which a target is disabled.
	disabled map[spec.Target]bool
	// perCluster has up to two of the file's namespaces on each cluster. It only matters whether there are several.
	perCluster map[string][]string
}

func footprintOf(entries []*entry) footprint {
	f := footprint{disabled: map[spec.Target]bool{}, perCluster: map[string][]string{}}
	for _, e := range entries {
		namespace := e.namespaceTarget()
		if seen := f.perCluster[namespace.Cluster]; len(seen) < 2 {
			f.perCluster[namespace.Cluster] = appendNew(seen, namespace.Name)
		}
		if queries.Value(e.declared.Disable) {
			f.disabled[namespace] = true
		}
	}
	return f
}

func newDraft(p policy, e *entry) *draft {
	return &draft{
		placements: map[spec.Target]*placement{},
		deploy: deploy{
			policy:      p,
			Environment: e.namespace.Environment.Name,
			Slack:       audienceOf(e.file),
			Namespaces:  map[string]string{},
			Channels:    map[string][]publisher{},
		},
	}
}

// wantFile declares the steps of one saas file. It goes on after an error, and returns the first.
func (c *catalog) wantFile(file *queries.SaasFile, entries []*entry) error {
	p, r, err := c.policyOf(file)
	if err != nil {
		return err
	}
	drafts := map[spec.Target]*draft{}
	for _, e := range entries {
		if queries.Value(e.declared.Disable) {
			continue
		}
		if drafts[e.deploy()] == nil {
			drafts[e.deploy()] = newDraft(p, e)
		}
		if err := c.add(drafts[e.deploy()], e); err != nil {
			return err
		}
	}
	f := c.File(file.Path)
	whole := footprintOf(entries)
	for _, target := range slices.SortedFunc(maps.Keys(drafts), spec.Target.Compare) {
		d := drafts[target]
		namespaces := slices.SortedFunc(maps.Keys(d.placements), spec.Target.Compare)
		d.Terms = d.terms(namespaces)
		for _, namespace := range namespaces {
			own := d.completePlacement(namespace, r, whole)
			err = cmp.Or(err, f.Instance(file.Name).Want(namespace, own))
		}
		crossCluster := spec.Span{Serves: namespaces}
		err = cmp.Or(err, f.WantAcross(target, crossCluster, d.deploy))
		if len(d.promoter.Subscriptions) > 0 && c.Option(optionPromote) != "false" {
			d.promoter.policy = p
			d.promoter.Channels = d.Channels
			d.promoter.RepoURL = c.Settings().RepoURL
			d.promoter.UnreadableFile = d.UnreadableFile
			err = cmp.Or(err, f.Instance(promotions).WantAcross(target, crossCluster, d.promoter))
		}
	}
	return err
}

// completePlacement fills in what is known only once all targets are added, and gives the deploy its sum.
func (d *draft) completePlacement(namespace spec.Target, r rules, whole footprint) *placement {
	own := d.placements[namespace]
	own.Rules = r
	own.Disabled = whole.disabled[namespace]
	own.SharesCluster = len(whole.perCluster[namespace.Cluster]) > 1
	for _, b := range d.Branches {
		if slices.ContainsFunc(own.Targets, b.has) {
			own.Branches = append(own.Branches, b)
		}
	}
	own.Sum = short(own.Targets, own.Rules, own.Disabled)
	own.Terms = d.Terms
	d.Namespaces[namespace.String()] = own.Sum
	return own
}

func (d *draft) terms(namespaces []spec.Target) string {
	all := []any{d.policy}
	for _, namespace := range namespaces {
		own := d.placements[namespace]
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
		d.Skipped = appendNew(d.Skipped, e.namespaceTarget().String()+" is left out, as it is marked for deletion")
		return nil
	case c.Disables(e.namespaceTarget().Cluster, name):
		d.Skipped = appendNew(d.Skipped, e.namespaceTarget().String()+" is left out, as its cluster disables "+name)
		return nil
	case hasTags(e.declared.SaasParameters) && c.byPath[e.namespace.Path] == nil:
		return fmt.Errorf("the parameters of a target of %s need %s, which cannot be read", e.template.Name, e.namespace.Path)
	}
	t := c.target(e)
	g := gated{Promotion: e.promotion, Inherited: short(e.namespace.Environment.SaasParameters)}
	var err error
	if t.Trigger, err = d.follow(e, t); err != nil {
		return err
	}
	if err := json.Unmarshal(e.declared.SLOs, &g.SLOs); err != nil {
		return err
	}
	for _, component := range e.file.App.CodeComponents {
		if component.URL == t.URL {
			g.Blocked = append(g.Blocked, component.Blocked...)
			g.Hotfix = append(g.Hotfix, component.Hotfix...)
		}
	}
	g.member = t.member
	if t.Delete {
		g.Promotion = promotion{}
	}
	d.Members = append(d.Members, g)
	c.link(d, e, g)

	own := d.placements[e.namespaceTarget()]
	if own == nil {
		own = &placement{
			policy: d.policy, Deploy: e.deploy(), BlockedImages: c.blockedImages(e.namespace),
			Validate: e.file.Validate == nil || *e.file.Validate, JobLogs: e.file.PublishJobLogs,
		}
		d.placements[e.namespaceTarget()] = own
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
		d.Channels[channel] = c.publishers[channel]
		d.UnreadableFile = cmp.Or(d.UnreadableFile, c.unreadable)
	}
	if e.declared.Selector != nil && d.UnreadableFile == "" {
		if broken := c.Broken(compile.Namespaces); len(broken) > 0 {
			d.UnreadableFile = broken[0]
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
		i = len(d.Branches)
		d.Branches = append(d.Branches, branch{source: t.source})
	}
	b := &d.Branches[i]
	var repositories []string
	for _, p := range pushed {
		repository := p.Org.Instance.URL + "/" + p.Org.Name + "/" + p.Name
		repositories = append(repositories, repository)
		b.Images = appendNew(b.Images, image{Repository: repository, HashLength: t.HashLength})
	}
	slices.Sort(repositories)
	switch {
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
