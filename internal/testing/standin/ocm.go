package standin

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// TokenPath is where an OCM issues tokens.
const TokenPath = "/sso/token"

// OCM follows clusters_mgmt/v1 of openshift-online/ocm-api-model.
type OCM struct {
	Server
	// clients has secrets by client id, and tokens when each expires.
	clients  map[string]string
	tokens   map[string]time.Time
	clusters []*OCMCluster
}

// OCMCluster is a cluster, with pools as the API spells them.
type OCMCluster struct {
	ID, Name, Organisation, State string
	Hosted                        bool
	Kubeconfig                    string
	Pools                         []Object
}

// NewOCM starts one that knows the clients, given as secrets by id.
func NewOCM(t testing.TB, clients map[string]string) *OCM {
	o := &OCM{clients: clients, tokens: map[string]time.Time{}}
	const root = "/api/clusters_mgmt/v1/clusters"
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+TokenPath, o.issue)
	mux.HandleFunc("GET "+root, o.authorised(o.listClusters))
	mux.HandleFunc("GET "+root+"/{id}/credentials", o.onCluster(func(w http.ResponseWriter, _ *http.Request, c *OCMCluster) {
		Reply(w, http.StatusOK, Object{"kind": "ClusterCredentials", "kubeconfig": c.Kubeconfig})
	}))
	mux.HandleFunc("GET "+root+"/{id}/{pools}", o.onCluster(listPools))
	mux.HandleFunc("POST "+root+"/{id}/{pools}", o.onCluster(addPool))
	mux.HandleFunc("PATCH "+root+"/{id}/{pools}/{pool}", o.onCluster(changePool))
	mux.HandleFunc("DELETE "+root+"/{id}/{pools}/{pool}", o.onCluster(changePool))
	o.start(t, mux)
	return o
}

// Add adds a cluster. Use Edit to get at it afterwards.
func (o *OCM) Add(c OCMCluster) {
	defer o.lock()()
	c.ID, c.State = cmp.Or(c.ID, "id-"+c.Name), cmp.Or(c.State, "ready")
	o.clusters = append(o.clusters, &c)
}

// Edit calls edit with the named cluster, while no request is served.
func (o *OCM) Edit(name string, edit func(*OCMCluster)) {
	defer o.lock()()
	edit(o.clusters[slices.IndexFunc(o.clusters, func(c *OCMCluster) bool { return c.Name == name })])
}

// Pool returns a copy of a pool, or nil.
func (o *OCM) Pool(cluster, id string) (pool Object) {
	o.Edit(cluster, func(c *OCMCluster) {
		if i := c.find(id); i >= 0 {
			text, _ := json.Marshal(c.Pools[i])
			_ = json.Unmarshal(text, &pool)
		}
	})
	return pool
}

// ExpireTokens ends the tokens that have been issued before their time.
func (o *OCM) ExpireTokens() {
	defer o.lock()()
	clear(o.tokens)
}

func (c *OCMCluster) find(id string) int {
	return slices.IndexFunc(c.Pools, func(pool Object) bool { return pool["id"] == id })
}

// OCMError answers as OCM refuses.
func OCMError(w http.ResponseWriter, status int, reason string) {
	Reply(w, status, Object{"kind": "Error", "id": strconv.Itoa(status), "code": fmt.Sprint("CLUSTERS-MGMT-", status), "reason": reason})
}

func (o *OCM) issue(w http.ResponseWriter, r *http.Request) {
	if secret, known := o.clients[r.PostFormValue("client_id")]; !known || secret != r.PostFormValue("client_secret") || r.PostFormValue("grant_type") != "client_credentials" {
		Reply(w, http.StatusUnauthorized, Object{"error": "unauthorized_client", "error_description": "Invalid secret " + r.PostFormValue("client_secret")})
		return
	}
	token := rand.Text()
	o.tokens[token] = time.Now().Add(900 * time.Second)
	Reply(w, http.StatusOK, Object{"access_token": token, "token_type": "Bearer", "expires_in": 900})
}

func (o *OCM) authorised(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if o.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")].Before(time.Now()) {
			OCMError(w, http.StatusUnauthorized, "Bearer token is expired")
			return
		}
		next(w, r)
	}
}

func (o *OCM) onCluster(next func(http.ResponseWriter, *http.Request, *OCMCluster)) http.HandlerFunc {
	return o.authorised(func(w http.ResponseWriter, r *http.Request) {
		i := slices.IndexFunc(o.clusters, func(c *OCMCluster) bool { return c.ID == r.PathValue("id") })
		switch pools := r.PathValue("pools"); {
		case i < 0:
			OCMError(w, http.StatusNotFound, "Cluster not found")
		case pools != "" && pools != map[bool]string{false: "machine_pools", true: "node_pools"}[o.clusters[i].Hosted]:
			OCMError(w, http.StatusBadRequest, "The cluster does not support "+pools)
		default:
			next(w, r, o.clusters[i])
		}
	})
}

