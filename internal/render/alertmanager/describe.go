package alertmanager

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// wordings turns Alertmanager's messages into ours. The first match counts, and
// may keep only what is Alertmanager's own text, or is shaped like a field's name.
var wordings = []struct {
	message *regexp.Regexp
	ours    string
}{
	{regexp.MustCompile(`^yaml: unmarshal errors:\s+(line \d+): field ([a-z_]{1,40}) not found in type`), "$1: unknown field $2"},
	{regexp.MustCompile(`^yaml: unmarshal errors:\s+(line \d+): field .* not found in type`), "$1: unknown field"},
	{regexp.MustCompile(`^yaml: unmarshal errors:\s+(line \d+): (field|key) .* already set`), "$1: a key is repeated"},
	{regexp.MustCompile(`^yaml: unmarshal errors:\s+(line \d+):`), "$1: the value has the wrong type"},
	{regexp.MustCompile(`^yaml: (line \d+):`), "$1: not valid YAML"},
	{regexp.MustCompile(`^yaml: `), "not valid YAML"},

	// Whole sentences, into which Alertmanager puts no value.
	{regexp.MustCompile(`^(at most |at least )?one of [a-z_./,& ]+ must be configured$`), "$0"},
	{regexp.MustCompile(`^missing [\w ]+ (config|configuration|[a-z]+_configs?|receiver|time interval)$`), "$0"},
	{regexp.MustCompile(`^no [\w ]+ (set|provided|in config|in a file)$`), "$0"},
	{regexp.MustCompile(`^root route must [a-z ]+ (receiver|matchers|intervals)$`), "$0"},
	{regexp.MustCompile(`^(cannot have continue in root route|(group|repeat)_interval cannot be zero|missing host for URL)$`), "$0"},

	{regexp.MustCompile(`^(undefined receiver|undefined time interval|invalid label name|duplicated label|duplicate header|invalid regexp value|bad matcher format|invalid template syntax|invalid URL|unknown time zone|error parsing regexp|cannot have wildcard group_by)`), "$1"},
	{regexp.MustCompile(`^notification config name `), "two receivers have one name"},
	{regexp.MustCompile(`^(mute )?time interval .* is not unique$`), "two time intervals have one name"},
	{regexp.MustCompile(`^(unsupported scheme |parse ")`), "a URL is not valid, or is not http or https"},
	{regexp.MustCompile(`^(not a valid duration|unknown unit .* in duration|empty duration|time: )`), "a duration is not valid"},
	{regexp.MustCompile(`^matcher value `), "bad matcher format"},
	{regexp.MustCompile(`^address `), "an address is not HOST:PORT"},
	{regexp.MustCompile(`is not a valid (day|month|weekday)|^(couldn't parse (range|timestamp)|start time|end (day|month|year)) `), "a time interval is not valid"},
}

var quoted = regexp.MustCompile(`"(\\.|[^"\\])+"`)

// describe says what is wrong with text, without the values that message quotes.
func describe(message, text string) string {
	ours := "Alertmanager refuses it, in words that may quote a secret; amtool check-config shows them"
	for _, w := range wordings {
		if match := w.message.FindStringSubmatchIndex(message); match != nil {
			ours = string(w.message.ExpandString(nil, w.ours, message, match))
			break
		}
	}
	if line := lineOfValue(message, text); line > 0 && !strings.HasPrefix(ours, "line ") {
		return fmt.Sprintf("line %d: %s", line, ours)
	}
	return ours
}

// lineOfValue returns the line of the value that message quotes, if only one has it.
func lineOfValue(message, text string) int {
	value, err := strconv.Unquote(quoted.FindString(message))
	if err != nil || strings.Count(text, value) != 1 {
		return 0
	}
	before, _, _ := strings.Cut(text, value)
	return strings.Count(before, "\n") + 1
}
