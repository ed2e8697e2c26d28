package py

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

var byteOrderMark = []byte("\ufeff")

// IsUTF16 reports whether a file starts with a byte order mark of UTF-16.
func IsUTF16(file []byte) bool {
	return bytes.HasPrefix(file, []byte("\xff\xfe")) || bytes.HasPrefix(file, []byte("\xfe\xff"))
}

// DecodeFile returns a file's text in UTF-8, without a byte order mark. Given
// bytes, PyYAML and json.loads also take UTF-16. Errors are of type *SyntaxError.
func DecodeFile(file []byte) ([]byte, error) {
	if !IsUTF16(file) {
		return bytes.TrimPrefix(file, byteOrderMark), nil
	}
	encoding := unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	if file[0] == 0xff {
		encoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	}
	text, _ := encoding.NewDecoder().Bytes(file)
	// The decoder never fails: it puts this character in the place of damage.
	if i := bytes.IndexRune(text, '\ufffd'); i >= 0 {
		if again, _ := encoding.NewEncoder().Bytes(text); !bytes.Equal(again, file) {
			return nil, errorAt(text, i, "the UTF-16 text is damaged")
		}
	}
	return text, nil
}

// CheckUTF8 reports the first byte of text that is not UTF-8.
func CheckUTF8(text []byte) error {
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
