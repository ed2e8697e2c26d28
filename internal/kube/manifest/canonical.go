package manifest

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"qfleet/internal/compat/py"
)

// Hash returns the value of the HashKey annotation: the SHA-256 of Canonical.
func (o *Object) Hash() (string, error) {
	canonical, err := o.Canonical()
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(canonical)
	return hex.EncodeToString(sum[:]), nil
}

// Canonical returns the bytes that qontract-reconcile hashes for the object.
// Its rules go by the kind alone, whatever the group. Where it fails on a null or
// a missing field that Kubernetes accepts, the rule is skipped.
func (o *Object) Canonical() ([]byte, error) {
	body, err := o.essentials()
	if err != nil {
		return nil, err
	}
	annotationsOf(body).Delete(OutputsUpdatedKey)
	if _, err := optionalDict(metadataOf(body), "labels", "metadata.labels"); err != nil {
		return nil, err
	}
	if err := applyKindRules(o.Kind(), body); err != nil {
		return nil, err
	}
	return py.MarshalJSON(body)
}

// essentials returns a copy of the body without what the hash leaves out
// for every kind. It always has mappings for metadata and annotations.
func (o *Object) essentials() (*py.Dict, error) {
	body := py.Clone(o.Body).(*py.Dict)
	metadata, err := asDict(py.At(body, "metadata"), "metadata")
	if err != nil {
		return nil, err
	}
	if py.At(metadata, "annotations") == nil {
		metadata.Set("annotations", py.NewDict())
	}
	annotations, err := asDict(py.At(metadata, "annotations"), "metadata.annotations")
	if err != nil {
		return nil, err
	}
	drop(body, "status")
	drop(metadata, "creationTimestamp", "resourceVersion", "generation", "selfLink", "uid", "namespace", "managedFields")
	drop(annotations, ApplyKeys...)
	switch o.Kind() { // these belong to controllers
	case "Deployment":
		drop(annotations, "deployment.kubernetes.io/revision")
	case "OperatorGroup":
		drop(annotations, "olm.providedAPIs")
	}
	return body, nil
}

func metadataOf(body *py.Dict) *py.Dict { return py.At(body, "metadata").(*py.Dict) }

func annotationsOf(body *py.Dict) *py.Dict { return py.At(body, "metadata", "annotations").(*py.Dict) }

func applyKindRules(kind string, body *py.Dict) error {
	switch kind {
	case "ConfigMap":
		dropDefault(body, "type", "Opaque")
	case "Secret":
		dropDefault(body, "type", "Opaque")
		return foldStringData(body)
	case "ManagedCluster":
		dropControllerLabels(body)
	case "ClusterRoleBinding":
		return canonicalClusterRoleBinding(body)
	case "Role":
		return canonicalRole(body)
	case "RoleBinding":
		return canonicalRoleBinding(body)
	case "Route":
		return canonicalRoute(body)
	case "Service":
		return canonicalService(body)
	case "ServiceAccount":
		return canonicalServiceAccount(body)
	}
	return nil
}

func dropDefault(d *py.Dict, key, value string) {
	if text(d, key) == value {
		d.Delete(key)
	}
}

func dropEmpty(d *py.Dict, key string) {
	if !py.Truth(py.At(d, key)) {
		d.Delete(key)
	}
}

// foldStringData moves stringData into data, as the API server does.
func foldStringData(body *py.Dict) error {
	dropEmpty(body, "stringData")
	stringData, err := optionalDict(body, "stringData", "stringData")
	if stringData == nil {
		return err
	}
	data, err := optionalDict(body, "data", "data")
	if err != nil {
		return err
	}
	data = data.Copy()
	for key, value := range stringData.All() {
		data.Set(key, base64.StdEncoding.EncodeToString([]byte(py.Str(value))))
	}
	body.Set("data", data)
	body.Delete("stringData")
	return nil
}

