// Package slo asks Prometheus whether the objectives of an SLO document are met.
package slo

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"qfleet/internal/clients/remote"
	"qfleet/internal/compat/py"
	"qfleet/internal/core/fault"
	"qfleet/internal/core/spec"
	"qfleet/internal/render/templates"
)

// Document is an SLO document, as GraphQL gives it. It is stored in specs.
type Document struct {
	Name       string      `json:"name"`
	Namespaces []scope     `json:"namespaces"`
	SLOs       []objective `json:"slos"`
}

type scope struct {
	Access *struct {
		URL      string          `json:"url"`
		Username *spec.SecretRef `json:"username"`
		Password *spec.SecretRef `json:"password"`
	} `json:"prometheusAccess"`
	Namespace struct {
		Name    string `json:"name"`
		Cluster struct {
			Name  string          `json:"name"`
			Token *spec.SecretRef `json:"automationToken"`
			URL   string          `json:"prometheusUrl"`
		} `json:"cluster"`
	} `json:"namespace"`
}

type objective struct {
	Name       string  `json:"name"`
	Expr       string  `json:"expr"`
	Target     float64 `json:"SLOTarget"`
	Parameters struct {
		Window string `json:"window"`
	} `json:"SLOParameters"`
}

// Secrets reads one field of a secret.
type Secrets func(context.Context, spec.SecretRef) (string, error)

// Breach describes the first objective that is not met, or is empty. One that
// cannot be measured is an error.
func Breach(ctx context.Context, read Secrets, documents []Document) (string, error) {
	for _, d := range documents {
		for _, p := range d.Namespaces {
			for _, o := range d.SLOs {
				what := fmt.Sprintf("the SLO %s of %s, for %s/%s", o.Name, d.Name, p.Namespace.Cluster.Name, p.Namespace.Name)
				value, err := p.measure(ctx, read, o)
				if err != nil {
					return "", fmt.Errorf("%s: %w", what, err)
				}
				if value < o.Target {
					return fmt.Sprintf("%s, is breached: %.6g is below %g", what, value, o.Target), nil
				}
			}
		}
	}
	return "", nil
}

func (p scope) measure(ctx context.Context, read Secrets, o objective) (float64, error) {
	query, err := templates.Stock(ctx, o.Expr, py.DictOf("window", o.Parameters.Window))
	if err != nil {
		return 0, fault.Permanentf("expr: %w", err)
	}
	address, authorization, err := p.access(ctx, read)
	if err != nil {
		return 0, err
	}
	body, err := remote.Get(ctx, strings.TrimSuffix(address, "/")+"/api/v1/query?query="+url.QueryEscape(query), 16<<20, func(r *http.Request) {
		if authorization != "" {
			r.Header.Set("Authorization", authorization)
		}
	})
	if err != nil {
		return 0, fmt.Errorf("asking Prometheus: %w", err)
	}
	var reply struct {
		Data struct{ Result []struct{ Value [2]any } }
	}
	if json.Unmarshal(body, &reply) == nil && len(reply.Data.Result) > 0 {
		if value, err := strconv.ParseFloat(fmt.Sprint(reply.Data.Result[0].Value[1]), 64); err == nil && !math.IsNaN(value) {
			return value, nil
		}
	}
	return 0, errors.New("its query gives no number")
}

func (p scope) access(ctx context.Context, read Secrets) (address, authorization string, _ error) {
	cluster := p.Namespace.Cluster
	switch {
	case p.Access == nil && cluster.Token == nil:
		return "", "", fault.Permanentf("there is no prometheusAccess, and the cluster has no automationToken")
	case p.Access == nil:
		token, err := read(ctx, *cluster.Token)
		return cluster.URL, "Bearer " + strings.TrimSpace(token), err
	case p.Access.Username == nil || p.Access.Password == nil:
		return p.Access.URL, "", nil
	}
	user, userErr := read(ctx, *p.Access.Username)
	password, err := read(ctx, *p.Access.Password)
	return p.Access.URL, "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password)), cmp.Or(userErr, err)
}
