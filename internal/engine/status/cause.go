package status

import (
	"regexp"
	"slices"
	"strings"

	"qfleet/internal/core/spec"
)

var (
	// An action's error starts with its verb and object, and ends with its source.
	actionPrefix = regexp.MustCompile(`^[a-z]+ (\w+)/(\S+?)(?: \([^)]*\))?: `)
	actionSource = regexp.MustCompile(` \(from [^()]*\)$`)
	// Other errors start with a file, and perhaps a line.
	placePrefix = regexp.MustCompile(`^((?:resources)?/[^:]+?)(?::\d+)*(?:, once rendered)?: `)
	// These differ between two failures of one cause.
	accidents = regexp.MustCompile(`\b[0-9a-f]{8}-[0-9a-f-]{27}\b|\b\d+(\.\d+){3}(:\d+)?\b|\b\d{4}-\d\d-\d\dT[\d:.]+Z\b`)

	resourcePath = regexp.MustCompile(`(?:^|\(from |by )(resources/[^:,()\n]+)`)
	datafilePath = regexp.MustCompile(`(?m)(?:^|: )(/[^:,()\n]+\.(?:ya?ml|json)):`)
	word         = regexp.MustCompile(`[\w.-]*\w`)
)

// causeOf takes the particulars out of the first error of a step, and returns what is
// left with a short name for it. It groups failures for people, and decides nothing.
func causeOf(t spec.Target, message string) (id, text string) {
	text, _, _ = strings.Cut(message, "\n")
	placeholders := map[string]string{t.Cluster: "CLUSTER"}
	if match := actionPrefix.FindStringSubmatch(text); match != nil {
		placeholders[match[2]] = "NAME"
		text = actionSource.ReplaceAllString(text[len(match[0]):], "")
	}
	placeholders[t.Name] = "NAMESPACE"
	text = placePrefix.ReplaceAllString(text, "")
	text = accidents.ReplaceAllString(text, "…")
	text = replaceNames(text, placeholders)
	// An object may bear its namespace's name in one place and not in another.
	alike := strings.NewReplacer("NAMESPACE", "NAME", "CLUSTER", "NAME").Replace(text)
	return spec.Sum([]byte(alike))[:6], text
}

func replaceNames(text string, placeholders map[string]string) string {
	var b strings.Builder
	last := 0
	for _, at := range word.FindAllStringIndex(text, -1) {
		before, found := text[:at[0]], text[at[0]:at[1]]
		if placeholder, ok := placeholders[found]; ok && standsAsName(before, found) {
			b.WriteString(text[last:at[0]] + placeholder)
			last = at[1]
		}
	}
	return b.String() + text[last:]
}

var beforeNames = []string{`"`, `'`, "/", "namespace ", "cluster ", "Namespace "}

// standsAsName tells a namespace that is called "data" or "get" from the ordinary word.
func standsAsName(before, found string) bool {
	if strings.ContainsAny(found, "-0123456789") {
		return true
	}
	return slices.ContainsFunc(beforeNames, func(lead string) bool { return strings.HasSuffix(before, lead) })
}

// filesToFix returns paths in app-interface: those in the error, then the step's own.
func filesToFix(message string, datafiles []string) []string {
	files := []string{}
	add := func(path string) {
		if !slices.Contains(files, path) && len(files) < 10 {
			files = append(files, path)
		}
	}
	for line := range strings.SplitSeq(message, "\n") {
		for _, match := range resourcePath.FindAllStringSubmatch(line, -1) {
			add(match[1])
		}
		for _, match := range datafilePath.FindAllStringSubmatch(line, -1) {
			add("data" + match[1])
		}
	}
	for _, path := range datafiles {
		add("data" + path)
	}
	return files
}
