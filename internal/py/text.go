package py

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// A Python string may hold half of a surrogate pair. Such a half is kept as the
// three bytes that UTF-8 would give it, so that it is written out as it came in.

func appendRune(b []byte, r rune) []byte {
	if !utf16.IsSurrogate(r) {
		return utf8.AppendRune(b, r)
	}
	return append(b, 0xed, byte(0x80|r>>6&0x3f), byte(0x80|r&0x3f))
}

func decodeRune(s string) (r rune, size int) {
	if len(s) >= 3 && s[0] == 0xed && s[1]&0xe0 == 0xa0 && s[2]&0xc0 == 0x80 {
		return 0xd000 | rune(s[1]&0x3f)<<6 | rune(s[2]&0x3f), 3
	}
	return utf8.DecodeRuneInString(s)
}

// errorAt reports a problem at a byte offset of text.
func errorAt(text []byte, offset int, problem string) *SyntaxError {
	before := text[:min(offset, len(text))]
	return &SyntaxError{
		Line:    1 + countLineBreaks(before),
		Column:  1 + utf8.RuneCount(before[bytes.LastIndexAny(before, "\r\n")+1:]),
		Problem: problem,
	}
}

// countLineBreaks counts LF, CRLF and a lone CR as one each.
func countLineBreaks(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}

// checkUTF8 reports the first byte of text that is not UTF-8.
func checkUTF8(text []byte) error {
	if utf8.Valid(text) {
		return nil
	}
	if IsUTF16(text) {
		return errorAt(text, 0, "the text is UTF-16; save it as UTF-8")
	}
	for i := 0; ; {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size <= 1 {
			return errorAt(text, i, "the text is not UTF-8")
		}
		i += size
	}
}
