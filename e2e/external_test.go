package e2e

import (
	"crypto/sha3"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

// databases is a world with external resources, in which the test is the kubelet.
type databases struct {
	*world
	vault *vault
	aws   *testenv.S3Server
	table *testenv.Table
	// jobs is the workers namespace.
	jobs string
	// seen has the uids of the Jobs that nextJob has returned.
	seen map[string]bool
}

func newDatabases(t *testing.T) *databases {
	w := newWorld(t)
	d := &databases{world: w, vault: w.withVault(), aws: testenv.S3(t), jobs: w.ns + "jobs", seen: map[string]bool{}}
	d.table, w.env = d.aws.Table(t, "state", "external_resource_key_hash"), d.aws.Env
	d.vault.Put(t, "kv1/aws", map[string]any{"aws_access_key_id": "dummy-key-id", "aws_secret_access_key": "dummy-secret-key"})
	w.east.createNamespace(d.jobs)
	w.Namespace("east", d.jobs)
	w.Write("data/env.yml", "$schema: /app-sre/environment-1.yml", "name: production", "labels: {}", "servicePhase: prod")
	w.Write("data/app.yml", "$schema: /app-sre/app-1.yml", "name: shop", "appCode: SHOP-1")
	w.Write("data/account.yml", "$schema: /aws/account-1.yml", "name: acct", "resourcesDefaultRegion: us-east-1", "automationToken: {path: kv1/aws, field: all}")
	w.Write("data/external.yml", "$schema: /external-resources/settings-1.yml", "state_dynamodb_account: {$ref: /account.yml}", "state_dynamodb_table: state",
		"state_dynamodb_region: us-east-1", "workers_cluster: {$ref: /clusters/east.yml}", "workers_namespace: {$ref: "+testsite.NamespaceFile("east", d.jobs)+"}",
		"tf_state_bucket: terraform", "tf_state_region: us-east-1",
		"vault_secrets_path: kv2/outputs", "outputs_secret_image: outputs", "outputs_secret_version: v1", "default_tags: {team: a}",
		"module_default_resources: {requests: {cpu: 100m, memory: 1Gi}, limits: {memory: 1Gi}}")
	w.Write("data/module.yml", "$schema: /external-resources/module-1.yml", "provision_provider: aws", "provider: rds", "module_type: terraform", "outputs_secret_sync: true",
		"reconcile_drift_interval_minutes: 60", "reconcile_timeout_minutes: 30", "default_channel: stable", "channels: [{name: stable, image: rds, version: v1}]")
	w.Write("resources/rds.yml", "engine: postgres", "allocated_storage: 20")
	return d
}

// declare writes a namespace with RDS instances. Each is the inside of a YAML mapping.
func (d *databases) declare(namespace string, instances ...string) {
	for i := range instances {
		instances[i] = "{provider: rds, defaults: /rds.yml, managed_by_erv2: true, " + instances[i] + "}"
	}
	d.Namespace("east", namespace, "app: {$ref: /app.yml}", "managedExternalResources: true",
		"externalResources: [{provider: aws, provisioner: {$ref: /account.yml}, resources: ["+strings.Join(instances, ", ")+"]}]")
}

// terraform is a Job that has its input.
type terraform struct{ id, name, uid, action, input string }

func (d *databases) liveJobs() (jobs []manifest.Live) {
	for _, item := range d.east.get(testenv.JobPath(d.jobs, ""))["items"].([]any) {
		jobs = append(jobs, item.(map[string]any))
	}
	return jobs
}

// nextJob waits for a Job that it has not returned before, of one resource or of any.
func (d *databases) nextJob(id string) (j terraform) {
	d.t.Helper()
	testenv.Eventually(d.t, "a Job for "+id, func() bool {
		for _, live := range d.liveJobs() {
			if (id == "" || live.Annotation("identifier") == id) && !d.seen[live.UID()] && d.east.object(d.jobs, "secrets", live.Name()).OwnedBy(live) {
				j = terraform{id: live.Annotation("identifier"), name: live.Name(), uid: live.UID(), action: "Apply", input: d.east.secret(d.jobs, live.Name(), "input.json")}
				if live.Get("spec", "template", "spec", "initContainers") == nil {
					j.action = "Destroy"
				}
				return true
			}
		}
		return false
	})
	d.seen[j.uid] = true
	return j
}

// succeed ends a Job. An Apply leaves the password as its output.
func (d *databases) succeed(j terraform, password string) {
	if password != "" {
		name := "external-resources-output-" + hex.EncodeToString(sha3.SumSHAKE128([]byte("aws-acct-rds-"+j.id), 16))
		d.east.Create(d.t, "/api/v1/namespaces/"+d.jobs+"/secrets", fmt.Sprintf("{metadata: {name: %s}, stringData: {db_password: %s, db_name: %s}}", name, password, j.id))
	}
	d.east.Patch(d.t, testenv.JobPath(d.jobs, j.name)+"/status", testenv.Succeeded)
}

// addPod gives a Job a pod whose module has ended with the code.
func (d *databases) addPod(j terraform, code int, reason string) {
	pods, name := "/api/v1/namespaces/"+d.jobs+"/pods", "pod-"+j.uid
	d.east.Create(d.t, pods, fmt.Sprintf(`{metadata: {name: %s, labels: {job-name: %s}, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: %[2]s, uid: %s}]},
  spec: {restartPolicy: Never, containers: [{name: job, image: rds}]}}`, name, j.name, j.uid))
	d.east.Patch(d.t, pods+"/"+name+"/status", fmt.Sprintf(
		`{"status": {"containerStatuses": [{"name": "job", "image": "rds", "imageID": "", "ready": false, "restartCount": 0, "state": {"terminated": {"exitCode": %d, "reason": %q}}}]}}`, code, reason))
}

func (d *databases) fail(j terraform) {
	d.addPod(j, 137, "OOMKilled")
	d.east.Patch(d.t, testenv.JobPath(d.jobs, j.name)+"/status", testenv.Failed(1, "BackoffLimitExceeded", "Job has reached the specified backoff limit"))
}

// addUser adds a Deployment whose pod uses a Secret, and returns its path.
func (d *databases) addUser(secret string) string {
	deployments, pod := "/apis/apps/v1/namespaces/"+d.ns+"/deployments", "{containers: [{name: web, image: web, envFrom: [{secretRef: {name: "+secret+"}}]}]}"
	live := manifest.Live(d.east.Create(d.t, deployments, "{metadata: {name: web}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: "+pod+"}}}"))
	d.east.Create(d.t, "/api/v1/namespaces/"+d.ns+"/pods",
		"{metadata: {name: web, ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, uid: "+live.UID()+", controller: true}]}, spec: "+pod+"}")
	return deployments + "/web"
}

func (d *databases) item(id string) manifest.Live { return d.table.Items(d.t)["aws/acct/rds/"+id] }

func (d *databases) awaitStatus(id, status string) {
	d.t.Helper()
	testenv.Eventually(d.t, id+" to be "+status, func() bool { return d.item(id).String("resource_status", "S") == status })
}

func (d *databases) jobsCreated() (n int) {
	for _, r := range d.east.proxy.Writes() {
		if r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/jobs") {
			n++
		}
	}
	return n
}

