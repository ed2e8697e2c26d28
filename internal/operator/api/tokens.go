package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

// Tokens are the secrets that callers prove themselves with.
type Tokens struct {
	// Operator is good for everything.
	Operator string
	// Webhook is good for the webhook only.
	Webhook string
}

// Empty reports whether there is none, which leaves everything open.
func (t Tokens) Empty() bool { return t.Operator == "" && t.Webhook == "" }

func (t Tokens) requireOperator(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		// A web page could otherwise point a name of its own at 127.0.0.1.
		case t.Empty() && !IsLoopback(r.Host):
			refuse(w, http.StatusForbidden, "without --token, the API answers only under a loopback name")
		case t.Empty() || matches(bearer(r), t.Operator):
			next.ServeHTTP(w, r)
		case matches(bearer(r), t.Webhook):
			refuse(w, http.StatusForbidden, "the webhook's token cannot operate the fleet; use the producer's --token")
		case t.Operator == "":
			refuse(w, http.StatusUnauthorized, "the API is closed, as the producer has no --token")
		default:
			refuse(w, http.StatusUnauthorized, "the token is missing or wrong; set QFLEET_TOKEN to the producer's")
		}
	})
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// matches compares digests, so that its time shows neither content nor length.
func matches(given, secret string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && secret != ""
}
