package api

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWebhookAuthentication(t *testing.T) {
	// The secret, body and signature are the example in GitHub's documentation.
	const (
		secret    = "It's a Secret to Everybody"
		signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	)
	both := Tokens{Webhook: secret, Operator: "operator"}
	for name, c := range map[string]struct {
		tokens              Tokens
		header, value, body string
		want                int
	}{
		"no token needed":   {want: 202},
		"none given":        {tokens: both, want: 401},
		"bearer":            {both, "Authorization", "bearer " + secret, "", 202},
		"operator's bearer": {both, "Authorization", "Bearer operator", "", 202},
		"wrong bearer":      {both, "Authorization", "Bearer nope", "", 401},
		"empty bearer":      {Tokens{Webhook: secret}, "Authorization", "Bearer ", "", 401},
		"GitLab":            {both, "X-Gitlab-Token", secret, "not JSON", 202},
		"wrong GitLab":      {both, "X-Gitlab-Token", secret + "x", "", 401},
		"GitHub":            {both, "X-Hub-Signature-256", signature, "Hello, World!", 202},
		"altered body":      {both, "X-Hub-Signature-256", signature, "Hello, World?", 401},
		"empty key":         {Tokens{Webhook: secret}, "X-Hub-Signature-256", "sha256=b613679a0814d9ec772f95d778c35fc5ff1697c493715653c6c712144292c5ad", "", 401},
		"huge body":         {both, "X-Hub-Signature-256", signature, strings.Repeat("x", largestWebhook+1), 413},
	} {
		t.Run(name, func(t *testing.T) {
			hinted := false
			request, response := httptest.NewRequest(http.MethodPost, "/v1/bundles", strings.NewReader(c.body)), httptest.NewRecorder()
			request.Header.Set(c.header, c.value)
			webhook(c.tokens, func() { hinted = true })(response, request)
			assert.Equal(t, c.want, response.Code)
			assert.Equal(t, c.want == 202, hinted)
		})
	}
}