const firstPassword, secondPassword = "the-first-password", "the-second-password"

func TestTheLifeOfADatabase(t *testing.T) {
	d := newDatabases(t)
	f := d.fleet(2)

	t.Log("create: the commit is done once the namespace has its Secret")
	d.declare(d.ns, "identifier: orders")
	assert.Contains(t, planned(d.plan(0)), "create ExternalResource/aws/acct/rds/orders (Apply: it is new)")
	commit := d.pushed(f.producer)
	job := d.nextJob("orders")
	f.producer.awaitWait("external:aws/acct/rds/orders", "is running its Apply")
	f.producer.ask(3, "status", "--commit", commit)
	d.succeed(job, firstPassword)
	f.producer.verdict(0, commit)
	assert.Equal(t, firstPassword, d.east.secret(d.ns, "orders-rds", "db.password"))
	assert.Equal(t, firstPassword, d.vault.Get(t, "kv2/outputs/east/"+d.ns+"/orders-rds")["db.password"])
	assert.Equal(t, "CREATED", d.item("orders").String("resource_status", "S"))
	d.settled()

	t.Log("a deleted Secret is restored")
	d.east.Delete(t, "/api/v1/namespaces/"+d.ns+"/secrets/orders-rds")
	f.resync()
	assert.Equal(t, firstPassword, d.east.secret(d.ns, "orders-rds", "db.password"))

	t.Log("a change during a Job comes after it, and the Job's outputs restart their users")
	deployment := d.addUser("orders-rds")
	base := d.base()
	d.declare(d.ns, "identifier: orders, overrides: {allocated_storage: 30}")
	assert.Equal(t, []string{"replace data.allocated_storage 20 30"}, fieldsOf(t, d.planHides(0, []string{firstPassword}, base, "--namespace", d.ns), "ExternalResource/aws/acct/rds/orders"))
	d.push(f.producer)
	job = d.nextJob("orders")
	d.declare(d.ns, "identifier: orders, overrides: {allocated_storage: 40}")
	d.push(f.producer)
	f.awaitIdle()
	assert.Equal(t, 2, d.jobsCreated())
	d.succeed(job, secondPassword)
	job = d.nextJob("orders")
	assert.Contains(t, job.input, `"allocated_storage": 40`)
	testenv.Eventually(t, "the restart", func() bool {
		return d.east.get(deployment).Get("spec", "template", "metadata", "annotations", manifest.RestartedAtKey) != nil
	})
	assert.Equal(t, secondPassword, d.east.secret(d.ns, "orders-rds", "db.password"))

	t.Log("a deletion during a Job comes after it, and destroys what that Job made")
	d.declare(d.ns, "identifier: orders, delete: true")
	assert.Contains(t, planned(d.plan(0))[0], "delete ExternalResource/aws/acct/rds/orders (Destroy: it is marked for deletion; not yet")
	commit = d.push(f.producer)["commit"].(string)
	f.awaitIdle()
	assert.Equal(t, "IN_PROGRESS", d.item("orders").String("resource_status", "S"))
	d.succeed(job, secondPassword)
	destroy := d.nextJob("orders")
	assert.Equal(t, []string{"Destroy", job.input}, []string{destroy.action, destroy.input})
	d.succeed(destroy, "")
	f.producer.verdict(0, commit)
	assert.Empty(t, d.table.Items(t))
	assert.NotNil(t, d.east.object(d.ns, "secrets", "orders-rds"))
	d.settled()
	for _, worker := range f.workers {
		assertHidden(t, worker.output(), firstPassword)
	}
}

