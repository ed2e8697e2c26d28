// Package web serves the page for whoever is on call. It holds no data: the page
// gets that from the operator API, with the operator's token.
package web

import (
	"bytes"
	"embed"
	"net/http"
	"strconv"
	"time"

	"qfleet/internal/core/spec"
)

//go:embed page
var page embed.FS

// Nothing is loaded from elsewhere, no text can become markup, and no other site can frame the page.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Register adds the page at /, and its files below /page/.
func Register(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "index.html") })
	mux.HandleFunc("GET /page/{file}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, r.PathValue("file")) })
}

func serve(w http.ResponseWriter, r *http.Request, name string) {
	content, err := page.ReadFile("page/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	for header, value := range map[string]string{
		"Content-Security-Policy": policy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin",
		"Cache-Control": "no-cache", "ETag": strconv.Quote(spec.Sum(content)[:16]),
	} {
		w.Header().Set(header, value)
	}
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}
