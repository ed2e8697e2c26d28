package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"qfleet/internal/testing/testenv"
)

// browser is a tab of headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) *browser {
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun, chromedp.WindowSize(1280, 860),
		// It would look up its maker's hosts.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"),
	}
	for _, flag := range []string{"disable-quic", "disable-background-networking", "disable-component-update", "disable-sync", "disable-dev-shm-usage"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 { // It does not start otherwise.
		options = append(options, chromedp.NoSandbox)
	}
	ctx, expire := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, end := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &browser{t: t, ctx: ctx}
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
			t.Logf("the page says:\n%s", text)
		}
		closeTab()
		end()
		expire()
	})
	b.do()
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b *browser, script string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	require.NoError(b.t, err, script)
	return value
}

// open loads an address afresh, and waits for the text.
func (b *browser) open(url, text string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(url))
	b.awaitText(text)
}

func (b *browser) awaitText(text string) {
	b.t.Helper()
	testenv.Eventually(b.t, "the page to say "+text, func() bool { return strings.Contains(evaluate[string](b, "document.body.innerText"), text) })
}

// click uses the mouse on the first link or button with the text, but for a count after it. A dialog hides all others.
func (b *browser) click(text string) {
	b.t.Helper()
	var at []float64
	testenv.Eventually(b.t, "a button "+text, func() bool {
		at = evaluate[[]float64](b, fmt.Sprintf(`(() => {
			const found = [...(document.querySelector("dialog[open]") ?? document).querySelectorAll("a, button")].find((e) => e.firstChild?.textContent === %q);
			found?.scrollIntoView({block: "center"});
			const box = found?.getBoundingClientRect();
			return box ? [box.x + box.width / 2, box.y + box.height / 2] : [];
		})()`, text))
		return len(at) == 2
	})
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}
