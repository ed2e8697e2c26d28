package py

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

var simpleTexts = []string{
	"---\n# a comment\n$schema: /a-1.yml\nname: a b # another\n\nempty:\nurl: https://example.com:1/#a\n",
	"a:\n- b: 1\n  c: [x, 'y', {z: \"w\"}]\n- -v\n- {}\nd:\n    - e\n\"f\": -1",
	"a: |\n  one\n\n    two\n  # three\n\nb: |-\n   x\n# c\nd:\n- |\n y",
	`{"a":{"b":[1,2.5,true,null]},"c":"d\"\\n\n"}`,
}

func spellNodes(n *yaml.Node) string {
	text := fmt.Sprintf("(%d %d %d:%d %q %q", n.Kind, n.Style, n.Line, n.Column, n.Anchor, n.Value)
	for _, child := range n.Content {
		text += spellNodes(child)
	}
	return text + ")"
}

// requireAsParsed reports whether the simple reader has taken the text.
func requireAsParsed(t *testing.T, text string) bool {
	nodes := borrowNodes()
	defer nodes.release()
	simple := composeSimple([]byte(text), nodes)
	if simple == nil {
		return false
	}
	parsed, err := parseLeniently([]byte(text))
	require.NoError(t, err, "%q", text)
	require.NotNil(t, parsed, "%q", text)
	require.Equal(t, spellNodes(parsed), spellNodes(simple), "%q", text)
	return true
}

func TestSimpleYAMLIsReadWithoutTheParser(t *testing.T) {
	for _, text := range simpleTexts {
		assert.True(t, requireAsParsed(t, text), text)
	}
}

func TestSimpleYAMLIsReadAsTheParserDoes(t *testing.T) {
	pieces := strings.Split("\n,\n,\n ,\n  ,\n- , , ,a,a: ,b:,: ,:,- ,-,--,---,...,.,|,|-,>,#, #,[,],{,},\",',?,&,*,!,\\,<<,%,1,~", ",")
	pieces = append(pieces, ",", ", ")
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	for range 30_000 {
		text := simpleTexts[random.IntN(len(simpleTexts))]
		for range 1 + random.IntN(3) {
			at := random.IntN(len(text) + 1)
			text = text[:at] + pieces[random.IntN(len(pieces))] + text[min(at+random.IntN(3), len(text)):]
		}
		if requireAsParsed(t, text) {
			taken++
		}
	}
	assert.Greater(t, taken, 3000)
}

func FuzzSimpleYAML(f *testing.F) {
	for _, text := range simpleTexts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { requireAsParsed(t, text) })
}
