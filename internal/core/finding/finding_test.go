package finding

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARecheckForgetsOnlyTheAnswersThatFoundAFault(t *testing.T) {
	last := Records{"clean": {Seen: "a"}, "faulty": {Seen: "b", Faults: []string{"dropped"}}, "gone": {Warnings: []string{"deprecated"}}}
	book := Open(last, true)
	assert.Equal(t, Record{Seen: "a"}, book.Get("clean"))
	assert.Equal(t, Record{Faults: []string{"dropped"}}, book.Get("faulty"))
	assert.Equal(t, []string{"deprecated", "dropped"}, book.Texts())
	book.DropUnvisited()
	assert.Equal(t, Records{"clean": {Seen: "a"}, "faulty": {Faults: []string{"DROPPED"}}}, book.Close(strings.ToUpper))
	assert.Equal(t, "b", Open(last, false).Get("faulty").Seen)
}

func TestWhatCannotBeAskedAgainIsStoredFirst(t *testing.T) {
	book := Open(nil, false)
	for i := range 100 {
		book.Put(fmt.Sprint(i), Record{Faults: []string{strings.Repeat("x", 1000)}})
	}
	book.Put("warned", Record{Warnings: []string{"deprecated"}})
	stored := book.Close(strings.TrimSpace)
	assert.Len(t, stored, 17)
	assert.Contains(t, stored, "warned")
}
