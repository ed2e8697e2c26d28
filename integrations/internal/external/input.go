package external

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"qfleet/integrations"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
)

// recipe is what an Apply runs, but for the secrets that only a worker may read.
type recipe struct {
	Module module `json:"module"`
	// Data has each top-level value as Python's JSON text, and so has Provision.
	// Reading such a text and writing it again need not give the same bytes.
	Data      map[string]string `json:"data"`
	Provision string            `json:"provision"`

	// Users are MSK's, Brokers is the Vault path of a connector's cluster, and
	// Account has Cloudflare's account_id.
	Users   []user          `json:"users,omitempty"`
	Brokers string          `json:"brokers,omitempty"`
	Account *spec.SecretRef `json:"account,omitempty"`
	// Source is what must exist before the resource is first made.
	Source *key `json:"source,omitempty"`
}

type user struct {
	Name   string         `json:"name"`
	Secret spec.SecretRef `json:"secret"`
}

// The fields of data that are made from secrets.
const (
	usersField   = "scram_users"
	brokersField = "kafka_cluster_bootstrap_servers"
	accountField = "account_id"
)

// run completes the recipe.
func (r *recipe) run(ctx context.Context, step *integrations.Step) (*run, error) {
	values, err := r.readSecrets(ctx, step)
	if err != nil {
		return nil, err
	}
	fields := maps.Clone(r.Data)
	for field, value := range values {
		text, err := py.MarshalJSON(value)
		if err != nil {
			return nil, fault.Permanentf("%s: %w", field, py.Shallow(err))
		}
		fields[field] = string(text)
	}
	data := jsonObject(fields)
	// Keys that are numbers sort as numbers for the hash, and as text in the input.
	parsed, err := py.ParseJSON([]byte(jsonObject(map[string]string{"data": data, "provision": r.Provision})))
	if err != nil {
		return nil, fault.Permanentf("the input is nested too deeply") // The error may quote a secret.
	}
	input, _ := py.MarshalJSON(parsed) // It came from JSON.
	return &run{Action: actionApply, Module: r.Module, Hash: spec.Sum([]byte(data)), Input: string(input)}, nil
}

// jsonObject joins JSON texts as Python's json.dumps would with sort_keys.
func jsonObject(fields map[string]string) string {
	var members []string
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		quoted, _ := py.MarshalJSON(field) // A string cannot fail.
		members = append(members, string(quoted)+": "+fields[field])
	}
	return "{" + strings.Join(members, ", ") + "}"
}

func (r *recipe) readSecrets(ctx context.Context, step *integrations.Step) (map[string]any, error) {
	values, users := map[string]any{}, py.NewDict()
	for _, u := range r.Users {
		fields, err := step.Secret(ctx, u.Secret.Path, u.Secret.Version)
		if err != nil {
			return nil, fmt.Errorf("users: %w", err)
		}
		if fields.Len() != 2 || !fields.Has("username") || !fields.Has("password") {
			return nil, fault.Permanentf("users: secret %s must have the fields username and password, and no others", u.Secret.Path)
		}
		users.Set(u.Name, fields)
		values[usersField] = users
	}
	if r.Brokers != "" {
		outputs, _, err := readOutputs(ctx, step, r.Brokers)
		brokers := outputs["bootstrap_brokers_sasl_iam"]
		switch {
		case err != nil:
			return nil, fmt.Errorf("msk_cluster: %w", err)
		case outputs == nil:
			return nil, fault.Waitf("msk_cluster has no outputs yet, at %s", r.Brokers)
		case brokers == "":
			return nil, fault.Permanentf("msk_cluster has no output bootstrap_brokers_sasl_iam; turn on its client_authentication.sasl.iam")
		default:
			values[brokersField] = brokers
		}
	}
	if r.Account != nil {
		fields, err := step.Secret(ctx, r.Account.Path, r.Account.Version)
		if err != nil {
			return nil, fmt.Errorf("apiCredentials: %w", err)
		}
		values[accountField] = py.At(fields, accountField)
		if !py.Truth(values[accountField]) {
			return nil, fault.Permanentf("apiCredentials: secret %s has no account_id", r.Account.Path)
		}
	}
	return values, nil
}

// inputPart returns a value from an input.json, or nil.
func inputPart(input string, path ...string) any {
	value, _ := py.ParseJSON([]byte(input))
	return py.At(value, path...)
}

// concealUsers hides the passwords of an earlier input, which a dry run's log may show.
func concealUsers(step *integrations.Step, input string) {
	users, _ := inputPart(input, "data", usersField).(*py.Dict)
	for _, fields := range users.All() {
		if password := py.At(fields, "password"); password != nil {
			step.Conceal(py.Str(password))
		}
	}
}

// hashOf is the resource_hash of an input.json.
func hashOf(input string) string {
	data, _ := py.MarshalJSON(inputPart(input, "data")) // It came from JSON.
	return spec.Sum(data)
}
