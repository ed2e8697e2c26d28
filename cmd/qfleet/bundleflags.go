package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"qfleet/internal/base/config"
	"qfleet/internal/bundle/source"
)

type bundleFlags struct{ location, schema, schemas string }

func (f *bundleFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.location, "bundle", "", "`source`: a qontract-server URL, a bundle.json, s3://bucket/key or a checkout (default: the config's [graphql] server)")
	cmd.Flags().StringVar(&f.schema, "schema", "", "for a checkout: qontract-schemas' schema.yml `file` (default: a built-in subset)")
	cmd.Flags().StringVar(&f.schemas, "schemas", "", "for a checkout: qontract-schemas' `directory` of JSON Schemas, to validate against")
}

func (f *bundleFlags) open(file *config.File) (*source.Source, error) {
	location := cmp.Or(f.location, file.GraphQL.Server)
	if location == "" {
		return nil, errors.New("no bundle: pass --bundle, or a --config that has a [graphql] server")
	}
	return source.Open(location, source.Options{Token: file.GraphQL.Token, Schema: f.schema, Schemas: f.schemas})
}

// openBase opens the source of `plan --base`, which is read as the bundle's is.
func (f *bundleFlags) openBase(base string, file *config.File) (*source.Source, error) {
	twin := *f
	twin.location = base
	return twin.open(file)
}
