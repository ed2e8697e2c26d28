package external

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/fault"
	"qfleet/internal/core/reason"
	"qfleet/internal/core/spec"
	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/testenv"
)

type recordedCase struct {
	Name, Key  string
	Suffix     string `json:"dry_run_job_suffix"`
	Namespaces []manifest.Live
	Expected   struct {
		Input, Error string
		Ignored      bool
		Hash         string `json:"resource_hash"`
		Linked       []string
		JobName      string `json:"job_name"`
		Job          manifest.Live
		JobSecret    manifest.Live `json:"job_secret"`
		Item         testenv.Item
	}
}

type recordedPass struct {
	Name       string
	Suffix     string `json:"dry_run_job_suffix"`
	Fault      bool   `json:"upstream_fault"`
	Namespaces []manifest.Live
	Given      struct {
		Items         []testenv.Item
		Jobs          []manifest.Live
		OutputSecrets []manifest.Live `json:"output_secrets"`
		TargetSecrets []manifest.Live `json:"target_secrets"`
	}
	Expected struct {
		Operations    []string
		Error         string
		ChangedItems  map[string]testenv.Item `json:"changed_items"`
		JobActions    []string                `json:"job_actions"`
		Job           manifest.Live
		TargetSecrets []manifest.Live `json:"target_secrets"`
		VaultWrites   []struct {
			Path string
			Data object
		} `json:"vault_writes"`
	}
}

// wordings has, for each recorded error code, a part of our message.
var wordings = map[string]string{
	"bad-availability-zone": "is not a region and a letter", "referenced-resource-missing": "no namespace declares",
	"rds-timeout-too-long": "must be less than the module's", "rds-timeout-format": "is not hours and minutes",
	"rds-timeout-unknown-key": "may only have create, update and delete", "rds-timeouts-not-a-map": "timeouts is not a mapping",
	"region-not-supported": "supportedDeploymentRegions", "value-not-json": "a date cannot be written as JSON; quote it", "defaults-file-missing": "does not exist below resources/",
	"parameter-group-name-conflict": "parameter_group_name is", "msk-users-missing": "users must list", "msk-user-secret-keys": "username and password, and no others",
	"msk-broker-count": "must be a multiple", "unknown-channel": "has no channel", "orphaned-item": "but in no namespace", "duplicate-output-name": "has the output name",
}

func TestConformanceExternalResources(t *testing.T) {
	r := newRig(t)
	require.NotEmpty(t, r.Cases)
	for _, c := range r.Cases {
		t.Run("cases/"+c.Name, func(t *testing.T) { r.trial(t, c.Namespaces...).checkCase(c) })
	}
	for _, p := range r.Passes {
		t.Run("passes/"+p.Name, func(t *testing.T) { r.trial(t, p.Namespaces...).checkPass(p) })
	}
}

