package octemplate

import (
	"crypto/rand"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits  = "0123456789"
)

var (
	generator = regexp.MustCompile(`\[([a-zA-Z0-9\\-]+)\]\{(\w+)\}`)
	classPart = regexp.MustCompile(`\\.|.-.|.`)
	classes   = map[string]string{`\w`: letters + digits + "_", `\d`: digits, `\a`: letters + digits, `\A`: "~!@#$%^&*()-_+={}[]\\|<,>.?/\"';:`"}
)

// generate fills each [class]{n} of an expression with random characters.
func generate(expression string) (_ string, err error) {
	return generator.ReplaceAllStringFunc(expression, func(text string) string {
		match := generator.FindStringSubmatch(text)
		alphabet := alphabetOf(match[1])
		count, _ := strconv.Atoi(match[2])
		if alphabet == "" || count < 1 || count > 255 {
			err = fmt.Errorf(`%s must have ranges, \w, \d, \a or \A, and a count from 1 to 255`, text)
			return ""
		}
		drawn := make([]byte, count)
		for i := range drawn {
			n, _ := rand.Int(rand.Reader, big.NewInt(int64(len(alphabet)))) // This reader never fails.
			drawn[i] = alphabet[n.Int64()]
		}
		return string(drawn)
	}), err
}

// alphabetOf is empty for a class that makes no sense.
func alphabetOf(class string) string {
	var alphabet []byte
	for _, part := range classPart.FindAllString(class, -1) {
		first, last := part[0], part[len(part)-1]
		if alphabet = append(alphabet, classes[part]...); classes[part] != "" {
			continue
		} else if first == '\\' || first > last {
			return ""
		}
		for c := first; c <= last; c++ {
			if len(part) == 1 || strings.IndexByte(letters+digits, c) >= 0 {
				alphabet = append(alphabet, c)
			}
		}
	}
	slices.Sort(alphabet)
	return string(slices.Compact(alphabet))
}
