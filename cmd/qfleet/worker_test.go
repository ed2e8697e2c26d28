package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"qfleet/messages"
)

func TestWhichShardsAWorkerServes(t *testing.T) {
	shards := map[string]messages.ShardConfig{
		"public":      {Shard: messages.Shard{Cluster: "public"}},
		"private":     {Shard: messages.Shard{Cluster: "private"}, Internal: true},
		"via private": {Via: "private", Internal: true},
		"no cluster":  {},
	}
	for _, c := range []struct {
		flags workerCommandFlags
		want  []string
	}{
		{workerCommandFlags{}, []string{"public", "private", "via private", "no cluster"}},
		{workerCommandFlags{internal: true}, []string{"private", "via private", "no cluster"}},
		{workerCommandFlags{external: true}, []string{"public", "no cluster"}},
		{workerCommandFlags{clusters: []string{"private"}}, []string{"private", "via private", "no cluster"}},
		{workerCommandFlags{clusters: []string{"private"}, external: true}, []string{"no cluster"}},
	} {
		var served []string
		for name, shard := range shards {
			if c.flags.serves(shard) {
				served = append(served, name)
			}
		}
		assert.ElementsMatch(t, c.want, served, c.flags.scope())
	}
}
