package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"
)

// watch sees changes land. It asks the API server, so "applied" does not rest on qfleet's word.
type watch struct {
	// ownTime is read at the instant of each arrival.
	ownTime func() time.Duration

	mu       sync.Mutex
	arrivals map[int][]arrival // by revision
	err      error
	// news has a value when there is something that arrived has not looked at.
	news chan struct{}
}

type arrival struct {
	at         time.Time
	sourceBusy time.Duration
}

// watchChanges replaces the rig's watch with one on every namespace's ConfigMap, from now on.
func (r *rig) watchChanges(ctx context.Context) (stop func(), err error) {
	path := configMaps.everywhere() + "?fieldSelector=metadata.name%3D" + configName
	var list struct {
		Metadata struct{ ResourceVersion string }
	}
	if err := r.bare.call(ctx, http.MethodGet, path+"&limit=1", nil, &list); err != nil {
		return nil, err
	}
	request, err := r.bare.request(ctx, http.MethodGet, path+"&watch=true&resourceVersion="+list.Metadata.ResourceVersion, nil)
	if err != nil {
		return nil, err
	}
	response, err := r.cluster.Client().Do(request) //nolint:bodyclose // stop closes it.
	if err != nil {
		return nil, err
	}
	r.changes = &watch{ownTime: r.source.busy, arrivals: map[int][]arrival{}, news: make(chan struct{}, 1)}
	go r.changes.follow(json.NewDecoder(response.Body))
	return func() { response.Body.Close() }, nil
}

func (w *watch) follow(events *json.Decoder) {
	for err := error(nil); err == nil; {
		var event struct {
			Type   string
			Object struct{ Data map[string]string }
		}
		err = events.Decode(&event)
		now := arrival{time.Now(), w.ownTime()}
		w.mu.Lock()
		if revision, bad := strconv.Atoi(event.Object.Data[revisionKey]); bad == nil && event.Type == "MODIFIED" {
			w.arrivals[revision] = append(w.arrivals[revision], now)
		}
		w.err = err
		w.mu.Unlock()
		select {
		case w.news <- struct{}{}:
		default:
		}
	}
}

// arrived waits until n ConfigMaps hold the newest commit's revision. Unlike
// await it does not poll, as it runs while milliseconds are measured.
func (r *rig) arrived(ctx context.Context, n int) ([]arrival, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.patience, fmt.Errorf("gave up after %s; see -patience", r.patience))
	defer cancel()
	for w := r.changes; ; {
		w.mu.Lock()
		arrivals, err := w.arrivals[r.head.revision], w.err
		w.mu.Unlock()
		if len(arrivals) >= n {
			return arrivals, nil
		}
		if err = errors.Join(err, r.failure(), context.Cause(ctx)); err != nil {
			return nil, fmt.Errorf("watching for a change: %w", err)
		}
		select {
		case <-w.news:
		case <-ctx.Done():
		case <-time.After(time.Second): // A process may have died.
		}
	}
}