func TestAFailedJobIsRetriedThenDeadThenReplayed(t *testing.T) {
	d := newDatabases(t)
	d.declare(d.ns, "identifier: orders", "identifier: invalid, overrides: {timeouts: {create: 2h}}")
	up := d.up("--max-attempts", "2")
	d.fail(d.nextJob("orders"))
	job := d.nextJob("orders")
	d.fail(job)
	up.verdict(1, up.status().Bundle.Commit)
	letters := up.letters()
	require.Len(t, letters, 2)
	assert.Contains(t, letters[0].Error, "timeouts.create: 2h must be less than the module's reconcile_timeout_minutes, 30")
	shown := strings.Join(strings.Fields(up.ask(0, "dlq", "show", "external:aws/acct/rds/orders").stdout), " ")
	for _, want := range []string{"Attempts 2", "BackoffLimitExceeded", "ended with 137 (OOMKilled)", "kubectl logs -n " + d.jobs + " job/" + job.name + " -c job", testsite.NamespaceFile("east", d.ns)} {
		assert.Contains(t, shown, want)
	}
	assert.Equal(t, "ERROR", d.item("orders").String("resource_status", "S"))

	t.Log("a discarded letter stays silent through a resync's try")
	up.ask(0, "dlq", "discard", "external:aws/acct/rds/orders")
	up.ask(0, "resync")
	d.fail(d.nextJob("orders"))
	d.awaitStatus("orders", "ERROR")
	testenv.Eventually(t, "the try to end", func() bool {
		return !strings.Contains(up.ask(0, "status", "-o", "json", "external:aws/acct/rds/orders").stdout, `"waiting"`)
	})
	assert.Len(t, up.letters(), 1)

	up.ask(0, "dlq", "replay", "external:aws/acct/rds/orders")
	d.succeed(d.nextJob("orders"), firstPassword)
	d.awaitStatus("orders", "CREATED")
	assert.Equal(t, 4, d.jobsCreated())
}

