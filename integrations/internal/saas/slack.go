package saas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"qfleet/integrations"
	"qfleet/internal/bundle/compile"
	"qfleet/internal/bundle/queries"
	"qfleet/internal/clients/remote"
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
	client := slack.New(strings.TrimSpace(token), slack.OptionAPIURL(strings.TrimSuffix(cmp.Or(step.Option(optionSlack), slack.APIURL), "/")+"/"))
	for _, text := range messages {
		send := func() error {
			if err := permit.MayWrite(ctx); err != nil {
				return err
			}
			_, _, err := client.PostMessageContext(ctx, a.Channel, slack.MsgOptionText(strings.ToValidUTF8(text, ""), false),
				slack.MsgOptionUsername(a.Username), slack.MsgOptionIconEmoji(a.Icon), slack.MsgOptionDisableLinkUnfurl())
			return err
		}
		err := send()
		if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok && limited.RetryAfter < slackTimeout/3 {
			time.Sleep(limited.RetryAfter)
			err = send()
		}
		if refusal(err) == "not_in_channel" {
			if err = a.join(ctx, client); err == nil {
				err = send()
			}
		}
		if err != nil {
			return describeSlack(err)
		}
	}
	return nil
}

func refusal(err error) string {
	e, _ := errors.AsType[slack.SlackErrorResponse](err)
	return e.Err
}

func describeSlack(err error) error {
	if e, ok := errors.AsType[slack.StatusCodeError](err); ok {
		return fmt.Errorf("the answer is %s", remote.Status(e.Code))
	}
	if _, limited := errors.AsType[*slack.RateLimitedError](err); limited || refusal(err) != "" {
		return err
	}
	return remote.Brief(err)
}

// join needs the channel's id, and the file has its name.
func (a *audience) join(ctx context.Context, client *slack.Client) error {
	page := &slack.GetConversationsParameters{ExcludeArchived: true, Limit: 1000}
	for {
		channels, next, err := client.GetConversationsContext(ctx, page)
		if err != nil {
			return err
		}
		for _, channel := range channels {
			if channel.Name == strings.TrimPrefix(a.Channel, "#") || channel.ID == a.Channel {
				_, _, _, err := client.JoinConversationContext(ctx, channel.ID)
				return err
			}
		}
		if page.Cursor = next; next == "" {
			return slack.SlackErrorResponse{Err: "channel_not_found"}
		}
	}
}
