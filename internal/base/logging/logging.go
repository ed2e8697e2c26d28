// Package logging sets up the log: readable on a terminal, JSON elsewhere.
package logging

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/lmittmann/tint"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
	"k8s.io/klog/v2"

	"qfleet/internal/base/words"
)

// Output is standard error, shared by the log and a progress bar.
type Output struct {
	Log *slog.Logger

	to       io.Writer
	terminal bool
	mu       sync.Mutex
	bar      *progressbar.ProgressBar
}

// New returns a log to w. The format is auto, text or json.
func New(w io.Writer, format, level string) (*Output, error) {
	var threshold slog.Level
	if err := threshold.UnmarshalText([]byte(level)); err != nil {
		return nil, fmt.Errorf("--log-level is debug, info, warn or error, not %q", level)
	}
	o := &Output{to: w, terminal: IsTerminal(w)}
	if format == "auto" && o.terminal {
		format = "text"
	}
	switch format {
	case "text":
		plain := !o.terminal || os.Getenv("NO_COLOR") != ""
		o.Log = slog.New(tint.NewTextHandler(o, &tint.Options{Level: threshold, TimeFormat: time.TimeOnly, NoColor: plain}))
	case "json", "auto":
		o.Log = slog.New(slog.NewJSONHandler(o, &slog.HandlerOptions{Level: threshold}))
	default:
		return nil, fmt.Errorf("--log-format is auto, text or json, not %q", format)
	}
	// client-go logs what it also returns, and does not mask it.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))
	return o, nil
}

// IsTerminal reports whether a person is reading w.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Write writes a line above the progress bar.
func (o *Output) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.bar != nil {
		_ = o.bar.Clear()         // The bar is decoration: nothing depends on it.
		defer o.bar.RenderBlank() //nolint:errcheck // Likewise.
	}
	return o.to.Write(line)
}

// Progress shows a bar if standard error is a terminal. It goes when done reaches total.
func (o *Output) Progress(done, total int) {
	if !o.terminal {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if done >= total {
		if o.bar != nil {
			_ = o.bar.Clear()
		}
		o.bar = nil
		return
	}
	if o.bar == nil {
		o.bar = progressbar.NewOptions(total, progressbar.OptionSetWriter(o.to), progressbar.OptionSetDescription("targets"),
			progressbar.OptionShowCount(), progressbar.OptionSetWidth(30), progressbar.OptionSetRenderBlankState(true))
	}
	o.bar.ChangeMax(total)
	_ = o.bar.Set(done)
}

// Say shows progress: as a bar on a terminal, and elsewhere as a plain line,
// which is what a person reads in a CI job's log.
func (o *Output) Say(line string, done, total int) {
	if o.terminal && total > 0 {
		o.Progress(done, total)
		return
	}
	fmt.Fprintln(o, words.Printable(line))
}
