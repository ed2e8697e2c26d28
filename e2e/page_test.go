package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"qfleet/internal/testing/testsite"
)

func TestThePageReplaysALetterAndApprovesAHold(t *testing.T) {
	w := newWorld(t)
	b := newBrowser(t)
	w.spread(3, configMap("stays", 1), configMap(w.ns, 1))
	up := w.up("--max-attempts", "1", "--deletion-budget", "1")
	b.open(up.url, "is everywhere")

	const markup = `<img src=x onerror="document.title='ran'">`
	w.east.proxy.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		refused := r.Method == http.MethodPost
		if refused {
			http.Error(w, markup, http.StatusForbidden)
		}
		return refused
	})
	w.Resources("east", w.ns, "ConfigMap", configMap("a", 1))
	failed := w.pushed(up)
	up.verdict(1, failed)
	b.click("Dead letters")
	b.awaitText(markup)
	assert.Zero(t, evaluate[int](b, `document.querySelectorAll("main img").length`))
	w.east.proxy.Intercept(nil)
	b.click("Replay")
	b.awaitText("There are none.")
	w.east.awaitValue(w.ns, "a", "1")

	w.spread(3, configMap("stays", 1))
	dropped := w.pushed(up)
	up.blocked(dropped, 2)
	b.open(up.url+"/#/holds", "2 deletions")
	b.click("Approve…")
	b.click("Cancel")
	b.click("Approve…")
	assert.Empty(t, up.records("operator action", "action", "approve"))
	b.click("Approve and delete")
	b.awaitText("Nothing is held.")
	up.verdict(0, dropped)
	assert.Empty(t, w.east.uids(w.ns))

	t.Log("the keyboard finds a target, whose address shows it again")
	b.press("/")
	b.awaitText("4 targets")
	b.press(w.nth(2))
	b.awaitText("1 target")
	for !strings.Contains(evaluate[string](b, "document.activeElement.href ?? ''"), w.nth(2)) {
		b.press(kb.Tab)
	}
	b.press(kb.Enter)
	b.awaitText("ConfigMap/" + w.ns)
	b.open(evaluate[string](b, "location.href"), "ConfigMap/"+w.ns)
	assert.Contains(t, evaluate[[]string](b, `[...document.links].map((a) => a.href)`),
		"https://git.example.com/site/blob/"+dropped+"/data"+testsite.NamespaceFile("east", w.nth(2)))

	b.click("Pause")
	b.press("a <b>reason</b>" + kb.Enter)
	b.click("Pauses")
	b.awaitText("a <b>reason</b>")
	assert.Len(t, up.status().Pauses, 1)
	b.click("Resume")
	b.click("Resume")
	b.awaitText("Nothing is paused.")
	assert.Empty(t, up.status().Pauses)
}

func TestThePageAsksForTheToken(t *testing.T) {
	w := newWorld(t)
	b := newBrowser(t)
	up := w.up("--token", "open-sesame")
	b.open(up.url+"/#/commits", "needs its token")
	b.press("guess" + kb.Enter)
	b.awaitText("That is not the token.")
	b.do(chromedp.Evaluate[chromedp.Void](`document.querySelector("input").select()`))
	b.press("open-sesame" + kb.Enter)
	b.awaitText("0000100")
	b.click("Forget the token")
	b.awaitText("needs its token")
}

func TestAnotherSiteCannotUseTheOperatorsBrowser(t *testing.T) {
	w := newWorld(t)
	b := newBrowser(t)
	up := w.up()
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>another site") }))
	t.Cleanup(other.Close)
	send := fmt.Sprintf(`fetch(%q, {method: "POST", mode: "no-cors", body: '{"all": true}'}).then(() => true)`, up.url+"/v1/pause")
	for _, site := range []string{other.URL, strings.Replace(other.URL, "127.0.0.1", "localhost", 1)} {
		b.open(site, "another site")
		assert.True(t, evaluate[bool](b, send))
		assert.Empty(t, up.status().Pauses)
	}

	t.Log("the same request from the page itself is obeyed")
	b.open(up.url, "Overview")
	evaluate[bool](b, send)
	assert.Len(t, up.status().Pauses, 1)
}
