package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/user"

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
	byFlags := f.Cluster != "" || f.Namespace != ""
	if err == nil && byFlags {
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
