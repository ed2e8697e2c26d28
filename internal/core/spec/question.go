package spec

// Question is a GraphQL query that a step needs answered. The step runs again
// when a new bundle changes the answer.
type Question struct {
	Target      Target `json:"target"`
	Step        string `json:"step"`
	Fingerprint string `json:"fingerprint"`
	Query       Query  `json:"query"`
}

// Query is a GraphQL request.
type Query struct {
	Text string `json:"text"`
	// Variables is a JSON object, or empty.
	Variables string `json:"variables,omitempty"`
}
