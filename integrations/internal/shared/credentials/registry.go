package credentials

import (
	"encoding/base64"
	"errors"
	"strings"

	"qfleet/internal/clients/registry"
	"qfleet/internal/compat/py"
)

// Registry reads a secret that has .dockerconfigjson, or user, token and perhaps url, or both.
func Registry(fields *py.Dict) (registry.Credentials, error) {
	var found registry.Credentials
	fallback := registry.Login{Scope: textAt(fields, "url"), Username: textAt(fields, "user"), Password: textAt(fields, "token")}
	if fallback.Username != "" && fallback.Password != "" {
		found.Fallback = &fallback
	}
	dockerConfig := textAt(fields, ".dockerconfigjson")
	if dockerConfig == "" && found.Fallback != nil {
		return found, nil
	}
	// The parser's error could quote the secret.
	parsed, _ := py.ParseJSON([]byte(dockerConfig))
	auths, ok := py.At(parsed, "auths").(*py.Dict)
	if !ok {
		return found, errors.New("it has neither user and token, nor a .dockerconfigjson with auths")
	}
	for scope, entry := range auths.All() {
		found.ByPrefix = append(found.ByPrefix, dockerLogin(py.Str(scope), entry))
	}
	return found, nil
}

// dockerLogin prefers an entry's auth to its username and password.
func dockerLogin(scope string, entry any) registry.Login {
	login := registry.Login{Scope: scope, Username: textAt(entry, "username"), Password: textAt(entry, "password")}
	pair, err := base64.StdEncoding.DecodeString(textAt(entry, "auth"))
	if err == nil && len(pair) > 0 {
		login.Username, login.Password, _ = strings.Cut(string(pair), ":")
	}
	return login
}

func textAt(mapping any, key string) string {
	value := py.At(mapping, key)
	if value == nil {
		return ""
	}
	return py.Str(value)
}
