package surface

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// These are cobra's: "  -o, --output format   what it does (default "text")".
	flagLine    = regexp.MustCompile(`^  (?:(-\w), |    )(--[\w-]+)( \S+)?  .*?(?: \(default ([^:].*)\))?$`)
	commandLine = regexp.MustCompile(`^  ([a-z-]+) +\S`)
)

// Commands lists every command with its flags and their defaults. help returns what
// the binary prints for a command with --help.
func Commands(help func(command ...string) string) []string {
	return sorted(describeCommand(nil, help))
}

func describeCommand(command []string, help func(...string) string) []string {
	name := strings.Join(append([]string{"qfleet"}, command...), " ")
	lines := []string{name}
	_, usage, _ := strings.Cut(help(command...), "\nUsage:\n")
	heading := "Usage:"
	for line := range strings.Lines(usage) {
		line = strings.TrimSuffix(line, "\n")
		switch {
		case line == "":
		case !strings.HasPrefix(line, " "):
			heading = line
		case heading == "Usage:" || heading == "Examples:":
		case heading == "Aliases:":
			for alias := range strings.SplitSeq(line, ",") {
				lines = append(lines, name+" is also "+strings.TrimSpace(alias))
			}
		case strings.HasSuffix(heading, "Flags:"):
			lines = append(lines, describeFlag(name, line)...)
		case commandLine.MatchString(line):
			below := slices.Concat(command, commandLine.FindStringSubmatch(line)[1:])
			lines = append(lines, describeCommand(below, help)...)
		}
	}
	return lines
}

func describeFlag(command, line string) (lines []string) {
	match := flagLine.FindStringSubmatch(line)
	if match == nil {
		return nil
	}
	short, long, value, preset := match[1], match[2], match[3], match[4]
	if short != "" {
		lines = append(lines, fmt.Sprintf("%s %s is also %s", command, long, short))
	}
	if value != "" {
		long += "=VALUE"
	}
	return append(lines, fmt.Sprintf("%s %s, default %s", command, long, cmp.Or(preset, "none")))
}

var (
	typeLine   = regexp.MustCompile(`^# TYPE (qfleet_\w+) (\w+)`)
	sampleLine = regexp.MustCompile(`^(qfleet_\w+)(\{.*\})? `)
	labelPair  = regexp.MustCompile(`(\w+)="((?:[^"\\]|\\.)*)"`)
	// The values of these labels are qfleet's own words, which queries name.
	closedLabels = map[string]bool{"lane": true, "outcome": true, "state": true, "le": true}
)

// Metrics lists the type and the labels of each of qfleet's metrics in a scrape.
// One more label is a change, as it splits the series that a query expects.
func Metrics(scrape string) (lines []string) {
	for line := range strings.Lines(scrape) {
		if match := typeLine.FindStringSubmatch(line); match != nil {
			lines = append(lines, match[1]+" is a "+match[2])
		}
		if match := sampleLine.FindStringSubmatch(line); match != nil {
			lines = append(lines, match[1]+"{"+strings.Join(labelsOf(match[2]), ",")+"}")
		}
	}
	return sorted(lines)
}

func labelsOf(text string) (labels []string) {
	for _, pair := range labelPair.FindAllStringSubmatch(text, -1) {
		if closedLabels[pair[1]] {
			labels = append(labels, pair[0])
		} else {
			labels = append(labels, pair[1])
		}
	}
	return sorted(labels)
}