func (tr *trial) checkCase(c recordedCase) {
	t, want, target := tr.t, c.Expected, spec.Target{Kind: kind, Name: c.Key}
	if want.Ignored {
		assert.Nil(t, tr.Specs[target])
		return
	}
	require.NotNil(t, tr.Specs[target])
	var r resource
	require.NoError(t, json.Unmarshal(tr.Specs[target].Parts[0].Pieces[0].Data, &r))
	if want.Error != "" {
		err := tr.Run(target).Err
		require.ErrorContains(t, err, wordings[want.Error], want.Error)
		assert.False(t, fault.Is(err, fault.Retryable), "%v", err)
		assert.Empty(t, tr.operations)
		return
	}
	if c.Suffix != "" {
		require.Empty(t, tr.dryRun(c.Suffix).Errors)
	} else {
		// Upstream starts a new replica along with its source, which is a fault.
		if r.Recipe != nil && r.Recipe.Source != nil {
			tr.put(item{Key: *r.Recipe.Source}.with(created).at(tr.Now))
		}
		err := tr.Run(target).Err
		require.Equal(t, reason.InProgress, fault.CodeOf(err), "%v", err)
		assert.Equal(t, want.Hash, tr.item(c.Key).Run.Hash)
	}
	tr.sent = slices.DeleteFunc(tr.sent, func(body manifest.Live) bool { return body.Name() != want.JobName })
	assert.Equal(t, want.Input, tr.lastSent("Secret").String("stringData", inputFile))
	assert.JSONEq(t, tr.json(want.Job), tr.json(tr.lastSent("Job")))
	assert.JSONEq(t, tr.json(want.Item), tr.json(tr.table.Items(t)[c.Key]))

	// The recorded hash is of the Secret that names the recorded owner.
	uid := manifest.Live(tr.kube.Get(t, testenv.JobPath(tr.jobs, want.JobName))).UID()
	sent := strings.ReplaceAll(tr.json(tr.lastSent("Secret")), uid, "JOB-UID")
	assert.JSONEq(t, tr.json(want.JobSecret), strings.ReplaceAll(sent, tr.lastSent("Secret").Annotation(manifest.HashKey), want.JobSecret.Annotation(manifest.HashKey)))
	var linked []string
	for _, link := range r.Links {
		linked = append(linked, link.String())
	}
	assert.ElementsMatch(t, want.Linked, linked)
}

func (tr *trial) give(p recordedPass) {
	for _, i := range p.Given.Items {
		tr.table.Put(tr.t, i)
	}
	for _, j := range p.Given.Jobs {
		tr.kube.Create(tr.t, testenv.JobPath(tr.jobs, ""), fmt.Sprintf(
			"{metadata: {name: %s}, spec: {backoffLimit: %s, template: {spec: {restartPolicy: Never, containers: [{name: job, image: a}]}}}}", j.Name(), j.Get("spec", "backoffLimit")))
		tr.kube.Patch(tr.t, testenv.JobPath(tr.jobs, j.Name())+"/status", tr.json(object{"status": j["status"]}))
	}
	for _, s := range p.Given.OutputSecrets {
		tr.kube.Create(tr.t, secretPath(tr.jobs, ""), tr.json(s))
	}
	for _, s := range p.Given.TargetSecrets {
		tr.kube.Create(tr.t, secretPath(p.Namespaces[0].String("name"), ""), tr.json(s))
	}
}

func (tr *trial) checkPass(p recordedPass) {
	t, want := tr.t, p.Expected
	tr.give(p)
	before := tr.table.Items(t)
	var failure string
	if p.Suffix != "" {
		failure = strings.Trim(fmt.Sprint(tr.dryRun(p.Suffix).Errors), "[]")
	} else if err := tr.pass().Err; err != nil {
		// Upstream retries a failed Job in the same pass. For us that is the queue's next attempt.
		if failure = err.Error(); !p.Fault && fault.Is(err, fault.Retryable) {
			failure = strings.TrimPrefix(fmt.Sprint(tr.pass().Err), "<nil>")
		}
	}
	after, changed := tr.table.Items(t), map[string]testenv.Item{}
	for _, items := range []map[string]testenv.Item{before, after} {
		for k := range items {
			if !reflect.DeepEqual(before[k], after[k]) {
				changed[k] = after[k]
			}
		}
	}
	if p.Fault {
		assert.NotEqual(t, tr.json([]any{want.ChangedItems, want.Operations}), tr.json([]any{changed, append([]string{}, tr.operations...)}))
		if check := mended[p.Name]; check != nil {
			check(tr, failure)
		}
		return
	}
	if want.Error == "" {
		assert.Empty(t, failure)
	} else {
		assert.NotEmpty(t, failure)
		assert.Contains(t, failure, wordings[want.Error])
	}
	assert.JSONEq(t, tr.json(want.ChangedItems), tr.json(changed))
	// A namespace's Secret comes last, by way of Vault. All else is in the recorded order.
	inOrder := slices.Clone(want.Operations)
	last := func(operation string) int {
		return strings.Count(operation, "apply ") - strings.Count(operation, "apply "+tr.jobs+" ")
	}
	slices.SortStableFunc(inOrder, func(a, b string) int { return last(a) - last(b) })
	assert.Equal(t, strings.Join(inOrder, "\n"), strings.Join(tr.operations, "\n"))
	for _, a := range want.JobActions {
		assert.Contains(t, tr.json(tr.lastSent("Job")), `{"name":"ACTION","value":"`+a+`"}`)
	}
	if want.Job != nil {
		assert.JSONEq(t, tr.json(want.Job), tr.json(tr.lastSent("Job")))
	}
	for _, write := range want.VaultWrites {
		assert.Equal(t, write.Data, tr.vault.Get(t, write.Path))
	}
	for _, s := range want.TargetSecrets {
		live := manifest.Live(tr.kube.Get(t, secretPath(p.Namespaces[0].String("name"), s.Name())))
		annotations, _ := live.Get("metadata", "annotations").(object)
		require.NotNil(t, annotations)
		delete(annotations, manifest.LastAppliedKey)
		annotations[manifest.UpdateKey] = s.Annotation(manifest.UpdateKey) // An apply goes by the real clock.
		assert.JSONEq(t, tr.json([]any{s["data"], s["type"], s.Get("metadata", "annotations")}), tr.json([]any{live["data"], live["type"], annotations}))
	}
}