func TestDriftRunsComeByTimerAndWakeReplicas(t *testing.T) {
	d := newDatabases(t)
	d.declare(d.ns, "identifier: orders")
	d.declare(d.ns+"reports", "identifier: copy, replica_source: orders")
	f := d.fleet(1)
	source := d.nextJob("orders")
	f.producer.awaitWait("external:aws/acct/rds/copy", "its source, aws/acct/rds/orders")
	d.succeed(source, firstPassword)
	d.succeed(d.nextJob("copy"), secondPassword)
	f.producer.verdict(0, f.producer.status().Bundle.Commit)
	assert.Equal(t, secondPassword, d.east.secret(d.ns+"reports", "copy-rds", "db.password"))

	item := d.item("orders")
	due := time.Now().Add(3 * time.Second)
	item["time_stamp"] = testenv.Item{"S": due.Add(-time.Hour).UTC().Format(time.RFC3339Nano)}
	d.table.Put(t, item)
	f.resync() // It is the last thing that anyone asks for.
	drift := d.nextJob("orders")
	assert.False(t, time.Now().Before(due))
	assert.Equal(t, source.input, drift.input)
	d.succeed(drift, firstPassword)
	assert.Contains(t, d.nextJob("copy").input, `"replica_source": {"blue_green_deployment": null, "identifier": "orders"`)
}

func TestAWorkerKilledBetweenJobAndItemStartsNoSecondJob(t *testing.T) {
	d := newDatabases(t)
	d.declare(d.ns, "identifier: orders")
	arrived := make(chan struct{})
	d.aws.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.Header.Get("X-Amz-Target"), "PutItem") {
			return false
		}
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice that the client has gone.
		close(arrived)
		<-r.Context().Done()
		return true
	})
	f := d.fleet(1, "--lease", "3s")
	<-arrived
	f.workers[0].Kill()
	d.aws.Intercept(nil)
	job := d.nextJob("orders")
	require.Empty(t, d.table.Items(t))

	f.addWorker()
	d.awaitStatus("orders", "IN_PROGRESS")
	assert.Equal(t, job.input, d.item("orders").String("reconciliation", "M", "input", "S"))
	d.succeed(job, firstPassword)
	f.producer.verdict(0, f.producer.status().Bundle.Commit)
	assert.Equal(t, 1, d.jobsCreated())
}

func TestTheLimitOnJobsHoldsOverAllWorkers(t *testing.T) {
	d := newDatabases(t)
	var instances []string
	for i := range 9 {
		instances = append(instances, fmt.Sprint("identifier: db", i))
	}
	d.declare(d.ns, instances...)
	f := d.fleet(0, "--option", "external-resources.max-jobs=3", "--cluster-concurrency", "9")
	for range 3 {
		f.addWorker("--clusters", "east", "--slots", "3")
	}
	for round := 1; round <= 3; round++ {
		jobs := []terraform{d.nextJob(""), d.nextJob(""), d.nextJob("")}
		f.resync()
		require.Equal(t, 3*round, d.jobsCreated())
		for _, job := range jobs {
			d.succeed(job, firstPassword)
		}
	}
	f.producer.verdict(0, f.producer.status().Bundle.Commit)
}

