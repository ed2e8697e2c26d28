package fleet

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

// causeOf takes the particulars out of the first error of a step, and returns
// what is left with a short name for it.
func causeOf(t spec.Target, reason string) (id, text string) {
	text, _, _ = strings.Cut(reason, "\n")
	names := map[string]string{t.Cluster: "CLUSTER"}
	if match := actionPrefix.FindStringSubmatch(text); match != nil {
		text, names[match[2]] = actionSource.ReplaceAllString(text[len(match[0]):], ""), "NAME"
	}
	names[t.Name] = "NAMESPACE"
	text = accidents.ReplaceAllString(placePrefix.ReplaceAllString(text, ""), "…")
	// A namespace may be called "data" or "get": only where it stands as a name is it one.
	var b strings.Builder
	last := 0
	for _, at := range word.FindAllStringIndex(text, -1) {
		before, found := text[:at[0]], text[at[0]:at[1]]
		named := slices.ContainsFunc([]string{`"`, `'`, "/", "namespace ", "cluster ", "Namespace "}, func(lead string) bool { return strings.HasSuffix(before, lead) })
		if placeholder, ok := names[found]; ok && (named || strings.ContainsAny(found, "-0123456789")) {
			b.WriteString(text[last:at[0]] + placeholder)
			last = at[1]
		}
	}
	text = b.String() + text[last:]
	// An object may bear its namespace's name in one place and not in another.
	return spec.Sum([]byte(strings.NewReplacer("NAMESPACE", "NAME", "CLUSTER", "NAME").Replace(text)))[:6], text
}

// filesToFix returns paths in app-interface: those in the error, then the step's own.
func filesToFix(reason string, datafiles []string) []string {
	files := []string{}
	add := func(path string) {
		if !slices.Contains(files, path) && len(files) < 10 {
			files = append(files, path)
		}
	}
	for line := range strings.SplitSeq(reason, "\n") {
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
