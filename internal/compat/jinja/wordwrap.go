package jinja

import (
	"slices"
	"strings"
	"unicode"
)

// wrapper breaks lines where Python's textwrap does.
type wrapper struct {
	width                   int
	breakWords, breakHyphen bool
}

func wordwrap(r *Run, a Args) any {
	s, lineEnd := WantString(a.At[0], "wordwrap"), "\n"
	w := wrapper{width: wantIndex(a.At[1], "a width"), breakWords: Truth(a.At[2]), breakHyphen: Truth(a.At[4])}
	if isMarkup(a.At[3]) || w.breakHyphen && a.At[4] != true {
		panic(unimplemented("these arguments of wordwrap"))
	}
	if a.At[3] != nil {
		lineEnd = WantString(a.At[3], "wrapstring")
	}
	r.Spend(len(s))
	var lines []string
	for _, paragraph := range splitLines(known(s), false) {
		if w.width <= 0 {
			Fail("the width must be positive")
		}
		wrapped := w.wrap(w.chunks([]rune(paragraph)))
		if len(wrapped) == 0 {
			wrapped = []string{""}
		}
		lines = append(lines, wrapped...)
	}
	return r.join(lineEnd, r.stringList(lines).Items)
}

// chunks cuts text into runs of space, dashes between words, and words or their hyphenated parts.
func (w wrapper) chunks(text []rune) (chunks [][]rune) {
	at := func(i int) rune {
		if i < 0 || i >= len(text) {
			return ' '
		}
		return text[i]
	}
	space := func(i int) bool { return at(i) == ' ' || at(i) == '\t' }
	letter := func(i int) bool { return isWordPart(at(i)) && !unicode.IsDigit(at(i)) }
	// dash is the length of the dash that starts at i, if there is one.
	dash := func(i int) int {
		if !w.breakHyphen || !isWordPart(at(i-1)) && !strings.ContainsRune(`!"'&.,?`, at(i-1)) {
			return 0
		}
		end := i
		for at(end) == '-' {
			end++
		}
		if end-i < 2 || !isWordPart(at(end)) {
			return 0
		}
		return end - i
	}
	hyphen := func(i int) bool {
		return w.breakHyphen && at(i) == '-' && letter(i-1) && (letter(i-2) || at(i-2) == '-' && letter(i-3)) &&
			letter(i+1) && (letter(i+2) || at(i+2) == '-' && letter(i+3))
	}
	for start, end := 0, 1; start < len(text); start, end = end, end+1 {
		switch {
		case space(start):
			for end < len(text) && space(end) {
				end++
			}
		case dash(start) > 0:
			end = start + dash(start)
		default:
			for !space(end) && !hyphen(end) && dash(end) == 0 {
				end++
			}
			if hyphen(end) {
				end++
			}
		}
		chunks = append(chunks, text[start:end])
	}
	return chunks
}

func (w wrapper) wrap(chunks [][]rune) (lines []string) {
	blank := func(chunk []rune) bool { return !slices.ContainsFunc(chunk, func(c rune) bool { return !isSpace(c) }) }
	for len(chunks) > 0 {
		if len(lines) > 0 && blank(chunks[0]) {
			chunks = chunks[1:]
		}
		var line [][]rune
		room := w.width
		for len(chunks) > 0 && len(chunks[0]) <= room {
			line, room, chunks = append(line, chunks[0]), room-len(chunks[0]), chunks[1:]
		}
		if len(chunks) > 0 && len(chunks[0]) > w.width {
			if w.breakWords && room > 0 {
				cut := w.cut(chunks[0][:room])
				line, chunks[0] = append(line, chunks[0][:cut]), chunks[0][cut:]
			} else if len(line) == 0 {
				line, chunks = append(line, chunks[0]), chunks[1:]
			}
		}
		if len(line) > 0 && blank(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		if len(line) > 0 {
			lines = append(lines, string(slices.Concat(line...)))
		}
	}
	return lines
}

// cut says how much to take of the part of a long word that fits.
func (w wrapper) cut(fits []rune) int {
	for i := len(fits) - 1; i > 0 && w.breakHyphen; i-- {
		if fits[i] == '-' {
			if strings.Trim(string(fits[:i]), "-") != "" {
				return i + 1
			}
			break
		}
	}
	return len(fits)
}
