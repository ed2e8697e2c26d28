// Package fastjson decodes as encoding/json does, on the engine of its next version. It is for
// the few places through which a whole estate passes.
package fastjson

import (
	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// The old way with errors costs a second pass over the text.
var options = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

// Unmarshal stops at the first error.
func Unmarshal(text []byte, into any) error { return json.Unmarshal(text, into, options) }
