package templates

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"qfleet/internal/compat/jinja"
	"qfleet/internal/core/fault"
)

const slothTimeout = time.Minute

type mapping = map[string]any

func (s *rendering) slothAlerts(r *jinja.Run, a jinja.Args) any {
	spec, err := yaml.Marshal(slothSpec(r, a.At[0], jinja.WantString(a.At[1], "the version of sloth_alerts")))
	if err != nil {
		jinja.Fail("sloth_alerts: the document cannot be written as YAML")
	}
	program, err := exec.LookPath("sloth")
	if err != nil {
		jinja.Fail("sloth_alerts needs the program 'sloth', which is not on the PATH")
	}
	r.Spend(10_000 + len(spec)/16)
	rules := lookUp(r, "sloth_alerts", []argument{{"...", s.secretsRead == 0}}, func(ctx context.Context) (string, error) {
		return runSloth(ctx, program, spec)
	})
	text, err := respellRules(rules)
	if err != nil {
		jinja.Fail("sloth_alerts: %v", err)
	}
	return text
}

// sloDocument reads the fields of an SLO document, or of a part of it.
type sloDocument struct {
	*jinja.Run
	fields *jinja.Dict
}

func openDocument(r *jinja.Run, v any) sloDocument {
	return sloDocument{r, jinja.WantDict(v, "sloth_alerts")}
}

func (d sloDocument) optional(name string) any {
	v, _ := d.Get(d.fields, name)
	return v
}

func (d sloDocument) required(name string) any {
	v, ok := d.Get(d.fields, name)
	if !ok {
		jinja.Fail("sloth_alerts: the document lacks '%s'", name)
	}
	return v
}

func (d sloDocument) text(name string) string {
	text := jinja.WantString(d.required(name), "'"+name+"' of an SLO document")
	d.Spend(len(text))
	return text
}

func (d sloDocument) textOrNull(name string) any {
	if d.required(name) == nil {
		return nil
	}
	return d.text(name)
}

func slothSpec(r *jinja.Run, v any, version string) mapping {
	document := openDocument(r, v)
	if !jinja.Truth(document.optional("slos")) {
		jinja.Fail("sloth_alerts: the document has no SLOs")
	}
	service := openDocument(r, document.required("app")).text("name")
	var slos []mapping
	for _, item := range r.Items(document.required("slos")) {
		if slo := openDocument(r, item); jinja.Truth(slo.optional("SLIErrorQuery")) && jinja.Truth(slo.optional("SLITotalQuery")) {
			slos = append(slos, slothObjective(slo, service))
		}
	}
	if len(slos) == 0 {
		jinja.Fail("sloth_alerts: no SLO has both SLIErrorQuery and SLITotalQuery")
	}
	return mapping{"version": version, "service": service, "slos": slos}
}

func slothObjective(slo sloDocument, service string) mapping {
	name := slo.text("name")
	target, ok := slo.Float(slo.required("SLOTarget"))
	if !ok {
		jinja.Fail("sloth_alerts: an SLOTarget is not a number")
	}
	if slo.Compare("==", slo.optional("SLOTargetUnit"), "percent_0_1") {
		target *= 100
	}
	query := func(field string) string { return strings.ReplaceAll(slo.text(field), "{{window}}", "{{.window}}") }
	alert := func(severity string) mapping {
		return mapping{"labels": mapping{"severity": severity, "service": service, "slo": name}}
	}
	summary := "High error rate on " + service + " " + name
	return mapping{
		"name":        name,
		"objective":   target,
		"description": name + " SLO for " + service,
		"sli":         mapping{"events": mapping{"error_query": query("SLIErrorQuery"), "total_query": query("SLITotalQuery")}},
		"alerting": mapping{
			"name": slo.Str(slo.Method(service, "title")) + slo.Str(slo.Method(name, "title")),
			"annotations": mapping{
				"summary": summary, "message": summary,
				"runbook": slo.textOrNull("SLODetails"), "dashboard": slo.textOrNull("dashboard"),
			},
			"page_alert":   alert("critical"),
			"ticket_alert": alert("high"),
		},
	}
}

func runSloth(ctx context.Context, program string, spec []byte) (string, error) {
	dir, err := os.MkdirTemp("", "qfleet-sloth-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	in, out := filepath.Join(dir, "in.yml"), filepath.Join(dir, "out.yml")
	if err := os.WriteFile(in, spec, 0o600); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, slothTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, program, "generate", "-i", in, "-o", out)
	command.WaitDelay = time.Second
	said, err := command.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return "", fault.Permanentf("sloth failed (%w): %s", err, tail(string(said)))
	}
	if err != nil {
		return "", fmt.Errorf("running sloth: %w", errors.Join(ctx.Err(), err))
	}
	rules, err := os.ReadFile(out)
	return string(rules), err
}
