// Demo shows qfleet reconciling examples/app-interface on a real API server on
// loopback. It checks each thing that it shows, and fails if one does not happen.
//
// Run it with "make demo", or with "make playground" to keep it up.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"qfleet/internal/testing/localcluster"
)

// The edit that the demo makes, and the only target that it concerns.
const (
	editedFile   = "resources/storefront/production.configmap.yml"
	editedObject = "/api/v1/namespaces/web/configmaps/storefront"
	editedTarget = "demo/web"
	oldBanner    = "Welcome to the shop"
	newBanner    = "Free delivery this week"
)

func main() {
	stay := flag.Bool("stay", false, "stay up until Ctrl-C, and suggest commands to try")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *stay)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted")
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, stay bool) error {
	dir, err := os.MkdirTemp("", "qfleet-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	heading("Starting a Kubernetes API server and etcd")
	cluster, err := localcluster.Start(ctx, filepath.Join(dir, "cluster"))
	if err != nil {
		return err
	}
	defer cluster.Stop()
	fmt.Println("   ready at", cluster.URL)

	heading("Starting qfleet on a copy of examples/app-interface")
	e, err := copyExample(dir, cluster)
	if err != nil {
		return err
	}
	q, err := startQfleet(e)
	if err != nil {
		return err
	}
	defer q.stop()

	if err := converge(ctx, q, cluster); err != nil {
		return err
	}
	if err := changeOneFile(ctx, q, cluster, e); err != nil {
		return err
	}
	if stay {
		suggest(q, cluster, e)
		if err := q.follow(ctx); err != nil {
			return err
		}
	}
	heading("Cleaning up")
	return nil
}

func converge(ctx context.Context, q *qfleet, cluster *localcluster.Cluster) error {
	pass, err := q.awaitPass(ctx)
	if err != nil {
		return err
	}
	heading("What the API server holds now")
	objects, err := readObjects(ctx, cluster)
	if err != nil {
		return err
	}
	for _, o := range objects {
		fmt.Printf("   %-12s %-16s %s\n", o.Metadata.Namespace, o.Kind, o.Metadata.Name)
	}
	if len(objects) == 0 || len(objects) != pass.created {
		return fmt.Errorf("qfleet logged %d creations, but the API server has %d objects", pass.created, len(objects))
	}
	return nil
}

func changeOneFile(ctx context.Context, q *qfleet, cluster *localcluster.Cluster, e estate) error {
	heading("Changing the banner in " + editedFile + ", and calling the webhook")
	if err := replaceIn(filepath.Join(e.bundle, editedFile), oldBanner, newBanner); err != nil {
		return err
	}
	if err := q.awaitReady(ctx); err != nil {
		return err
	}
	start := time.Now()
	if err := q.callWebhook(ctx); err != nil {
		return err
	}
	pass, err := q.awaitPass(ctx)
	if err != nil {
		return err
	}
	took := time.Since(start).Round(time.Millisecond)
	if !slices.Equal(pass.ran, []string{editedTarget}) {
		return fmt.Errorf("only %s should have run, but these did: %v", editedTarget, pass.ran)
	}

	var live struct{ Data map[string]string }
	if err := get(ctx, cluster, editedObject, &live); err != nil {
		return err
	}
	if live.Data["BANNER"] != newBanner {
		return fmt.Errorf("the banner on the cluster is %q, not %q", live.Data["BANNER"], newBanner)
	}
	fmt.Printf("\n   The banner on the cluster is now %q.\n", live.Data["BANNER"])
	fmt.Printf("   %d of %d targets ran, %s from webhook to done.\n", len(pass.ran), pass.targets, took)
	return nil
}

func heading(text string) { fmt.Printf("\n== %s\n", text) }
