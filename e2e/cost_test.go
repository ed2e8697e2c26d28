package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatANewNamespaceAndOneChangeCost(t *testing.T) {
	w := newWorld(t)
	w.Namespace("east", w.ns+"-first") // It pays for discovery.
	f := w.converged("--integrations", "openshift-namespaces,openshift-resources")
	push := func(value int) (requests []string) {
		before := len(w.east.proxy.Requests())
		w.Resources("east", w.ns, "ConfigMap, Service", configMap("a", value), configMap("b", 0))
		f.producer.verdict(0, w.pushed(f.producer))
		for _, r := range w.east.proxy.Requests()[before:] {
			requests = append(requests, r.Method+" "+strings.Replace(strings.TrimPrefix(r.Path, "/api/v1/"), "namespaces/"+w.ns, "NS", 1))
		}
		return requests
	}
	assert.Equal(t, []string{"GET NS", "POST namespaces", "POST NS/configmaps", "POST NS/configmaps"}, push(1))
	assert.Equal(t, []string{"GET NS/configmaps", "GET NS/services", "PATCH NS/configmaps/a"}, push(2))
	f.producer.await("bundle accepted", "number", 3, "incremental", true, "changed", 1)
}

func TestOneChangeCostsNoRequestForEachOtherObject(t *testing.T) {
	w := newWorld(t)
	declare := func(value int) {
		manifests := []string{configMap("a", value)}
		for i := range 12 {
			manifests = append(manifests,
				deployment(fmt.Sprint("web", i), "web", "{containers: [{name: main, image: app, misspelt: true}]}"),
				fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: web%d}, spec: {ports: [{port: 80}]}}", i))
		}
		w.Resources("east", w.ns, "ConfigMap, Deployment, Service", manifests...)
	}
	declare(1)
	f := w.converged("--integrations", "openshift-namespaces,openshift-resources")
	before := len(w.east.proxy.Requests())
	declare(2)
	f.producer.verdict(0, w.pushed(f.producer))
	assert.Len(t, w.east.proxy.Requests()[before:], 4, "three lists and a patch")
}
