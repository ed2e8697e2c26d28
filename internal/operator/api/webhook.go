package api

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"net/http"
	"strings"
)

// GitHub sends no more than this.
const largestWebhook = 25 << 20

// webhook takes a trigger. The body is never looked into: whoever can call this
// can only make the producer read its own source.
func webhook(tokens Tokens, trigger func()) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, largestWebhook)
		allowed, err := tokens.allowWebhook(r)
		var tooLarge *http.MaxBytesError
		switch {
		case errors.As(err, &tooLarge):
			refuse(w, http.StatusRequestEntityTooLarge, "the body is larger than %d bytes", largestWebhook)
		case err != nil:
			refuse(w, http.StatusBadRequest, "cannot read the body")
		case !allowed:
			refuse(w, http.StatusUnauthorized, "want the webhook's token as a bearer token, in X-Gitlab-Token, or as the key of X-Hub-Signature-256")
		default:
			trigger()
			reply(w, http.StatusAccepted, struct {
				Status string `json:"status"`
			}{"accepted"})
		}
	}
}

func (t Tokens) allowWebhook(r *http.Request) (bool, error) {
	if t.Empty() {
		return true, nil
	}
	keys := []string{t.Webhook, t.Operator}
	for _, key := range keys {
		if matches(bearer(r), key) || matches(r.Header.Get("X-Gitlab-Token"), key) {
			return true, nil
		}
	}
	signature, signed := strings.CutPrefix(r.Header.Get("X-Hub-Signature-256"), "sha256=")
	if !signed {
		return false, nil
	}
	first, second := hmac.New(sha256.New, []byte(keys[0])), hmac.New(sha256.New, []byte(keys[1]))
	if _, err := io.Copy(io.MultiWriter(first, second), r.Body); err != nil {
		return false, err
	}
	for i, mac := range []hash.Hash{first, second} {
		if keys[i] != "" && matches(signature, hex.EncodeToString(mac.Sum(nil))) {
			return true, nil
		}
	}
	return false, nil
}
