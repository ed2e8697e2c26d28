// Package vault reads and writes the key-value engines of HashiCorp Vault.
package vault

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"qfleet/internal/base/config"
	"qfleet/internal/clients/remote"
)

const (
	// A version never changes, but it can be destroyed.
	keepPinned = time.Hour
	// Long enough for a burst of targets to share a cluster's token.
	keepLatest = 5 * time.Second
)

var (
	// ErrNotFound is wrapped by the error for a secret that does not exist on KV v1.
	ErrNotFound = errors.New("not found")
	// ErrNoVersion is its counterpart for KV v2.
	ErrNoVersion = errors.New("no such secret or version")
)

// Config says how to reach Vault and log in.
type Config struct {
	config.Vault
	// File is the config.toml that has the table, for messages. It is empty if none was given.
	File string
}

// Client caches what it reads. It is safe for concurrent use.
type Client struct {
	session *session
	// versioned says of a mount whether it is KV v2.
	versioned *remote.Cache[string, bool]
	secrets   *remote.Cache[secretKey, json.RawMessage]
}

type secretKey struct {
	location
	version int
}

// New contacts nothing. An incomplete Config fails the first request.
func New(config Config) *Client {
	return &Client{
		session:   &session{config: config},
		versioned: remote.NewCache[string, bool](128),
		secrets:   remote.NewCache[secretKey, json.RawMessage](2048),
	}
}

// Read returns a secret's fields as a JSON object, in Vault's order and spelling. Version
// 0 is the latest, and KV v1 ignores the version. Callers must not change the result.
func (c *Client) Read(ctx context.Context, path string, version int) (json.RawMessage, error) {
	at, versioned, err := c.find(ctx, path)
	if err != nil {
		return nil, err
	}
	if !versioned {
		version = 0
	}
	read := c.readV1
	if versioned {
		read = c.readV2
	}
	keep := keepLatest
	if version > 0 {
		keep = keepPinned
	}
	key := secretKey{location: at, version: version}
	fields, err := c.secrets.Get(ctx, key, func(ctx context.Context) (json.RawMessage, time.Duration, error) {
		fields, err := read(ctx, key)
		return fields, keep, err
	})
	switch {
	case err != nil && version != 0:
		return nil, fmt.Errorf("secret %s, version %d: %w", path, version, err)
	case err != nil:
		return nil, fmt.Errorf("secret %s: %w", path, err)
	}
	return fields, nil
}

// HasVersions reports whether a secret is known to be on a KV v2 mount.
func (c *Client) HasVersions(ctx context.Context, path string) bool {
	_, versioned, err := c.find(ctx, path)
	return err == nil && versioned
}

// Forget makes the next Read of a secret's latest version ask Vault.
func (c *Client) Forget(path string) {
	if at, err := locate(path); err == nil {
		c.secrets.Forget(secretKey{location: at})
	}
}

func (c *Client) find(ctx context.Context, path string) (at location, versioned bool, _ error) {
	at, err := locate(path)
	if err != nil {
		return at, false, err
	}
	versioned, err = c.isVersioned(ctx, at)
	if err != nil {
		return at, false, fmt.Errorf("secret %s: %w", path, err)
	}
	return at, versioned, nil
}

func (c *Client) readV1(ctx context.Context, key secretKey) (json.RawMessage, error) {
	r, err := c.session.get(ctx, key.v1(), nil)
	if err != nil {
		return nil, err
	}
	fields, _ := field[object](r, "data")
	switch {
	case r.status == http.StatusOK && len(fields) > 0: // KV v1 stores no empty secret.
		return r.at("data"), nil
	case r.absent():
		return nil, ErrNotFound
	case r.status == http.StatusNotFound && r.has("warnings"):
		c.versioned.Forget(key.mount)
		return nil, errors.New("its mount has just become KV v2, or is KV v2 with a slash in its name")
	}
	return nil, r.unexpected()
}

func (c *Client) readV2(ctx context.Context, key secretKey) (json.RawMessage, error) {
	var query map[string][]string
	if key.version != 0 {
		query = map[string][]string{"version": {strconv.Itoa(key.version)}}
	}
	r, err := c.session.get(ctx, key.v2(), query)
	if err != nil {
		return nil, err
	}
	_, hasFields := field[object](r, "data", "data")
	got, numbered := field[int](r, "data", "metadata", "version")
	rightVersion := key.version <= 0 || got == key.version
	switch {
	case r.status == http.StatusOK && hasFields && numbered && rightVersion:
		return r.at("data", "data"), nil
	case r.status == http.StatusNotFound && numbered:
		return nil, fmt.Errorf("%w: it is deleted or destroyed", ErrNoVersion)
	case r.absent():
		return nil, ErrNoVersion
	}
	return nil, r.unexpected()
}

// Write replaces all fields of a secret. On KV v2 that makes a new version even if nothing differs.
func (c *Client) Write(ctx context.Context, path string, fields map[string]string) error {
	at, versioned, err := c.find(ctx, path)
	if err != nil {
		return err
	}
	target, payload := at.v1(), any(fields)
	if versioned {
		target, payload = at.v2(), map[string]any{"data": fields}
	}
	body, err := json.Marshal(payload)
	if err != nil {
		return err
	}
	// A write that seems to fail may have landed.
	defer c.Forget(path)
	r, err := c.session.put(ctx, target, body)
	if err == nil && !r.confirmsWrite() {
		err = r.unexpected()
	}
	if err != nil {
		return fmt.Errorf("writing secret %s: %w", path, err)
	}
	return nil
}

// Delete deletes a secret. On KV v2 its latest version can be undeleted.
func (c *Client) Delete(ctx context.Context, path string) error {
	at, versioned, err := c.find(ctx, path)
	if err != nil {
		return err
	}
	target := at.v1()
	if versioned {
		target = at.v2()
	}
	defer c.Forget(path)
	r, err := c.session.delete(ctx, target)
	if err == nil && r.status != http.StatusNoContent {
		err = r.unexpected()
	}
	if err != nil {
		return fmt.Errorf("deleting secret %s: %w", path, err)
	}
	return nil
}
