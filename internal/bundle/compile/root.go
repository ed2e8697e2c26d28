package compile

import (
	"context"
	"slices"

	"github.com/Khan/genqlient/graphql"

	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/spec"
)

// Root is one kind of datafile that integrations start from.
type Root struct {
	schema string
	// paths lists the files, broken ones included, in the order of the root list.
	paths func(context.Context, graphql.Client) ([]string, error)
	// reach guesses which targets a broken file might want something of.
	reach func(ctx context.Context, client graphql.Client, path string) reach
}

var roots = []*Root{Clusters, Namespaces, Roles}

func isRootSchema(schema string) bool {
	return slices.ContainsFunc(roots, func(root *Root) bool { return root.schema == schema })
}

// Clusters are the cluster files. A broken one freezes its cluster's specs, so it
// need not turn pruning off anywhere else.
var Clusters = &Root{
	schema: "/openshift/cluster-1.yml",
	paths:  pathsOf(queries.ClusterPaths, (*queries.ClusterPathsResponse).GetItems),
	reach:  func(context.Context, graphql.Client, string) reach { return reach{} },
}

// Namespaces are the namespace files.
var Namespaces = &Root{
	schema: "/openshift/namespace-1.yml",
	paths:  pathsOf(queries.NamespacePaths, (*queries.NamespacePathsResponse).GetItems),
	reach: func(ctx context.Context, client graphql.Client, path string) reach {
		reply, err := queries.NamespaceName(ctx, client, path)
		if err != nil || len(reply.Items) != 1 {
			return reach{anywhere: true}
		}
		return reach{across: true, namespaces: []string{reply.Items[0].Name}}
	},
}

// Roles are the role files, with the users and bots that refer to them.
var Roles = &Root{
	schema: "/access/role-1.yml",
	paths:  pathsOf(queries.RolePaths, (*queries.RolePathsResponse).GetItems),
	reach: func(ctx context.Context, client graphql.Client, path string) reach {
		reply, err := queries.RoleReach(ctx, client, path)
		if err != nil || len(reply.Items) != 1 {
			return reach{anywhere: true}
		}
		var r reach
		for _, access := range reply.Items[0].Access {
			if access.Namespace != nil {
				r.targets = append(r.targets, spec.NamespaceTarget(access.Namespace.Cluster.Name, access.Namespace.Name))
			}
			if access.Cluster != nil {
				r.targets = append(r.targets, spec.ClusterTarget(access.Cluster.Name))
			}
		}
		return r
	},
}

// NewRoot is for files that only Combine reads. A broken one might contribute to
// any cross-cluster target.
func NewRoot[R, T any, P datafile[T]](schema string, paths func(context.Context, graphql.Client) (R, error), items func(R) []T) *Root {
	return &Root{
		schema: schema, paths: pathsOf[R, T, P](paths, items),
		reach: func(context.Context, graphql.Client, string) reach { return reach{across: true} },
	}
}

// datafile is a generated type that has a path.
type datafile[T any] interface {
	*T
	GetPath() string
}

func pathsOf[R, T any, P datafile[T]](run func(context.Context, graphql.Client) (R, error), items func(R) []T) func(context.Context, graphql.Client) ([]string, error) {
	return func(ctx context.Context, client graphql.Client) ([]string, error) {
		reply, err := run(ctx, client)
		if err != nil {
			return nil, err
		}
		var paths []string
		for _, item := range items(reply) {
			paths = append(paths, P(&item).GetPath())
		}
		return paths, nil
	}
}
