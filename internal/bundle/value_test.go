package bundle

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each right side is what Node.js gives for JSON.stringify(JSON.parse(left)).
var spellings = map[string]string{
	`[1.0, -0.0, 1E2, 0.000001, 1e-7, 1.5e-10, 1e20, 1e21, -1e300, 1e999]`: `[1,0,100,0.000001,1e-7,1.5e-10,100000000000000000000,1e+21,-1e+300,null]`,
	`12345678901234567890`: `12345678901234567000`,
	`{"b":1, "10":2, "09":3, "-1":4, "9":5, "4294967295":6, "4294967294":7, "0":8, "":9}`: `{"0":8,"9":5,"10":2,"4294967294":7,"b":1,"09":3,"-1":4,"4294967295":6,"":9}`,
	`{"a":1, "b":{"x":[], "x":{}}, "\u0061":[true, false, null]}`:                         `{"a":[true,false,null],"b":{"x":{}}}`,
	`"<\/a> & \"\\ \b\f\n\r\t \u0000\u001F\u007f \u00fc\u2028 \ud83d\ude80"`:              `"</a> & \"\\ \b\f\n\r\t \u0000\u001f` + "\x7f ü\u2028 🚀\"",
	`"\ud83d \ude80 \ud83d\u0041 \ufffd"`:                                                 `"\ud83d \ude80 \ud83dA ` + "\ufffd\"",
	"\"a\xffb\"":                                                                          "\"a\ufffdb\"",
}

func TestJavaScriptSpelling(t *testing.T) {
	for text, want := range spellings {
		v, err := Decode([]byte(text))
		require.NoError(t, err, text)
		assert.Equal(t, want, string(v.AppendJSON(nil)))
	}
}

func TestDecodeRefusesDeepNesting(t *testing.T) {
	_, err := Decode([]byte(strings.Repeat("[", 1_000_000)))
	assert.ErrorContains(t, err, "1:1001: the JSON is nested")
}

func FuzzDecodeAgreesWithEncodingJSON(f *testing.F) {
	for text := range spellings {
		f.Add(text)
	}
	for _, broken := range []string{"", "01", "1.", "-", "1e", "[1,]", `{"a"}`, `{"a":1,}`, `{1:2}`, `"\x"`, `"\u12"`, "\"\n\"", "nul", "NaN", "1 2", "[}", "1\x00"} {
		f.Add(broken)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > maxNesting {
			t.Skip()
		}
		v, err := Decode([]byte(text))
		require.Equal(t, json.Valid([]byte(text)), err == nil, "%v", err)
		var want, got any
		if json.Unmarshal([]byte(text), &want) == nil && utf8.ValidString(text) && !strings.Contains(strings.ToLower(text), `\ud`) {
			require.NoError(t, json.Unmarshal(v.AppendJSON(nil), &got))
			assert.Equal(t, want, got)
		}
	})
}
