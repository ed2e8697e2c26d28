// Package mergerequest proposes changes to app-interface, through GitLab or
// through the queue of upstream's gateway.
package mergerequest

import (
	"context"
	"fmt"

	"qfleet/integrations/internal/shared/credentials"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/core/fault"
	"qfleet/internal/plan"
)

// Kind is that of the actions that propose.
const Kind = "MergeRequest"

// Request is a change to one file.
type Request struct {
	// Title tells requests apart: at most one with a title is open.
	Title       string
	Description string
	Labels      []string
	// Type starts the name of the branch, and is what the gateway goes by.
	Type string
	// RepoURL, if it is on the GitLab instance, stands in for the project.
	RepoURL string
	// File is a path in the repository.
	File          string
	CommitMessage string
	// Edit changes the file as it is now, which may be newer than the bundle. It
	// must leave alone a text that has the change.
	Edit func(text string) (string, error)
	// Message is the same change for the gateway. Nil means that it knows no such type.
	Message map[string]any
}

var errNoProject = fault.Permanentf("a merge request is due, and the option gitlab-project-id is not set")

// Proposal is what remains to be done about a request.
type Proposal struct {
	// Submit is nil if nothing does.
	Submit *plan.Action
	// Open is the address of the merge request, if it is open already.
	Open string
	// Blind says that the gateway cannot tell whether it is, and may drop it.
	Blind bool
}

// Propose only reads. The project is app-interface's id or path in GitLab.
func Propose(ctx context.Context, site credentials.Site, project string, r Request) (Proposal, error) {
	settings, err := queries.MergeRequestGateway(ctx, site.GraphQL())
	if err != nil {
		return Proposal{}, fmt.Errorf("the settings file: %w", err)
	}
	gateway := ""
	for _, file := range settings.Items {
		gateway = queries.Value(file.MergeRequestGateway)
	}
	switch {
	case gateway != "" && gateway != "gitlab" && gateway != "sqs":
		return Proposal{}, fault.Permanentf("the settings file: mergeRequestGateway is gitlab or sqs, and not %q", gateway)
	case gateway == "sqs" && r.Message != nil:
		return proposeToQueue(ctx, site, r)
	case project == "" && r.RepoURL == "":
		return Proposal{}, errNoProject
	}
	return proposeToGitLab(ctx, site, project, r)
}
