package external

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/kube/manifest"
)

type object = map[string]any

const (
	moduleContainer = "job"
	inputFile       = "input.json"
	// Nothing reads it. It is a hash of qontract-reconcile's source, and part of the Job's own.
	jobGeneration = "f43c4fbad6"
)

// job is a Job that is to be started.
type job struct {
	key    key
	name   string
	run    *run
	dryRun bool
}

func (j job) annotations() object {
	return object{"provision_provider": j.key.Cloud, "provisioner": j.key.Account, "provider": j.key.Type, "identifier": j.key.ID}
}

func (j job) manifest() object {
	account := j.key.Cloud + "-" + j.key.Account
	dryRunVariable := object{"name": "DRY_RUN", "value": py.Str(j.dryRun)}
	actionVariable := object{"name": "ACTION", "value": string(j.run.Action)}
	size := j.run.Module.Resources
	terraform := j.container(moduleContainer, j.run.Module.image(), "/credentials", size, dryRunVariable, actionVariable)
	terraform["envFrom"] = []object{{"secretRef": object{"name": "dotenv-" + account, "optional": true}}}

	first, last := []object{}, terraform
	if j.run.Action == actionApply {
		small := amounts{Memory: "128Mi"}
		namespace := object{"name": "NAMESPACE", "valueFrom": object{"fieldRef": object{"fieldPath": "metadata.namespace"}}}
		first = append(first, terraform)
		last = j.container("outputs", j.run.Module.OutputsImage, "/.aws/credentials",
			resources{Requests: small, Limits: small}, namespace, actionVariable, dryRunVariable)
	}
	annotations := j.annotations()
	annotations["qontract-reconcile/job.generation"] = jobGeneration
	return object{
		"apiVersion": "batch/v1", "kind": "Job",
		"metadata": object{"name": j.name, "annotations": annotations, "labels": object{}},
		"spec": object{
			"backoffLimit": 0, "activeDeadlineSeconds": j.run.Module.TimeoutMinutes * 60, "ttlSecondsAfterFinished": 3600,
			"template": object{
				"metadata": object{"annotations": j.annotations(), "labels": object{}},
				"spec": object{
					"initContainers": first, "containers": []object{last},
					"restartPolicy": "Never", "serviceAccountName": "external-resources-sa", "imagePullSecrets": []object{{"name": "quay.io"}},
					"volumes": []object{
						{"name": "credentials", "secret": object{"secretName": "credentials-" + account}},
						{"name": "workdir", "emptyDir": object{"sizeLimit": "10Mi"}},
						{"name": j.name, "secret": object{"secretName": j.name, "items": []object{{"key": inputFile, "path": inputFile}}}},
					},
				},
			},
		},
	}
}

func (j job) container(name, image, credentials string, size resources, env ...object) object {
	return object{
		"name": name, "image": image, "imagePullPolicy": "Always", "env": env,
		"resources": object{"requests": size.Requests.manifest(), "limits": size.Limits.manifest()},
		"volumeMounts": []object{
			{"name": "credentials", "mountPath": credentials, "subPath": "credentials"},
			{"name": "workdir", "mountPath": "/work"},
			{"name": j.name, "mountPath": "/inputs"},
		},
	}
}

func (a amounts) manifest() map[string]string {
	set := map[string]string{"cpu": a.CPU, "memory": a.Memory}
	maps.DeleteFunc(set, func(_, amount string) bool { return amount == "" })
	return set
}

// inputManifest is the Secret that the Job mounts, and that goes with it.
func (j job) inputManifest(uid string) object {
	return object{
		"apiVersion": "v1", "kind": "Secret", "stringData": object{inputFile: j.run.Input},
		"metadata": object{
			"name": j.name, "annotations": j.annotations(), "labels": object{},
			"ownerReferences": []object{{"apiVersion": "batch/v1", "kind": "Job", "name": j.name, "uid": uid}},
		},
	}
}

func stamped(body object, now time.Time) (manifest.Live, error) {
	o, err := manifest.New(py.FromPlain(body).(*py.Dict), "")
	if err != nil {
		return nil, fault.Mark(fault.Permanent, err)
	}
	return o.Stamped(stamp, now)
}

// runOf is what a live Job does, or nil if the Secret is not that Job's.
func runOf(live, secret manifest.Live) *run {
	var j batchv1.Job
	input, err := base64.StdEncoding.DecodeString(secret.String("data", inputFile))
	if err != nil || len(input) == 0 || !secret.OwnedBy(live) || !manifest.Convert(live, &j) {
		return nil
	}
	pod := j.Spec.Template.Spec
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		colon := strings.LastIndex(c.Image, ":")
		i := slices.IndexFunc(c.Env, func(e corev1.EnvVar) bool { return e.Name == "ACTION" })
		if c.Name != moduleContainer || colon < 0 || i < 0 {
			continue
		}
		return &run{Action: action(c.Env[i].Value), Input: string(input), Hash: hashOf(string(input)), Module: module{
			Image: c.Image[:colon], Version: c.Image[colon+1:], TimeoutMinutes: int(queries.Value(j.Spec.ActiveDeadlineSeconds) / 60),
			Resources: resources{Requests: amountsOf(c.Resources.Requests), Limits: amountsOf(c.Resources.Limits)},
		}}
	}
	return nil
}

func amountsOf(list corev1.ResourceList) (a amounts) {
	manifest.Convert(list, &a)
	return a
}
