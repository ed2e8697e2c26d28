package api

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"qfleet/internal/core/spec"
	"qfleet/internal/engine/status"
	"qfleet/internal/operator/fleet"
	"qfleet/messages"
)

// ParseTime reads Unix seconds or RFC 3339. No text is the zero time.
func ParseTime(text string) (time.Time, error) {
	if seconds, err := strconv.ParseInt(text, 10, 64); err == nil {
		return time.Unix(seconds, 0), nil
	}
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		return parsed, fmt.Errorf("%q is neither Unix seconds nor like 2031-01-31T10:00:00Z", text)
	}
	return parsed, nil
}

func parseStepQuery(values url.Values) (fleet.StepQuery, error) {
	query := fleet.StepQuery{
		Selector:  spec.Selector{Cluster: values.Get("cluster"), Namespace: values.Get("namespace"), Target: values.Get("target"), Integration: values.Get("integration")},
		Discarded: values.Get("discarded") == "true", Planned: values.Get("planned") == "true", Noted: values.Get("noted") == "true", Cause: values.Get("cause"),
		Holding: values.Get("holding") == "true", HeldBy: values.Get("heldBy"),
	}
	for name := range strings.FieldsFuncSeq(values.Get("phase"), func(r rune) bool { return r == ',' }) {
		if !slices.Contains(status.Phases, messages.Phase(name)) {
			return query, bad("phase %q is none of %v", name, status.Phases)
		}
		query.Phases = append(query.Phases, messages.Phase(name))
	}
	return query, nil
}

func encodeStepQuery(query fleet.StepQuery) url.Values {
	var phases []string
	for _, phase := range query.Phases {
		phases = append(phases, string(phase))
	}
	values := url.Values{}
	for key, value := range map[string]string{
		"cluster": query.Cluster, "namespace": query.Namespace, "target": query.Target, "integration": query.Integration,
		"cause": query.Cause, "heldBy": query.HeldBy, "phase": strings.Join(phases, ","),
	} {
		if value != "" {
			values.Set(key, value)
		}
	}
	for key, on := range map[string]bool{"discarded": query.Discarded, "planned": query.Planned, "noted": query.Noted, "holding": query.Holding} {
		if on {
			values.Set(key, "true")
		}
	}
	return values
}
