// Package slackapi posts messages to Slack.
package slackapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"qfleet/internal/clients/remote"
)

const (
	// A rate limit that lasts this long is not waited out.
	longestPause = 5 * time.Second
	largestReply = 32 << 20
)

// Client posts as one bot. Its writes need a permit.
type Client struct{ api *slack.Client }

// New contacts nothing. An empty URL means Slack's own.
func New(url, token string) *Client {
	url = strings.TrimSuffix(cmp.Or(url, slack.APIURL), "/") + "/"
	web := &http.Client{Transport: remote.Transport{Limit: largestReply}}
	return &Client{api: slack.New(strings.TrimSpace(token), slack.OptionAPIURL(url), slack.OptionHTTPClient(web))}
}

// Message is one to post.
type Message struct {
	// Channel is a name or an id.
	Channel        string
	Username, Icon string
	Text           string
}

// Post sends a message. It waits out one short rate limit, and joins the channel if need be.
func (c *Client) Post(ctx context.Context, m Message) error {
	return describe(c.post(ctx, m))
}

func (c *Client) post(ctx context.Context, m Message) error {
	err := c.send(ctx, m)
	limited, isLimited := errors.AsType[*slack.RateLimitedError](err)
	if isLimited && limited.RetryAfter < longestPause {
		if err := remote.Sleep(ctx, limited.RetryAfter); err != nil {
			return ctx.Err()
		}
		err = c.send(ctx, m)
	}
	if errorCode(err) != "not_in_channel" {
		return err
	}
	if err := c.join(ctx, m.Channel); err != nil {
		return err
	}
	return c.send(ctx, m)
}

func (c *Client) send(ctx context.Context, m Message) error {
	_, _, err := c.api.PostMessageContext(ctx, m.Channel, slack.MsgOptionText(strings.ToValidUTF8(m.Text, ""), false),
		slack.MsgOptionUsername(m.Username), slack.MsgOptionIconEmoji(m.Icon), slack.MsgOptionDisableLinkUnfurl())
	return err
}

// join lists the channels first, since only an id can be joined.
func (c *Client) join(ctx context.Context, nameOrID string) error {
	page := &slack.GetConversationsParameters{ExcludeArchived: true, Limit: 1000}
	for {
		channels, next, err := c.api.GetConversationsContext(remote.Reading(ctx), page)
		if err != nil {
			return err
		}
		for _, channel := range channels {
			if channel.Name == strings.TrimPrefix(nameOrID, "#") || channel.ID == nameOrID {
				_, _, _, err := c.api.JoinConversationContext(ctx, channel.ID)
				return err
			}
		}
		if next == "" {
			return slack.SlackErrorResponse{Err: "channel_not_found"}
		}
		page.Cursor = next
	}
}

// errorCode is empty unless Slack itself has refused.
func errorCode(err error) string {
	e, _ := errors.AsType[slack.SlackErrorResponse](err)
	return e.Err
}

// describe keeps nil.
func describe(err error) error {
	if err == nil {
		return nil
	}
	if e, ok := errors.AsType[slack.StatusCodeError](err); ok {
		return fmt.Errorf("the answer is %s", remote.Status(e.Code))
	}
	_, limited := errors.AsType[*slack.RateLimitedError](err)
	if limited || errorCode(err) != "" {
		return err
	}
	return remote.Brief(err)
}
