package saas

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/testing/testenv"
	"qfleet/internal/testing/testsite"
)

func TestClusterAdminUsesTheAdminToken(t *testing.T) {
	s := newShop(t)
	s.site.Configure("[clusters.limited]\nserver = %q\ntoken = %q", s.kube.URL, testenv.LimitedToken)
	s.Configure()
	s.site.Cluster("east", s.kube.URL, "automationToken: {path: clusters/limited, field: token}")
	s.push(configMap("c", 1))
	s.saasFile("shop", nil, s.target(0))
	assert.ErrorContains(t, s.settle().Err, "forbidden")
	s.saasFile("shop", []string{"clusterAdmin: true"}, s.target(0))
	assert.Equal(t, []string{"create ConfigMap/c"}, s.done().writes())

	s.site.Edit("data/clusters/east.yml", "clusterAdminAutomationToken: {path: clusters/east/admin, field: token}", "")
	s.Load()
	assert.ErrorContains(t, s.settle().Err, "cluster east has no clusterAdminAutomationToken")
}

func TestAClusterThatDisablesTheIntegrationOpensNoGate(t *testing.T) {
	s3 := testenv.S3(t)
	s3.Setenv(t)
	s := newShop(t)
	s.withState(s3)
	s.site.Cluster("west", s.kube.URL, "disable: {integrations: ["+name+"]}")
	s.site.Namespace("west", "shop", "app: {$ref: /app.yml}")
	commit := s.push(configMap("c", 1))
	s.saasFile("shop", nil, s.target(0, "promotion: {publish: [ok]}"), s.target(0, "promotion: {publish: [ok]}", "namespace: {$ref: /namespaces/west/shop.yml}"))
	s.saasFile("live-shop", nil, s.target(1, "ref: '"+commit+"'", "promotion: {subscribe: [ok]}"))
	o := s.settle()
	assert.NoError(t, o.Err)
	assert.Contains(t, fmt.Sprint(o.Notes), "west/shop is left out, as its cluster disables "+name)
	assert.Contains(t, o.waits, "has published no success for west/shop")
	assert.Equal(t, []string{"1", ""}, []string{s.value(0, "c"), s.value(1, "c")})
}

func TestAClusterThatIsEnabledAgainGetsADeploy(t *testing.T) {
	s := newShop(t)
	s.push(configMap("c", 1))
	s.saasFile("shop", nil, s.target(0))
	s.done()
	s.site.Cluster("east", s.kube.URL, "disable: {integrations: ["+name+"]}")
	s.Load()
	assert.Empty(t, s.done().Did)
	s.site.Cluster("east", s.kube.URL)
	s.Load()
	assert.Equal(t, []string{"start Deploy/shop/production (its configuration has changed)"}, s.done().Did)
}

func TestParametersThatNeedAnUnreadableNamespaceFailNoDeploy(t *testing.T) {
	s := newShop(t)
	s.push(configMap("c", "${VALUE}"))
	s.saasFile("shop", nil, s.target(0, "parameters: {VALUE: '{{{ resource.namespace.cluster.name }}}'}"))
	s.done()
	assert.Equal(t, "east", s.value(0, "c"))

	s.site.Cluster("east", s.kube.URL, "spec: {product: osd}")
	s.Load()
	assert.Contains(t, fmt.Sprint(s.Problems), "spec.region is required but missing")
	assert.Contains(t, fmt.Sprint(s.Problems), "/shop.yml: the parameters of a target of web need "+testsite.NamespaceFile("east", s.namespaces[0])+", which cannot be read")
	assert.NotContains(t, s.Specs, stage, "the saas file counts as unreadable, so its last good spec would stand")
}
