package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"qfleet/producer"
)

// The rows that -rows chooses from.
const (
	rowChange   = "change"
	rowLarge    = "large"
	rowSync     = "sync"
	rowResync   = "resync"
	rowBusy     = "busy"
	rowMemory   = "memory"
	rowScale    = "scale"
	rowQueue    = "queue"
	rowValidate = "validate"
)

// The choices of integrations.
const (
	coreIntegrations = "core" // openshift-namespaces and openshift-resources
	allIntegrations  = "all"
)

type options struct {
	binary                string
	rows, passes, sources []string

	namespaces, samples, busySamples, resyncs int
	largeNamespaces, largeSamples             int
	scaleClusters, scaleSlots                 int
	scaleDelay                                time.Duration
	queueTargets, queueClusters, queueSamples int

	clusterCap    int
	durable, keep bool
	patience      time.Duration
}

func parseOptions(args []string) (*options, error) {
	o := &options{}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	choice := func(chosen *[]string, name, usage string, all ...string) {
		*chosen = all
		flags.Func(name, fmt.Sprintf("%s: a `list` from %s (default: each)", usage, strings.Join(all, ",")), func(text string) error {
			*chosen = strings.Split(text, ",")
			for _, word := range *chosen {
				if !slices.Contains(all, word) {
					return fmt.Errorf("%q is none of %s", word, strings.Join(all, ", "))
				}
			}
			return nil
		})
	}
	number := func(n *int, name string, value int, usage string) {
		*n = value
		flags.Func(name, fmt.Sprintf("`number` of %s (default %d)", usage, value), func(text string) (err error) {
			if *n, err = strconv.Atoi(text); err != nil || *n < 1 {
				return errors.New("want a whole number from 1 up")
			}
			return nil
		})
	}
	choice(&o.rows, "rows", "what to measure", rowChange, rowLarge, rowSync, rowResync, rowBusy, rowMemory, rowScale, rowQueue, rowValidate)
	choice(&o.passes, "integrations", "a pass for each; core is namespaces and resources", coreIntegrations, allIntegrations)
	choice(&o.sources, "sources", "where changes come from", fromFile, fromServer)
	number(&o.namespaces, "namespaces", 1000, "namespaces in the estate")
	number(&o.samples, "samples", 21, "changes to take a median of")
	number(&o.busySamples, "busy-samples", 100, "changes during resyncs")
	number(&o.resyncs, "resyncs", 3, "resyncs to take a median of")
	number(&o.largeNamespaces, "large-namespaces", 10_000, "namespaces in the large estate")
	number(&o.largeSamples, "large-samples", 7, "changes to the large estate")
	number(&o.scaleClusters, "scale-clusters", 20, "slow clusters")
	number(&o.scaleSlots, "scale-slots", 4, "slots of each worker on them")
	flags.DurationVar(&o.scaleDelay, "scale-delay", 50*time.Millisecond, "what they add to each reply")
	number(&o.queueTargets, "queue-targets", 100_000, "targets for the queue alone")
	number(&o.queueClusters, "queue-clusters", 200, "clusters that they are on")
	number(&o.queueSamples, "queue-samples", 3, "changes among them")
	number(&o.clusterCap, "cluster-concurrency", producer.DefaultClusterConcurrency, "namespaces at once on a cluster, for qfleet and the bare client")
	flags.BoolVar(&o.durable, "durable", false, "have NATS sync every write to disk")
	flags.BoolVar(&o.keep, "keep", false, "keep the bundles and the logs")
	flags.DurationVar(&o.patience, "patience", 15*time.Minute, "how long to wait for any one thing")
	flags.StringVar(&o.binary, "qfleet", "bin/qfleet", "the `binary` to measure")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q; see -help", flags.Arg(0))
	}
	return o, nil
}

// wants reports whether any of the rows was chosen.
func (o *options) wants(rows ...string) bool {
	return slices.ContainsFunc(rows, func(row string) bool { return slices.Contains(o.rows, row) })
}

func (o *options) uses(source string) bool { return slices.Contains(o.sources, source) }
