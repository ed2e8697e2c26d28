package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"sigs.k8s.io/yaml"
)

const (
	// aimValidate is CPU time for each namespace: 10 s for 10,000.
	aimValidate     = time.Millisecond
	validateSamples = 3
)

// validateAlone measures 'qfleet validate' on a checkout of the large estate. It needs no server.
func validateAlone(ctx context.Context, o *options, s *section) error {
	progress("validating %d namespaces", o.largeNamespaces)
	dir, err := os.MkdirTemp("", "qfleet-bench-")
	if err != nil {
		return err
	}
	if o.keep {
		progress("the checkout is kept in %s", dir)
	} else {
		defer os.RemoveAll(dir)
	}
	estate := generate(layout{namespaces: o.largeNamespaces, servers: []string{"https://127.0.0.1:6443"}})
	if err := estate.checkOut(dir); err != nil {
		return err
	}
	var cpu, wall samples
	for range validateSamples {
		start := time.Now()
		used, err := validateOnce(ctx, o.binary, dir)
		if err != nil {
			return err
		}
		cpu, wall = append(cpu, used), append(wall, time.Since(start))
	}
	aim := aimValidate * time.Duration(o.largeNamespaces)
	s.add(row{
		name: fmt.Sprintf("CPU time, %d namespaces", o.largeNamespaces), figure: duration(cpu.median()),
		aim: "<= " + duration(aim), verdict: verdict(cpu.median() <= aim),
		note: fmt.Sprintf("user and system; %d files; %s on the clock", len(estate.datafiles)+len(estate.resources), duration(wall.median())),
	})
	return nil
}

// validateOnce returns the CPU time. The estate must be valid.
func validateOnce(ctx context.Context, binary, dir string) (time.Duration, error) {
	p, err := startProcess(binary, dir, "validate", dir)
	if err != nil {
		return 0, err
	}
	select {
	case <-p.Done():
	case <-ctx.Done():
		return 0, errors.Join(context.Cause(ctx), p.cmd.Process.Kill())
	}
	state := p.cmd.ProcessState
	if !state.Success() {
		return 0, p.failure()
	}
	return state.UserTime() + state.SystemTime(), nil
}

// checkOut writes the files as people would, without what the bundler adds.
func (r *repository) checkOut(dir string) error {
	write := func(name string, text []byte) error {
		path := filepath.Join(dir, name)
		return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, text, 0o600))
	}
	for path, encoded := range r.datafiles {
		text, err := asWritten(encoded)
		if err == nil {
			err = write("data"+path, text)
		}
		if err != nil {
			return err
		}
	}
	for path, file := range r.resources {
		if err := write("resources"+path, []byte(file.Content)); err != nil {
			return err
		}
	}
	return nil
}

func asWritten(encoded []byte) ([]byte, error) {
	var file object
	if err := json.Unmarshal(encoded, &file); err != nil {
		return nil, err
	}
	delete(file, "$file_sha256sum")
	uses, _ := file["openshiftResources"].([]any)
	for _, use := range uses {
		delete(use.(object), "__identifier")
	}
	return yaml.Marshal(file)
}
