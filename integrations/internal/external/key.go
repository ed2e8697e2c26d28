package external

import (
	"crypto/md5"
	"crypto/sha3"
	"encoding/hex"
	"slices"
	"strings"

	"qfleet/internal/compat/py"
	"qfleet/internal/core/spec"
)

// key names a resource in the whole estate, whichever namespace declares it.
type key struct {
	Cloud   string `json:"provision_provider" dynamodbav:"provision_provider"`
	Account string `json:"provisioner_name"   dynamodbav:"provisioner_name"`
	Type    string `json:"provider"           dynamodbav:"provider"`
	ID      string `json:"identifier"         dynamodbav:"identifier"`
}

func (k key) String() string { return k.join("/") }

func (k key) join(separator string) string {
	return strings.Join([]string{k.Cloud, k.Account, k.Type, k.ID}, separator)
}

func (k key) target() spec.Target { return spec.Target{Kind: kind, Name: k.String()} }

func (k key) fields() map[string]string {
	return map[string]string{"provision_provider": k.Cloud, "provisioner_name": k.Account, "provider": k.Type, "identifier": k.ID}
}

// sibling is another resource of the same account.
func (k key) sibling(resourceType, id string) key {
	k.Type, k.ID = resourceType, id
	return k
}

func (k key) outputPrefix() string { return k.ID + "-" + strings.ReplaceAll(k.Type, "_", "-") }

// outputsName is the Secret in which a Job leaves its outputs.
func (k key) outputsName() string {
	return "external-resources-output-" + hex.EncodeToString(sha3.SumSHAKE128([]byte(k.join("-")), 16))
}

const dryRunPrefix = "er-dry-run-mr-"

// jobName is that of a dry run if there is a suffix.
func (k key) jobName(suffix string) string {
	prefix := "er-"
	if suffix != "" {
		prefix = dryRunPrefix + suffix + "-"
	}
	prefix += k.Type + "-" + k.ID
	return prefix[:min(len(prefix), 52)] + "-" + k.digest()
}

// oldJobName is what releases before October 2025 called the Job.
func (k key) oldJobName() string { return "er-" + k.digest() }

// digest is what Python's DeepHash makes of the key.
func (k key) digest() string {
	hash := func(text string) string { return spec.Sum([]byte("str:" + text)) }
	set := func(members ...string) string {
		slices.Sort(members)
		return strings.Join(slices.Compact(members), ",")
	}
	var pairs []string
	for field, value := range k.fields() {
		pairs = append(pairs, hash("tuple:"+set(hash(field), hash(value))))
	}
	return hash("ExternalResourceKey:" + set(pairs...))[:10]
}

// oldPartitionKey is what releases before November 2025 stored the item under.
func (k key) oldPartitionKey() string {
	text, _ := py.MarshalJSON(py.FromPlain(k.fields())) // Strings cannot fail.
	sum := md5.Sum(text)
	return hex.EncodeToString(sum[:])
}