func canonicalRoute(body *py.Dict) error {
	spec, err := optionalDict(body, "spec", "spec")
	if err != nil {
		return err
	}
	dropDefault(spec, "wildcardPolicy", "None")
	dropEmpty(spec, "subdomain")

	const acme = "kubernetes.io/tls-acme"
	if !annotationsOf(body).Has(acme) {
		return nil
	}
	drop(annotationsOf(body), acme+"-awaiting-authorization-owner", acme+"-awaiting-authorization-at-url")
	tls, err := optionalDict(spec, "tls", "spec.tls")
	drop(tls, "key", "certificate")
	return err
}

func canonicalService(body *py.Dict) error {
	spec, err := optionalDict(body, "spec", "spec")
	if err != nil {
		return err
	}
	dropDefault(spec, "sessionAffinity", "None")
	if text(spec, "type") == "ClusterIP" {
		drop(spec, "clusterIP")
	}
	return nil
}

func canonicalServiceAccount(body *py.Dict) error {
	const key = "imagePullSecrets"
	drop(body, "secrets")
	if !body.Has(key) {
		return nil
	}
	secrets, err := asDicts(py.At(body, key), key)
	if err != nil {
		return err
	}
	var kept []any
	for i, secret := range secrets {
		name, ok := py.At(secret, "name").(string)
		if !ok && py.At(secret, "name") != nil {
			return fmt.Errorf("%s[%d].name must be a string", key, i)
		}
		if !strings.Contains(name, "-dockercfg-") {
			kept = append(kept, secret)
		}
	}
	body.Set(key, kept)
	dropEmpty(body, key)
	return nil
}

func canonicalRole(body *py.Dict) error {
	rules, err := asDicts(py.At(body, "rules"), "rules")
	if err != nil {
		return err
	}
	for i, rule := range rules {
		dropEmpty(rule, "attributeRestrictions")
		for _, key := range []string{"resources", "verbs"} {
			if py.At(rule, key) != nil && !sortStrings(py.At(rule, key)) {
				return fmt.Errorf("rules[%d].%s must be a list of strings", i, key)
			}
		}
	}
	return nil
}

// sortStrings sorts v in place, and reports whether it is a list that can be sorted.
func sortStrings(v any) bool {
	list, ok := v.([]any)
	slices.SortFunc(list, func(a, b any) int {
		x, xOK := a.(string)
		y, yOK := b.(string)
		ok = ok && xOK && yOK
		return strings.Compare(x, y)
	})
	return ok
}

func canonicalClusterRoleBinding(body *py.Dict) error {
	drop(body, "userNames", "groupNames")
	roleRef, err := optionalDict(body, "roleRef", "roleRef")
	if err != nil {
		return err
	}
	drop(roleRef, "kind")
	return dropOwnGroup(body, roleRef, "roleRef")
}

func canonicalRoleBinding(body *py.Dict) error {
	if err := canonicalClusterRoleBinding(body); err != nil {
		return err
	}
	roleRef, _ := py.At(body, "roleRef").(*py.Dict)
	drop(roleRef, "namespace")
	subjects, err := asDicts(py.At(body, "subjects"), "subjects")
	if err != nil {
		return err
	}
	for i, subject := range subjects {
		drop(subject, "namespace")
		dropEmpty(subject, "apiGroup")
		if err := dropOwnGroup(body, subject, fmt.Sprintf("subjects[%d]", i)); err != nil {
			return err
		}
	}
	return nil
}

// dropOwnGroup drops an apiGroup that is any part of the binding's apiVersion.
func dropOwnGroup(binding, reference *py.Dict, path string) error {
	if py.At(reference, "apiGroup") == nil {
		return nil
	}
	group, ok := py.At(reference, "apiGroup").(string)
	if !ok {
		return fmt.Errorf("%s.apiGroup must be a string", path)
	}
	if strings.Contains(text(binding, "apiVersion"), group) {
		drop(reference, "apiGroup")
	}
	return nil
}

// The dots match any character: hashes depend on it.
var controllerLabel = regexp.MustCompile(`^(clusterID|managed-by|openshiftVersion)$|feature.open-cluster-management.io/`)

func dropControllerLabels(body *py.Dict) {
	labels, _ := py.At(body, "metadata", "labels").(*py.Dict)
	for key := range labels.Copy().All() {
		if controllerLabel.MatchString(py.Str(key)) {
			labels.Delete(key)
		}
	}
}
