// Package jenkins reads the builds of Jenkins jobs.
package jenkins

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"qfleet/internal/clients/remote"
)

const largestAnswer = 64 << 20

// Build is one build of a job, in the form of qontract-reconcile's trigger records.
type Build struct {
	Number int64 `json:"number"`
	// Result is empty while it runs.
	Result string `json:"result"`
	Commit string `json:"commit_sha,omitempty"`
}

// Succeeded reports whether the build has ended well.
func (b Build) Succeeded() bool { return b.Result == "SUCCESS" }

type account struct{ URL, User, Password string }

// listing has each job's builds, newest first.
type listing struct {
	fetched time.Time
	jobs    map[string][]Build
}

// Client shares one listing of an instance among its jobs. It is safe for concurrent use.
type Client struct {
	listings *remote.Cache[account, listing]
}

// New contacts nothing.
func New() *Client { return &Client{listings: remote.NewCache[account, listing](8)} }

// Builds returns a job's builds, newest first, as of some time after since. The
// token is TOML with a table [jenkins] of url, user and password.
func (c *Client) Builds(ctx context.Context, token, job string, since time.Time) ([]Build, error) {
	var config struct{ Jenkins account }
	if toml.Unmarshal([]byte(token), &config) != nil || config.Jenkins.URL == "" {
		return nil, errors.New("its token is not TOML with a table [jenkins] of url, user and password")
	}
	load := func(ctx context.Context) (listing, time.Duration, error) {
		found, err := config.Jenkins.list(ctx)
		return found, time.Minute, err
	}
	found, err := c.listings.Get(ctx, config.Jenkins, load)
	if err == nil && found.fetched.Before(since) {
		c.listings.Forget(config.Jenkins)
		found, err = c.listings.Get(ctx, config.Jenkins, load)
	}
	builds, known := found.jobs[job]
	if err == nil && !known {
		err = fmt.Errorf("it has no job %s", job)
	}
	return builds, err
}

func (a account) list(ctx context.Context) (listing, error) {
	found := listing{fetched: time.Now(), jobs: map[string][]Build{}}
	address := strings.TrimSuffix(a.URL, "/") + "/api/json?tree=" + url.QueryEscape("jobs[name,builds[number,result,actions[lastBuiltRevision[SHA1]]]]")
	body, err := remote.Get(ctx, address, largestAnswer, func(r *http.Request) { r.SetBasicAuth(a.User, a.Password) })
	if err != nil {
		return found, err
	}
	var reply struct {
		Jobs []struct {
			Name   string
			Builds []struct {
				Build
				Actions []struct{ LastBuiltRevision struct{ SHA1 string } }
			}
		}
	}
	if json.Unmarshal(body, &reply) != nil {
		return found, remote.ErrNonsense
	}
	for _, job := range reply.Jobs {
		found.jobs[job.Name] = nil
		for _, build := range job.Builds {
			for _, action := range build.Actions {
				build.Commit = cmp.Or(action.LastBuiltRevision.SHA1, build.Commit)
			}
			found.jobs[job.Name] = append(found.jobs[job.Name], build.Build)
		}
	}
	return found, nil
}
