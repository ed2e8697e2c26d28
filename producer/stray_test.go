package producer

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/core/spec"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
)

func TestTheSweepLeavesNoItemForAClusterThatWentMeanwhile(t *testing.T) {
	t.Parallel()
	queue, url := testsite.Queue(t)
	stays, went := spec.NamespaceTarget("east", "a"), spec.NamespaceTarget("west", "a")
	items := []messages.Item{{Target: stays, Lane: messages.High}, {Target: went, Lane: messages.High}}
	_, err := queue.PublishAll(t.Context(), items, false)
	require.NoError(t, err)

	l := &leader{
		Config: &Config{Queue: queue},
		loaded: true,
		shards: map[messages.Shard]messages.ShardConfig{messages.ShardOf(stays): {}},
	}
	require.NoError(t, l.dropStrayItems(t.Context(), items))

	stream, err := testsite.JetStream(t, url).Stream(t.Context(), "qfleet-work")
	require.NoError(t, err)
	info, err := stream.Info(t.Context(), jetstream.WithSubjectFilter(">"))
	require.NoError(t, err)
	assert.Equal(t, map[string]uint64{"qfleet.work.hi.east.a": 1}, info.State.Subjects)
}
