package standin

import (
	"net/http"
	"slices"
	"strings"
	"testing"
)

// Slack follows the Web API. It has one channel, which the bot has yet to join.
type Slack struct {
	Server
	joined   bool
	messages []string
}

// NewSlack starts one that takes the token.
func NewSlack(t testing.TB, token, channel string) *Slack {
	const id = "C0123456789"
	s := &Slack{}
	s.start(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := Object{"ok": true}
		refuse := func(code string) { reply = Object{"ok": false, "error": code} }
		switch given := r.FormValue("channel"); {
		case r.FormValue("token") != token && r.Header.Get("Authorization") != "Bearer "+token:
			refuse("invalid_auth")
		case r.URL.Path == "/conversations.list":
			reply["channels"] = []Object{{"id": id, "name": channel}}
		case r.URL.Path == "/conversations.join" && given == id:
			s.joined, reply["channel"] = true, Object{"id": id}
		case r.URL.Path != "/chat.postMessage" || given != id && strings.TrimPrefix(given, "#") != channel:
			refuse("channel_not_found")
		case !s.joined:
			refuse("not_in_channel")
		default:
			s.messages, reply["channel"], reply["ts"] = append(s.messages, r.FormValue("text")), id, "1.0"
		}
		Reply(w, http.StatusOK, reply)
	}))
	return s
}

// Messages returns the texts that have been posted.
func (s *Slack) Messages() []string {
	defer s.lock()()
	return slices.Clone(s.messages)
}
