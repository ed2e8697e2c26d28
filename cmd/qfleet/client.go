package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"time"

	"github.com/spf13/cobra"

	"qfleet/integrations/all"
	"qfleet/internal/core/spec"
	"qfleet/internal/operator/api"
	"qfleet/internal/operator/fleet"
)

// serverFlags say how to reach a producer.
type serverFlags struct{ server, token string }

// operator makes a command that talks to a producer, and takes at most a TARGET.
func operator(cmd *cobra.Command, run func(ctx context.Context, client *api.Client, args []string) error) *cobra.Command {
	var f serverFlags
	cmd.Args = cobra.MaximumNArgs(1)
	cmd.Flags().SortFlags = false
	cmd.Flags().StringVar(&f.server, "server", "http://127.0.0.1:8080", "the producer's `URL`")
	cmd.Flags().StringVar(&f.token, "token", "", "the producer's `secret`; best given as QFLEET_TOKEN")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := api.NewClient(f.server, f.token)
		if err != nil {
			return err
		}
		return run(cmd.Context(), client, args)
	}
	return cmd
}

// orderFlags pick steps.
type orderFlags struct{ fleet.Order }

func (f *orderFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.Cluster, "cluster", "", "only the cluster of this `name`")
	cmd.Flags().StringVar(&f.Namespace, "namespace", "", "only the namespaces of this `name`")
	cmd.Flags().StringVar(&f.Integration, "integration", "", "only the integration of this `name`")
	cmd.Flags().BoolVar(&f.All, "all", false, "everything")
	complete(cmd, "integration", all.List().Names()...)
}

func whoAmI() string {
	if name := cmp.Or(os.Getenv("USER"), os.Getenv("LOGNAME")); name != "" {
		return name
	}
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return ""
}

// order adds the TARGET argument. A bare cluster stands for all that is on it.
func (f *orderFlags) order(args []string) (fleet.Order, error) {
	order := f.Order
	order.By = whoAmI()
	if len(args) == 0 {
		return order, nil
	}
	target, err := spec.ParseTarget(args[0])
	if err == nil && (f.Cluster != "" || f.Namespace != "") {
		err = errors.New("give either TARGET, or --cluster and --namespace")
	}
	order.Selector = spec.SelectorOf(target)
	order.Integration = f.Integration
	return order, err
}

// give gives an order that must say what it is for.
func (f *orderFlags) give(ctx context.Context, client *api.Client, action string, args []string) (fleet.Result, error) {
	order, err := f.order(args)
	if err == nil && !order.All && !order.Narrow() {
		err = errors.New("say which: a TARGET, --cluster, --namespace, --integration, or --all")
	}
	if err != nil {
		return fleet.Result{}, err
	}
	return client.Order(ctx, action, order)
}

// waitFlags are for commands that can wait for the fleet.
type waitFlags struct {
	wait    bool
	timeout time.Duration
}

func (f *waitFlags) register(cmd *cobra.Command, what string) {
	cmd.Flags().BoolVar(&f.wait, "wait", false, "wait until "+what)
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "with --wait: give up after this long, with exit code 3 (default: never)")
}

// While a command waits, the producer may be away this long, as in a restart.
const outage = 2 * time.Minute

// poll calls look until it has settled, time is up, or once without --wait.
func (f *waitFlags) poll(ctx context.Context, look func(context.Context) (settled bool, _ error)) error {
	if f.timeout > 0 && !f.wait {
		return errors.New("--timeout needs --wait")
	}
	settled, err := look(ctx)
	switch {
	case f.wait && errors.Is(err, api.ErrUnavailable):
		fmt.Fprintf(os.Stderr, "%v; trying again\n", err)
	case settled || err != nil || !f.wait:
		return err
	}
	unanswered := err
	waiting := ctx
	if f.timeout > 0 {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, f.timeout)
		defer cancel()
	}
	for answered, pause := time.Now(), 50*time.Millisecond; !settled; pause = min(pause*3/2, time.Second) {
		select {
		case <-waiting.Done():
			return cmp.Or(ctx.Err(), unanswered)
		case <-time.After(pause):
		}
		switch settled, err = look(waiting); {
		case err == nil:
			answered, unanswered = time.Now(), nil
		case !errors.Is(err, api.ErrUnavailable):
			return err
		case time.Since(answered) > outage:
			return fmt.Errorf("giving up after %s: %w", outage, err)
		}
	}
	return nil
}
