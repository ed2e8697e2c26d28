package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"qfleet/internal/core/spec"
	"qfleet/internal/operator/fleet"
	"qfleet/messages"
)

const (
	defaultPage  = 200
	largestPage  = 1000
	mostCommits  = 50
	largestOrder = 16 << 10
	orderTimeout = 5 * time.Minute
)

// badRequest is the caller's mistake.
type badRequest struct{ error }

func (b badRequest) Unwrap() error { return b.error }

func bad(format string, args ...any) error { return badRequest{fmt.Errorf(format, args...)} }

func operatorRoutes(f *fleet.Fleet) map[string]http.Handler {
	return map[string]http.Handler{
		"GET /v1/status": answer(func(r *http.Request) (*fleet.Status, error) { return f.Status(r.Context()) }),
		"GET /v1/targets/{target...}": answer(func(r *http.Request) (*fleet.Target, error) {
			target, err := spec.ParseTarget(r.PathValue("target"))
			if err != nil {
				return nil, badRequest{err}
			}
			return f.Target(r.Context(), target)
		}),
		"GET /v1/commits/{commit}": answer(func(r *http.Request) (*fleet.Verdict, error) {
			committed, err := ParseTime(r.URL.Query().Get("time"))
			if err != nil {
				return nil, bad("time: %w", err)
			}
			return f.Verdict(r.Context(), r.PathValue("commit"), committed)
		}),
		"GET /v1/commits": paged(func(r *http.Request, after string, limit int) (page fleet.Page[fleet.Commit], _ error) {
			before, err := strconv.ParseUint(cmp.Or(after, "0"), 10, 64)
			if err != nil {
				return page, bad("after is not the next of a page")
			}
			return f.Commits(r.Context(), before, min(limit, mostCommits))
		}),
		"GET /v1/targets": paged(func(r *http.Request, after string, limit int) (page fleet.Page[fleet.Summary], _ error) {
			steps, err := parseStepQuery(r.URL.Query())
			if err != nil {
				return page, err
			}
			return f.Targets(r.Context(), fleet.TargetQuery{Search: r.URL.Query().Get("search"), Cluster: steps.Cluster, Phases: steps.Phases}, after, limit)
		}),
		"GET /v1/dead-letters/causes": paged(func(r *http.Request, _ string, limit int) (fleet.Page[fleet.Cause], error) {
			return f.Causes(r.Context(), limit)
		}),
		"POST /v1/approve": act(func(ctx context.Context, a fleet.Approval, caller string) (*fleet.Held, error) {
			if a.Commit == "" {
				return nil, bad("the approval names no commit")
			}
			a.By = strings.TrimSpace(a.By + caller)
			return f.Approve(ctx, a)
		}),
		"GET /v1/steps":                 listSteps(f, nil),
		"GET /v1/dead-letters":          listSteps(f, []messages.Phase{messages.Dead}),
		"POST /v1/dead-letters/replay":  command(f.Replay, true),
		"POST /v1/dead-letters/discard": command(f.Discard, true),
		"POST /v1/pause":                command(f.Pause, false),
		"POST /v1/resume":               command(f.Resume, false),
		"POST /v1/resync":               command(f.Resync, false),
	}
}

func answer[T any](find func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		result, err := find(r)
		switch {
		case err == nil:
			reply(w, http.StatusOK, result)
		case errors.As(err, new(*http.MaxBytesError)):
			refuse(w, http.StatusRequestEntityTooLarge, "the body is larger than %d bytes", largestOrder)
		case errors.As(err, new(badRequest)):
			refuse(w, http.StatusBadRequest, "%v", err)
		case errors.As(err, new(fleet.NotFoundError)):
			refuse(w, http.StatusNotFound, "%v", err)
		default:
			refuse(w, http.StatusServiceUnavailable, "%v", err)
		}
	}
}

func listSteps(f *fleet.Fleet, phases []messages.Phase) http.Handler {
	return paged(func(r *http.Request, after string, limit int) (page fleet.Page[fleet.Step], _ error) {
		query, err := parseStepQuery(r.URL.Query())
		if err != nil {
			return page, err
		}
		if phases != nil {
			query.Phases = phases
		}
		return f.Steps(r.Context(), query, after, limit)
	})
}

func paged[T any](list func(r *http.Request, after string, limit int) (fleet.Page[T], error)) http.Handler {
	return answer(func(r *http.Request) (page fleet.Page[T], _ error) {
		values := r.URL.Query()
		limit, err := strconv.Atoi(cmp.Or(values.Get("limit"), strconv.Itoa(defaultPage)))
		if err != nil || limit < 1 || limit > largestPage {
			return page, bad("limit is a number from 1 to %d", largestPage)
		}
		return list(r, values.Get("after"), limit)
	})
}

func command(do func(context.Context, fleet.Order) (*fleet.Result, error), forLetters bool) http.Handler {
	return act(func(ctx context.Context, order fleet.Order, caller string) (*fleet.Result, error) {
		switch {
		case !forLetters && (order.Cause != "" || order.DryRun):
			return nil, bad("cause and dryRun are only for dead letters")
		case !order.All && !order.Narrow():
			return nil, bad("the order picks nothing: name a cluster, namespace or integration, or set all")
		}
		order.By = strings.TrimSpace(order.By + caller)
		return do(ctx, order)
	})
}

// act gives do the request's body, and the caller's address in brackets.
func act[O, R any](do func(ctx context.Context, order O, caller string) (R, error)) http.Handler {
	return answer(func(r *http.Request) (result R, _ error) {
		var order O
		// A misspelt filter must not widen an order.
		decoder := json.NewDecoder(http.MaxBytesReader(nil, r.Body, largestOrder))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&order); err != nil {
			return result, bad("the body is not an order: %w", err)
		}
		// A caller who hangs up must not leave the action half done.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), orderTimeout)
		defer cancel()
		host, _, _ := net.SplitHostPort(r.RemoteAddr)
		return do(ctx, order, " ("+host+")")
	})
}
