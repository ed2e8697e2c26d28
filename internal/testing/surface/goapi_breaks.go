package surface

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var ownType = regexp.MustCompile(`«[^»]+»`)

// APIBreaks compares two results of GoAPI. It walks both from the public packages, and takes
// the types that it meets at one place for the same, wherever they are declared by now.
func APIBreaks(pinned, today []string) []string {
	c := &apiComparison{pinned: membersOf(pinned), today: membersOf(today), became: map[string]string{}}
	for _, title := range slices.Sorted(maps.Keys(c.pinned)) {
		if path, isPackage := strings.CutPrefix(title, packageTitle); isPackage {
			c.pair(path, title, title)
		}
	}
	// Breadth first, so that a break is reported under the shortest path to it.
	for i := 0; i < len(c.queue); i++ {
		c.compare(c.queue[i])
	}
	return c.breaks
}

type apiComparison struct {
	// pinned and today have signatures, by package or type and then by member.
	pinned, today map[string]map[string]string
	// became has today's name of each pinned type that has been met.
	became map[string]string
	queue  []apiPair
	breaks []string
}

// apiPair is one package or type in both versions, and the way to it.
type apiPair struct{ path, pinned, today string }

func membersOf(lines []string) map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, g := range parse(lines) {
		all[g.title] = map[string]string{}
		for _, line := range g.lines {
			name, signature, _ := strings.Cut(line, ": ")
			all[g.title][name] = signature
		}
	}
	return all
}

func (c *apiComparison) pair(path, pinned, today string) {
	known, met := c.became[pinned]
	switch {
	case !met:
		c.became[pinned] = today
		c.queue = append(c.queue, apiPair{path: path, pinned: pinned, today: today})
	case known != today:
		c.breaks = append(c.breaks, fmt.Sprintf("%s: %s is %s here, but %s elsewhere", path, pinned, today, known))
	}
}

func (c *apiComparison) compare(p apiPair) {
	for _, name := range slices.Sorted(maps.Keys(c.pinned[p.pinned])) {
		path := p.path + "." + name
		was := c.pinned[p.pinned][name]
		is, exists := c.today[p.today][name]
		switch {
		case !exists:
			c.breaks = append(c.breaks, fmt.Sprintf("%s is gone from %s", path, p.today))
		case ownType.ReplaceAllString(was, "«»") != ownType.ReplaceAllString(is, "«»"):
			c.breaks = append(c.breaks, fmt.Sprintf("%s was %s, and is %s", path, was, is))
		default:
			now := ownType.FindAllString(is, -1)
			for i, then := range ownType.FindAllString(was, -1) {
				c.pair(path, then, now[i])
			}
		}
	}
}
