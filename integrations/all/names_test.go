package all

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/bundle/check/builtin"
)

func TestTheChecksOfDatafilesKnowEveryIntegration(t *testing.T) {
	var names []string
	for _, integration := range List() {
		names = append(names, integration.Name)
	}
	assert.ElementsMatch(t, names, builtin.Integrations, "a cluster's disable.integrations is checked against builtin.Integrations")
}
