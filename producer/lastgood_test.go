package producer_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"qfleet/internal/bundle/source"
	"qfleet/internal/testing/testsite"
	"qfleet/messages"
	"qfleet/producer"
)

// acceptCheckout runs a producer of its own until that has stored the checkout.
func (r *rig) acceptCheckout() messages.Bundle {
	from, err := source.Open(r.Checkout, source.Options{})
	require.NoError(r.t, err)
	_, stop := r.start(producer.Config{Source: from})
	stop()
	record, err := r.queue.Bundle(r.t.Context())
	require.NoError(r.t, err)
	return record
}

func TestANewLeaderHasTheLastGoodFilesUnlessTheyAreLost(t *testing.T) {
	r := newRig(t)
	r.acceptCheckout()
	r.acceptCheckout() // Its start collects the contents that nothing refers to.
	r.Edit("data"+testsite.NamespaceFile("east", "a"), "openshiftResources", "openshiftResource")
	record := r.acceptCheckout()
	require.Len(t, record.Problems, 1)
	assert.Contains(t, record.Problems[0].Error, "its last good version stands")

	_, err := r.queue.CollectBlobs(t.Context(), nil)
	require.NoError(t, err)
	record = r.acceptCheckout()
	r.awaitLog("the last good datafiles are lost", 1)
	require.Len(t, record.Problems, 1)
	assert.NotContains(t, record.Problems[0].Error, "stands")
}

func TestAFaultThatAnEarlierReleaseAcceptedIsAWarning(t *testing.T) {
	r := newRig(t)
	r.Edit("data"+testsite.NamespaceFile("east", "a"), "name:", "managedRole: true\nname:")
	record := r.acceptCheckout()
	require.Len(t, record.Problems, 1)

	record.LastGood, record.Problems = "", nil
	require.NoError(t, r.queue.PutBundle(t.Context(), &record))
	for range 2 {
		record = r.acceptCheckout()
		assert.Empty(t, record.Problems)
		require.Len(t, record.Warnings, 1)
		assert.Contains(t, record.Warnings[0].Error, "managedRole")
	}
}

func TestABundleWithManyLongErrorsIsAccepted(t *testing.T) {
	r := newRig(t)
	const files = 400
	for i := range files {
		r.Namespace("east", strings.Repeat("n", 1+i%200)+string(rune('a'+i/200)), "quota: {$ref: '/"+strings.Repeat("<", 2000)+"'}", "openshiftResources: [{provider: '"+strings.Repeat("<", 2000)+"'}]")
	}
	record := r.acceptCheckout()
	assert.True(t, record.Stored)
	assert.Positive(t, record.MoreProblems)
	assert.Equal(t, files, len(record.Problems)+record.MoreProblems)
}
