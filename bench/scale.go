package main

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"qfleet/internal/base/words"
)

const (
	aimLinear = 0.85
	// Above this share of busy time the CPUs count as full, and the aim lapses.
	cpusFull = 0.9
	// A round gives each slot this many namespaces.
	turnsPerSlot = 15
)

var workerCounts = []int{1, 2, 4, 8}

// scale measures how throughput grows with workers when clusters are slow.
func scale(ctx context.Context, r *rig, s *section) error {
	perWorker := r.scaleSlots * turnsPerSlot
	l := layout{namespaces: perWorker * workerCounts[len(workerCounts)-1]}
	progress("scale: first sync of %d namespaces on %d clusters", l.namespaces, r.scaleClusters)
	if err := r.startCluster(ctx); err != nil {
		return err
	}
	var slow atomic.Bool
	for range r.scaleClusters {
		address, err := r.startProxy(&slow)
		if err != nil {
			return err
		}
		l.servers = append(l.servers, address)
	}
	if err := r.prepare(ctx, l); err != nil {
		return err
	}

	var single float64
	for _, workers := range workerCounts {
		for len(r.workers) < workers {
			if err := r.startWorker(ctx, "--slots", strconv.Itoa(r.scaleSlots)); err != nil {
				return err
			}
		}
		changed := make([]int, workers*perWorker)
		for i := range changed {
			changed[i] = i
		}
		// A round at full speed syncs the estate, and later has the new workers connect and discover.
		slow.Store(false)
		if _, err := r.roll(ctx, r.settled, changed...); err != nil {
			return err
		}
		name := words.Count(workers, "worker")
		progress("scale: %s", name)
		slow.Store(true)
		rate, cpu, err := r.throughput(ctx, changed)
		if err != nil {
			return err
		}
		if workers == 1 {
			single = rate
		}
		linear := single * float64(workers)
		row := row{name: name, figure: fmt.Sprintf("%.1f/s", rate), note: fmt.Sprintf("CPUs %.0f%% busy", 100*cpu)}
		if workers > 1 {
			row.baseline, row.ratio = fmt.Sprintf("%.1f/s", linear), fmt.Sprintf("%.0f%%", 100*rate/linear)
			row.aim, row.verdict = fmt.Sprintf(">= %.0f%%", 100*aimLinear), verdict(rate >= aimLinear*linear)
			if row.verdict == missed && cpu > cpusFull {
				row.verdict = "CPUs full"
			}
		}
		s.add(row)
	}
	return nil
}

// throughput changes the namespaces in one commit, and returns how many land in
// a second, and how busy the machine is. The start and the end are left out:
// not every slot has work then.
func (r *rig) throughput(ctx context.Context, changed []int) (rate, cpu float64, err error) {
	stop, err := r.watchChanges(ctx)
	if err != nil {
		return 0, 0, err
	}
	defer stop()
	// Slots finish in waves, so the window is a whole number of them.
	wave := len(changed) / turnsPerSlot
	first, last := 2*wave, len(changed)-2*wave
	_, err = r.roll(ctx, func(ctx context.Context) (time.Time, error) {
		if _, err := r.arrived(ctx, first); err != nil {
			return time.Time{}, err
		}
		before := readCPUClock()
		arrivals, err := r.arrived(ctx, last)
		if err != nil {
			return time.Time{}, err
		}
		cpu = readCPUClock().busySince(before)
		rate = float64(last-first) / arrivals[last-1].at.Sub(arrivals[first-1].at).Seconds()
		return r.settled(ctx)
	}, changed...)
	return rate, cpu, err
}

// startProxy makes the API server pass for one more cluster, which is far away while slow is set.
func (r *rig) startProxy(slow *atomic.Bool) (address string, _ error) {
	upstream, err := url.Parse(r.cluster.URL)
	if err != nil {
		return "", err
	}
	quiet := log.New(io.Discard, "", 0) // Workers are killed with their connections open.
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.Transport, proxy.ErrorLog = r.cluster.Client().Transport, quiet
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if slow.Load() {
			time.Sleep(r.scaleDelay)
		}
		proxy.ServeHTTP(w, request)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, quiet
	server.TLS = &tls.Config{Certificates: []tls.Certificate{r.cluster.Certificate()}}
	server.StartTLS()
	r.atEnd(server.Close)
	return server.URL, nil
}
