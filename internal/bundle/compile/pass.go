package compile

import (
	"context"

	"github.com/Khan/genqlient/graphql"

	"qfleet/internal/bundle"
	"qfleet/internal/bundle/lastgood"
	"qfleet/internal/bundle/source"
	"qfleet/internal/core/diagnostic"
	"qfleet/internal/core/spec"
)

// pass is one reading of one bundle.
type pass struct {
	ctx context.Context
	// snapshot has the files in force, once they have been admitted.
	snapshot *source.Snapshot
	client   graphql.Client
	settings Settings
	*memory

	diagnostics []diagnostic.Diagnostic
	files       *lastgood.Files
	// upgrading says that the last bundle was accepted unchecked.
	upgrading bool
	// dangling is what a qontract-server's files have, by path.
	dangling map[string]danglingRef

	// stale is nil in a full pass.
	stale                  map[*readSet]stale
	changes                []source.Change
	compared, changesKnown bool
	// altered has the queries whose tables differ from the last pass's. It is nil
	// until they have been brought up to date.
	altered map[any]bool
	// frozen has the integrations that go on wanting what they wanted.
	frozen map[string]bool
	// answers is keyed by query, so that integrations can share one.
	answers map[any]any
	// failure ends the pass. Unlike a broken file, it is not the bundle's fault.
	failure error

	// dirty has the targets whose wants were dropped or added.
	dirty  map[spec.Target]bool
	broken map[string]*brokenFile
	doubts *doubts
	// mentioned has the reach of the files that suspects name.
	mentioned map[*bundle.File]reach
	// memberTargets is what targetsOfMembers returned.
	memberTargets map[string][]spec.Target
}

func newPass(ctx context.Context, snapshot *source.Snapshot) *pass {
	return &pass{
		ctx:       ctx,
		snapshot:  snapshot,
		answers:   map[any]any{},
		frozen:    map[string]bool{},
		dirty:     map[spec.Target]bool{},
		broken:    map[string]*brokenFile{},
		mentioned: map[*bundle.File]reach{},
	}
}
