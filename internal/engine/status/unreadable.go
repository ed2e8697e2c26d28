package status

import "qfleet/messages"

// Unreadable is a stored record that is corrupt, or of a later release.
type Unreadable struct {
	// Record is the bucket and the key.
	Record string `json:"record"`
	Error  string `json:"error"`
}

// Describe returns the records as operators are shown them.
func Describe(records []*messages.Unreadable) []Unreadable {
	var described []Unreadable
	for _, record := range records {
		described = append(described, Unreadable{Record: record.Record, Error: record.Error()})
	}
	return described
}
