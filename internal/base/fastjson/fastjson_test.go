package fastjson_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"qfleet/internal/base/fastjson"
)

func TestItDecodesAsEncodingJSONDoes(t *testing.T) {
	type record struct {
		Name  string
		Count *int            `json:"count"`
		List  []string        `json:"list"`
		Wait  time.Duration   `json:"wait"`
		Raw   json.RawMessage `json:"raw"`
		Free  any             `json:"free"`
	}
	for _, text := range []string{
		`{"name": "any case", "count": 0, "list": [], "wait": 5, "raw": {"a": [1]}, "free": {"n": 1e3}}`,
		`{"Name": "first", "Name": "last", "unknown": 1, "count": null, "list": null}`,
		`{"Name": "\ud800 is half a character"}`,
		"{\"Name\": \"\xff\"}",
		`{"count": 1.5}`,
		`{"list": "text"}`,
		`{"Name": "cut off`,
		`{} {}`,
	} {
		var want, got record
		wantErr, err := json.Unmarshal([]byte(text), &want), fastjson.Unmarshal([]byte(text), &got)
		assert.Equal(t, wantErr != nil, err != nil, text)
		if wantErr == nil {
			assert.Equal(t, want, got, text)
		}
	}
}
