package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"qfleet/internal/base/config"
	"qfleet/internal/base/git"
	"qfleet/internal/bundle/source"
)

type bundleFlags struct {
	location, schema, schemas string
	git                       source.GitOptions

	// opened is the bundle's source. A revision of it shares its mirror.
	opened *source.Source
}

func (f *bundleFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.location, "bundle", "", "`source`: git+URL#BRANCH:SUBDIR, a checkout, a qontract-server URL, a bundle.json or s3://bucket/key (default: the config's [graphql] server)")
	cmd.Flags().StringVar(&f.schema, "schema", "", "for a checkout or Git: qontract-schemas' schema.yml `file` (default: a built-in subset)")
	cmd.Flags().StringVar(&f.schemas, "schemas", "", "for a checkout or Git: qontract-schemas' `directory` of JSON Schemas, to validate against")
	f.registerGit(cmd)
}

func (f *bundleFlags) registerGit(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.git.Token, "git-token", "", "`token` for git+https; best given as QFLEET_GIT_TOKEN")
	flags.StringVar(&f.git.User, "git-user", "", "user `name` that goes with it (default: x-access-token, which suits GitHub and GitLab)")
	flags.StringVar(&f.git.CA, "git-ca", "", "`file` with the CA of the Git server's certificate")
	flags.StringVar(&f.git.SSHKey, "git-ssh-key", "", "private key `file` for git+ssh")
	flags.StringVar(&f.git.KnownHosts, "git-known-hosts", "", "`file` with the SSH server's key (default: ~/.ssh/known_hosts)")
	flags.StringVar(&f.git.Cache, "git-cache", "", "`directory` to keep the Git mirror in (default: memory)")
}

func (f *bundleFlags) options(file *config.File) source.Options {
	return source.Options{Token: file.GraphQL.Token, Schema: f.schema, Schemas: f.schemas, Git: f.git}
}

func (f *bundleFlags) open(file *config.File) (_ *source.Source, err error) {
	location := cmp.Or(f.location, file.GraphQL.Server)
	if location == "" {
		return nil, errors.New("no bundle: pass --bundle, or a --config that has a [graphql] server")
	}
	if f.opened == nil {
		f.opened, err = source.Open(location, f.options(file))
	}
	if errors.Is(err, git.ErrNoKey) {
		return nil, fmt.Errorf("%w: pass --git-ssh-key", err)
	}
	return f.opened, err
}

// openBase opens the source of `plan --base`, which is read as the bundle's is. What is
// neither a URL nor a path is a revision of the bundle's repository.
func (f *bundleFlags) openBase(base string, file *config.File) (*source.Source, error) {
	if source.IsLocation(base) {
		return source.Open(base, f.options(file))
	}
	bundle, err := f.open(file)
	if err != nil {
		return nil, err
	}
	revision, err := bundle.At(base)
	if errors.Is(err, source.ErrNoRevisions) {
		return nil, fmt.Errorf("bundle %s: %w; nor is it a revision, as %s is not in a Git repository", base, os.ErrNotExist, bundle)
	}
	return revision, err
}
