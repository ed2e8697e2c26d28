package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
)

// logLine is one line of qfleet's JSON log.
type logLine struct {
	Level, Msg               string
	Commit                   string
	Target, Verb, Kind, Name string
	Targets, Changed         int
	Steps, Actions, Failed   int

	raw string
}

func readLog(r io.ReadCloser) <-chan logLine {
	lines := make(chan logLine, 1024)
	go func() {
		defer close(lines)
		defer r.Close()
		for reader := bufio.NewReader(r); ; {
			text, err := reader.ReadString('\n')
			if text != "" {
				line := logLine{raw: strings.TrimSpace(text)}
				_ = json.Unmarshal([]byte(text), &line) // A line that does not fit is shown from raw.
				lines <- line
			}
			if err != nil {
				return
			}
		}
	}()
	return lines
}

// String words the line for a person.
func (l logLine) String() string {
	switch l.Msg {
	case "bundle accepted":
		return fmt.Sprintf("bundle %.12s accepted: %d of %d targets changed", l.Commit, l.Changed, l.Targets)
	case "action":
		return fmt.Sprintf("%-15s %s %s %s", l.Target, l.Verb, l.Kind, l.Name)
	case "reconciled":
		return fmt.Sprintf("%-15s reconciled: steps=%d actions=%d failed=%d", l.Target, l.Steps, l.Actions, l.Failed)
	}

	var fields map[string]any
	if json.Unmarshal([]byte(l.raw), &fields) != nil {
		return l.raw
	}
	words := []string{l.Msg}
	if l.Level != "INFO" {
		words = []string{l.Level, l.Msg}
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if key != "time" && key != "level" && key != "msg" {
			words = append(words, fmt.Sprintf("%s=%v", key, fields[key]))
		}
	}
	return strings.Join(words, " ")
}