const dataKey = "aws/acct/kms/data-key"

// mended has the right results of the passes that show a fault of upstream's.
var mended = map[string]func(tr *trial, failure string){
	"no-output-secret": func(tr *trial, failure string) {
		assert.Contains(tr.t, failure, "left no Secret")
		assert.Equal(tr.t, failed, tr.item(dataKey).Status)
	},
	"changed-while-running": func(tr *trial, _ string) {
		assert.Equal(tr.t, applying, tr.item(dataKey).Status)
		assert.Equal(tr.t, tr.lastSent("Secret").String("stringData", inputFile), tr.item(dataKey).Run.Input)
		assert.NotEmpty(tr.t, tr.vault.Get(tr.t, "outputs/er/c1/shop/data-key-kms"), "the first Job's outputs")
	},
	"delete-during-apply":    func(tr *trial, _ string) { assert.Equal(tr.t, destroying, tr.item(dataKey).Status) },
	"delete-while-requested": func(tr *trial, _ string) { assert.Equal(tr.t, destroying, tr.item(dataKey).Status) },
	"output-format-quote": func(tr *trial, failure string) {
		assert.Empty(tr.t, failure)
		assert.Equal(tr.t, created, tr.item(dataKey).Status)
		assert.Equal(tr.t, map[string]string{"KEY": `id=a"b`, "fixed.txt": "a\nb"}, tr.secret("key-config"))
	},
}

// What one pass of upstream leaves behind is a table and running Jobs.
func TestTakingOverStartsNoJob(t *testing.T) {
	r := newRig(t)
	for _, c := range r.Cases {
		if c.Expected.Item == nil {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			tr, target := r.trial(t, c.Namespaces...), spec.Target{Kind: kind, Name: c.Key}
			tr.table.Put(t, c.Expected.Item)
			live := manifest.Live(tr.kube.Create(t, testenv.JobPath(tr.jobs, ""), tr.json(c.Expected.Job)))
			tr.kube.Create(t, secretPath(tr.jobs, ""), strings.ReplaceAll(tr.json(c.Expected.JobSecret), "JOB-UID", live.UID()))
			o := tr.Run(target)
			assert.ErrorContains(t, o.Err, "is running its Apply")
			assert.Empty(t, o.Did)

			tr.finish(tr.item(c.Key).Key, object{"id": "1"})
			tr.Run(target)
			assert.Equal(t, created, tr.item(c.Key).Status)
			assert.Empty(t, tr.Run(target).Did)
			assert.Zero(t, tr.jobsStarted())
		})
	}
}
