// Package action has the stored account of what a step did, or would do.
package action

// Summary says what an action does.
type Summary struct {
	Verb string `json:"verb"`
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Detail is for people, and decides nothing. Empty when the verb says it all.
	Detail string `json:"detail,omitempty"`
}

func (s Summary) String() string {
	text := s.Verb + " " + s.Kind + "/" + s.Name
	if s.Detail != "" {
		text += " (" + s.Detail + ")"
	}
	return text
}

// With returns the summary with remarks added to its detail.
func (s Summary) With(remarks ...string) Summary {
	for _, remark := range remarks {
		if s.Detail != "" {
			s.Detail += "; "
		}
		s.Detail += remark
	}
	return s
}

// Count is how many objects of one kind a step has. It feeds the inventory gauges.
type Count struct {
	Wanted int `json:"wanted"`
	// Present is the wanted ones that exist, and ours that are to be pruned.
	// It equals Wanted when the step is up to date.
	Present int `json:"present"`
}
