package apply

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Parts of the server's messages that are known to quote no value.
var harmless = regexp.MustCompile(strings.Join([]string{
	`User "[^"]*" cannot \w+ resource "[^"]*"`,
	`admission webhook "[^"]*" denied the request`,
	`failed calling webhook "[^"]*"`,
	`ValidatingAdmissionPolicy '[^']*'`,
	`exceeded quota: [\w.-]+`,
	`illegal base64 data`,
	`cannot unmarshal \w+ into Go struct field [\w.]+ of type [\w.\[\]]+`,
	`strict decoding error: unknown field`,
	`would violate PodSecurity "[\w:.]+"`,
	`[\w./]+ \w+ is deprecated in v[\d.]+`,
	`field is immutable( when .immutable. is set)?`,
}, "|"))

// indexed is a field whose brackets hold only list indexes.
var indexed = regexp.MustCompile(`^([\w.]|\[\d{1,3}\])*$`)

// redacted says what it safely can of the refusal of an object that holds
// secrets. The server's own words may quote the object, or the whole patch.
func redacted(status metav1.Status) error {
	var facts []string
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			field := cause.Field
			// A key that is refused may be a value that YAML took for one.
			if start := strings.Index(field, "["); start >= 0 && cause.Type != metav1.CauseTypeFieldValueRequired && !indexed.MatchString(field) {
				field = field[:start] + "[…]"
			}
			if field != "" {
				facts = append(facts, field+" ("+strings.TrimPrefix(string(cause.Type), "FieldValue")+")")
			}
		}
	}
	facts = slices.Compact(append(facts, harmless.FindAllString(status.Message, 3)...))
	text := fmt.Sprintf("the server answered %d %s", status.Code, http.StatusText(int(status.Code)))
	if len(facts) > 0 {
		text += ": " + strings.Join(facts, ", ")
	}
	return fmt.Errorf("%s; its full message is withheld, as the object holds secrets", text)
}

// redactedWarning is the same for a warning. It starts with its own punctuation.
func redactedWarning(warning string) string {
	const withheld = "; its full text is withheld, as the object holds secrets"
	if fact := harmless.FindString(warning); fact != "" {
		return ": " + fact + withheld
	}
	return withheld
}
