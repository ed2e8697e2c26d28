package saas

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/slackapi"
	"qfleet/internal/core/permit"
	"qfleet/internal/core/spec"
	"qfleet/internal/plan"
)

// audience says where a deploy's messages go, and which.
type audience struct {
	// Token is nil if the workspace has no entry for this integration. Nothing is then sent.
	Token    *spec.SecretRef `json:"token,omitempty"`
	Channel  string          `json:"channel"`
	Icon     string          `json:"icon"`
	Username string          `json:"username"`

	// With none of these set, successes and failures are announced.
	Start       bool `json:"start,omitempty"`
	SkipSuccess bool `json:"skipSuccess,omitempty"`
	Events      bool `json:"events,omitempty"`
}

func audienceOf(file *queries.SaasFile) *audience {
	if file.Slack == nil {
		return nil
	}
	a := &audience{Start: file.Slack.Notifications.Start, SkipSuccess: file.SkipSuccess, Events: file.Slack.Output == "events"}
	for _, entry := range file.Slack.Workspace.Integrations {
		if entry.Name == name {
			a.Token = compile.SecretRef(&entry.Token)
			a.Channel = cmp.Or(file.Slack.Channel, entry.Channel)
			a.Icon = entry.Icon
			a.Username = entry.Username
		}
	}
	return a
}

const (
	slackTimeout    = 15 * time.Second
	linesPerMessage = 40
	longestProblem  = 1000
)

// code keeps a text from being read as a mention, a link or markup.
func code(text string) string {
	oneLine := strings.Join(strings.Fields(text), " ")
	escaped := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'").Replace(oneLine)
	return "`" + escaped + "`"
}

// report is a message about the release.
func (d *deployer) report(heading string, more ...string) string {
	lines := []string{
		heading,
		"*SaaS File:* " + code(d.Name),
		"*Deployment to environment:* " + code(d.Environment),
		"*Reason:* " + code(d.Release.Reason),
	}
	return strings.Join(append(lines, more...), "\n")
}

func (d *deployer) announceStart() {
	if d.Slack == nil || !d.Slack.Start {
		return
	}
	var more []string
	if d.Slack.SkipSuccess {
		more = append(more, "A success will not be announced.")
	}
	d.announce("start", d.report(":yellow_jenkins_circle: *SaaS deploy: In Progress*", more...))
}

func (d *deployer) announceFailure(problem string) {
	if d.Slack == nil {
		return
	}
	d.announce(string(failure), d.report(":red_jenkins_circle: *SaaS deploy: Failure*",
		"*Error:* "+code(problem[:min(len(problem), longestProblem)]),
		"*More:* "+code("qfleet status "+d.step.Target.String())))
}

func (d *deployer) announceSuccess(events []string) {
	if d.Slack == nil {
		return
	}
	var messages []string
	if !d.Slack.SkipSuccess {
		messages = append(messages, d.report(":green_jenkins_circle: *SaaS deploy: Success*"))
	}
	if d.Slack.Events {
		for chunk := range slices.Chunk(events, linesPerMessage) {
			var lines []string
			for _, event := range chunk {
				lines = append(lines, code(event))
			}
			messages = append(messages, strings.Join(lines, "\n"))
		}
	}
	d.announce(string(success), messages...)
}

// announce plans the posting of messages. If Slack fails, the deploy does not.
func (d *deployer) announce(occasion string, messages ...string) {
	if len(messages) == 0 || d.step.Previewing() {
		return
	}
	d.plan.Actions = append(d.plan.Actions, plan.Action{
		Summary: plan.Summary{Verb: "post", Kind: "SlackMessage", Name: d.Slack.Channel, Detail: occasion},
		Do: func(ctx context.Context) error {
			if err := d.Slack.post(ctx, d.step, messages); err != nil {
				permit.Remark(ctx, "not sent: %v", err)
			}
			return nil
		},
	})
}

func (a *audience) post(ctx context.Context, step *integrations.Step, messages []string) error {
	if a.Token == nil {
		return fmt.Errorf("the workspace has no integration %s", name)
	}
	ctx, cancel := context.WithTimeout(ctx, slackTimeout)
	defer cancel()
	token, err := step.SecretField(ctx, *a.Token)
	if err != nil {
		return err
	}
	client := slackapi.New(step.Option(optionSlack), token)
	for _, text := range messages {
		message := slackapi.Message{Channel: a.Channel, Username: a.Username, Icon: a.Icon, Text: text}
		if err := client.Post(ctx, message); err != nil {
			return err
		}
	}
	return nil
}
