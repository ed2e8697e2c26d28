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
	// Token is nil if the workspace has no entry for this integration.
	Token    *spec.SecretRef `json:"token,omitempty"`
	Channel  string          `json:"channel"`
	Icon     string          `json:"icon"`
	Username string          `json:"username"`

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
			a.Token, a.Channel, a.Icon, a.Username = compile.SecretRef(&entry.Token), cmp.Or(file.Slack.Channel, entry.Channel), entry.Icon, entry.Username
		}
	}
	return a
}

const (
	slackTimeout    = 15 * time.Second
	linesPerMessage = 40
)

// code keeps a text from being read as a mention, a link or markup.
func code(text string) string {
	return "`" + strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'").Replace(strings.Join(strings.Fields(text), " ")) + "`"
}

// announce plans the messages about an outcome, or about the start if there is none.
func (d *deployer) announce(o outcome, s *standing) {
	a := d.Slack
	if a == nil || d.step.Previewing() {
		return
	}
	heading := map[outcome]string{
		"": ":yellow_jenkins_circle: *SaaS deploy: In Progress*", success: ":green_jenkins_circle: *SaaS deploy: Success*", failure: ":red_jenkins_circle: *SaaS deploy: Failure*",
	}[o]
	lines := []string{heading, "*SaaS File:* " + code(d.Name), "*Deployment to environment:* " + code(d.Environment), "*Reason:* " + code(d.Release.Reason)}
	var messages []string
	switch {
	case o == "" && a.SkipSuccess:
		lines = append(lines, "A success will not be announced.")
	case o == failure:
		lines = append(lines, "*Error:* "+code(s.problem[:min(len(s.problem), 1000)]), "*More:* "+code("qfleet status "+d.step.Target.String()))
	}
	if o == failure || o == "" && a.Start || o == success && !a.SkipSuccess {
		messages = append(messages, strings.Join(lines, "\n"))
	}
	if o == success && a.Events {
		for events := range slices.Chunk(s.events, linesPerMessage) {
			for i := range events {
				events[i] = code(events[i])
			}
			messages = append(messages, strings.Join(events, "\n"))
		}
	}
	if len(messages) == 0 {
		return
	}
	d.plan.Actions = append(d.plan.Actions, plan.Action{
		Summary: plan.Summary{Verb: "post", Kind: "SlackMessage", Name: a.Channel, Detail: string(cmp.Or(o, "start"))},
		Do: func(ctx context.Context) error {
			if err := a.post(ctx, d.step, messages); err != nil {
				permit.Remark(ctx, "not sent: %v", d.step.Hide(err.Error()))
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
