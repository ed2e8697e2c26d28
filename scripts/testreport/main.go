// Testreport turns the output of "go test -json" into that of plain "go test",
// and adds what the latter hides: which tests were skipped, and why.
//
// It does not judge the run; the exit code of "go test" does.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
)

func main() {
	if err := summarise(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "testreport:", err)
		os.Exit(1)
	}
}

// event is described by "go doc cmd/test2json".
type event struct {
	Action, Package, Test, Output string
}

type report struct {
	out            io.Writer
	held           map[string][]event // by package: the output of tests that have not ended
	passed, failed int
	skipped        []string
}

func summarise(in io.Reader, out io.Writer) error {
	r := report{out: out, held: map[string][]event{}}
	lines := bufio.NewReader(in)
	for {
		line, err := lines.ReadBytes('\n')
		var e event
		if json.Unmarshal(line, &e) == nil {
			r.add(e)
		} else {
			fmt.Fprintf(out, "%s", line)
		}
		if errors.Is(err, io.EOF) {
			r.finish()
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func (r *report) add(e event) {
	switch {
	case e.Action == "build-output":
		fmt.Fprint(r.out, e.Output)
	case e.Action == "output":
		if !strings.HasPrefix(e.Output, "=== ") && e.Output != "PASS\n" {
			r.held[e.Package] = append(r.held[e.Package], e)
		}
	case e.Action != "pass" && e.Action != "fail" && e.Action != "skip":
		// Nothing has ended.
	case e.Test != "":
		r.endTest(e)
	case e.Action != "skip": // A skipped package is one without tests.
		// This includes the output of tests that a panic or a timeout cut short.
		for _, held := range r.held[e.Package] {
			fmt.Fprint(r.out, held.Output)
		}
		delete(r.held, e.Package)
	}
}

func (r *report) endTest(e event) {
	var output strings.Builder
	r.held[e.Package] = slices.DeleteFunc(r.held[e.Package], func(held event) bool {
		if held.Test == e.Test {
			output.WriteString(held.Output)
		}
		return held.Test == e.Test
	})
	switch e.Action {
	case "pass":
		r.passed++
	case "fail":
		r.failed++
		fmt.Fprint(r.out, output.String())
	case "skip":
		r.skipped = append(r.skipped, fmt.Sprintf("%s %s: %s", e.Package, e.Test, reason(e.Test, output.String())))
	}
}

var logLine = regexp.MustCompile(`(?m)^\s+\S+\.go:\d+: (.*)$`)

// reason picks the message of t.Skip, which is the last that the test logged.
func reason(test, output string) string {
	logged := logLine.FindAllStringSubmatch(output, -1)
	if logged == nil {
		return "no reason given"
	}
	return strings.TrimPrefix(logged[len(logged)-1][1], test+" cannot run: ")
}

func (r *report) finish() {
	if len(r.skipped) > 0 {
		slices.Sort(r.skipped)
		fmt.Fprintf(r.out, "\nSkipped:\n  %s\n", strings.Join(r.skipped, "\n  "))
	}
	fmt.Fprintf(r.out, "\n%d passed, %d failed, %d skipped\n", r.passed, r.failed, len(r.skipped))
}
