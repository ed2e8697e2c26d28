package main

import (
	"errors"

	"github.com/spf13/cobra"

	"qfleet/internal/operator/scaffold"
)

// usualKubeconfig is the value of a bare --from-kubeconfig.
const usualKubeconfig = "$KUBECONFIG"

type initFlags struct{ kubeconfig, context string }

func initCommand(g *globals) *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init DIR",
		Short: "Write a new app-interface",
		Long: `Write a small, valid app-interface into DIR: a cluster, and a namespace with a
template, a secret, a quota and a role. It has CI jobs and a schema for editors.

DIR must be new, or empty but for .git. Credentials go into DIR/config.toml,
which Git ignores. No cluster is contacted.`,
		Example: `  qfleet init app-interface --from-kubeconfig
  qfleet init app-interface --from-kubeconfig=stage.yaml --context stage`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) == 2 && f.kubeconfig == usualKubeconfig:
				return errors.New("name one directory; a kubeconfig is given as --from-kubeconfig=FILE")
			case len(args) != 1 || args[0] == "":
				return errors.New("name one directory, as in 'qfleet init app-interface'")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			cluster, err := f.cluster(cmd.Flags().Changed("from-kubeconfig"))
			if err != nil {
				return err
			}
			result, err := scaffold.Init(args[0], cluster)
			if err != nil {
				return err
			}
			return show(g, result, result.Print)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.kubeconfig, "from-kubeconfig", "", "take the cluster from this `file`, or without one from where kubectl would")
	flags.Lookup("from-kubeconfig").NoOptDefVal = usualKubeconfig
	flags.StringVar(&f.context, "context", "", "`name` of the kubeconfig's context (default: the current one)")
	return cmd
}

func (f *initFlags) cluster(fromKubeconfig bool) (scaffold.Cluster, error) {
	switch {
	case f.kubeconfig == usualKubeconfig:
		return scaffold.FromKubeconfig("", f.context)
	case fromKubeconfig:
		return scaffold.FromKubeconfig(f.kubeconfig, f.context)
	case f.context != "":
		return scaffold.Cluster{}, errors.New("--context needs --from-kubeconfig")
	}
	return scaffold.Placeholder(), nil
}