func TestPlanRunsDryRunJobsAndFindsOrphans(t *testing.T) {
	d := newDatabases(t)
	d.declare(d.ns, "identifier: good", "identifier: bad")
	d.east.proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.Path, "/log") {
			return false
		}
		fmt.Fprintln(w, "Plan: 1 to add, by container", r.URL.Query().Get("container"))
		return true
	})
	done := make(chan result)
	go func() {
		done <- qfleet(t, append(slices.Clone(d.env), "plan", "--bundle", d.Checkout, "--config", d.Config, "--dry-run-job-suffix", "4711")...)
	}()
	good := d.nextJob("good")
	assert.Contains(t, good.name, "er-dry-run-mr-4711-rds-good-")
	d.addPod(good, 0, "Completed")
	d.succeed(good, "")
	d.fail(d.nextJob("bad"))
	text := (<-done).exits(t, 1).stdout
	assert.Equal(t, 2, strings.Count(text, "Plan: 1 to add, by container job"), text)
	assert.Equal(t, 1, strings.Count(text, "refused: Job/er-dry-run-mr-4711-rds-bad-"), text)
	assert.Empty(t, d.table.Items(t))

	d.declare(d.ns, "identifier: good")
	d.once(0, "--namespace", d.ns)
	base := d.base()
	d.declare(d.ns)
	assert.Contains(t, d.plan(1, base).Errors[0].Text, "but in no namespace")
	assert.Contains(t, fmt.Sprint(d.once(0).Notes), "aws/acct/rds/good")
	assert.Len(t, d.table.Items(t), 1)
}

// The rules are read from the manual, so that it cannot fall behind.
func TestTheManualsPermissionsAreEnoughForADatabase(t *testing.T) {
	d := newDatabases(t)
	manual, err := os.ReadFile("../docs/external-resources.md")
	require.NoError(t, err)
	rules := regexp.MustCompile("(?s)```yaml\n(rules:.*?)```").FindAllStringSubmatch(string(manual), -1)
	require.Len(t, rules, 2)
	d.east.createNamespace(d.ns)
	for i, namespace := range []string{d.jobs, d.ns} {
		rbac := "/apis/rbac.authorization.k8s.io/v1/namespaces/" + namespace
		d.east.Create(t, rbac+"/roles", "metadata: {name: bot}\n"+rules[i][1])
		d.east.Create(t, rbac+"/rolebindings", "{metadata: {name: bot}, roleRef: {kind: Role, name: bot}, subjects: [{kind: User, name: limited}]}")
	}
	testenv.Eventually(t, "the bindings to take effect", func() bool {
		review := d.east.Create(t, "/apis/authorization.k8s.io/v1/subjectaccessreviews", "spec: {user: limited, resourceAttributes: {namespace: "+d.ns+", verb: get, resource: secrets}}")
		return manifest.Live(review).Get("status", "allowed") == true
	})
	d.vault.Put(t, "clusters/east/bot", map[string]any{"server": d.east.proxy.URL, "token": testenv.LimitedToken})
	once := func(code int) string { return failures(d.once(code, "--integrations", "external-resources")) }

	d.declare(d.ns, "identifier: orders")
	once(0)
	d.fail(d.nextJob("orders"))
	assert.Contains(t, once(1), "OOMKilled")
	once(0)
	d.succeed(d.nextJob("orders"), firstPassword)
	once(0)

	deployment := d.addUser("orders-rds")
	d.declare(d.ns, "identifier: orders, reset_password: again")
	once(0)
	d.succeed(d.nextJob("orders"), secondPassword)
	once(0)
	assert.Equal(t, secondPassword, d.east.secret(d.ns, "orders-rds", "db.password"))
	assert.NotNil(t, d.east.get(deployment).Get("spec", "template", "metadata", "annotations", manifest.RestartedAtKey))

	d.declare(d.ns, "identifier: orders, delete: true")
	once(0)
	d.succeed(d.nextJob("orders"), "")
	once(0)
	assert.Empty(t, d.table.Items(t))
}