func replyPage(w http.ResponseWriter, r *http.Request, kind string, items []Object) {
	page, _ := strconv.Atoi(cmp.Or(r.FormValue("page"), "1"))
	size, _ := strconv.Atoi(cmp.Or(r.FormValue("size"), "100"))
	if r.FormValue("order") == "id asc" {
		items = slices.SortedFunc(slices.Values(items), func(a, b Object) int { return cmp.Compare(fmt.Sprint(a["id"]), fmt.Sprint(b["id"])) })
	}
	some := pageOf(items, page, min(size, 100))
	reply := Object{"kind": kind + "List", "page": page, "size": len(some), "total": len(items)}
	if len(some) > 0 {
		reply["items"] = some
	}
	Reply(w, http.StatusOK, reply)
}

var byOrganisation = regexp.MustCompile(`organization\.id='([^']*)'`)

func (o *OCM) listClusters(w http.ResponseWriter, r *http.Request) {
	var items []Object
	for _, c := range o.clusters {
		if match := byOrganisation.FindStringSubmatch(r.FormValue("search")); match == nil || match[1] == c.Organisation {
			items = append(items, Object{"kind": "Cluster", "id": c.ID, "name": c.Name, "state": c.State, "hypershift": Object{"enabled": c.Hosted}})
		}
	}
	replyPage(w, r, "Cluster", items)
}

func (c *OCMCluster) poolKind() string {
	if c.Hosted {
		return "NodePool"
	}
	return "MachinePool"
}

func listPools(w http.ResponseWriter, r *http.Request, c *OCMCluster) {
	replyPage(w, r, c.poolKind(), c.Pools)
}

// readPool drops nulls, which OCM takes for absent, and a taint's empty value, which it omits.
func readPool(w http.ResponseWriter, r *http.Request, c *OCMCluster) (pool Object) {
	err := json.NewDecoder(r.Body).Decode(&pool)
	maps.DeleteFunc(pool, func(_ string, value any) bool { return value == nil })
	taints, _ := pool["taints"].([]any)
	for _, item := range taints {
		if taint, _ := item.(Object); taint["value"] == "" {
			delete(taint, "value")
		}
	}
	switch {
	case err != nil:
		OCMError(w, http.StatusBadRequest, "The body is not JSON")
	case c.State != "ready":
		OCMError(w, http.StatusBadRequest, "The cluster is not ready")
	case pool["replicas"] != nil && pool["autoscaling"] != nil:
		OCMError(w, http.StatusBadRequest, "Replicas and autoscaling cannot be used together")
	default:
		return pool
	}
	return nil
}

func addPool(w http.ResponseWriter, r *http.Request, c *OCMCluster) {
	pool := readPool(w, r, c)
	if pool == nil {
		return
	}
	if c.find(fmt.Sprint(pool["id"])) >= 0 {
		OCMError(w, http.StatusConflict, "The pool exists already")
		return
	}
	filled := Object{"availability_zones": []string{"us-east-1a"}, "root_volume": Object{"aws": Object{"size": 300}}}
	if c.Hosted {
		filled = Object{"subnet": "subnet-chosen", "auto_repair": true, "status": Object{"current_replicas": 0}}
	}
	maps.Copy(filled, pool)
	filled["kind"], filled["href"] = c.poolKind(), fmt.Sprint(r.URL.Path, "/", pool["id"])
	c.Pools = append(c.Pools, filled)
	Reply(w, http.StatusCreated, filled)
}

func changePool(w http.ResponseWriter, r *http.Request, c *OCMCluster) {
	i := c.find(r.PathValue("pool"))
	if i < 0 {
		OCMError(w, http.StatusNotFound, "Pool not found")
		return
	}
	if r.Method == http.MethodDelete {
		c.Pools = slices.Delete(c.Pools, i, i+1)
		w.WriteHeader(http.StatusNoContent)
		return
	}
	switch patch := readPool(w, r, c); {
	case patch == nil:
	case patch["instance_type"] != nil || patch["aws_node_pool"] != nil || patch["subnet"] != nil:
		OCMError(w, http.StatusBadRequest, "The attribute is not allowed to change")
	default:
		if patch["replicas"] != nil || patch["autoscaling"] != nil {
			delete(c.Pools[i], "replicas")
			delete(c.Pools[i], "autoscaling")
		}
		maps.Copy(c.Pools[i], patch)
		Reply(w, http.StatusOK, c.Pools[i])
	}
}
