package source

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func checked(t *testing.T, c *Checker, s *Snapshot) (found []string) {
	t.Helper()
	diagnostics, err := c.Check(s)
	require.NoError(t, err)
	for _, d := range diagnostics {
		found = append(found, fmt.Sprintf("%s %s", d.Code, d.Place()))
	}
	return found
}

func TestACheckerFollowsACheckoutInItsScope(t *testing.T) {
	dir := writeBot(t, t.TempDir(), "a")
	src, everything, references := open(t, dir, Options{}), NewChecker(Everything), NewChecker(References)
	assert.Equal(t, []string{"dangling-ref data/bot.yml:2:9", "wrong-type data/bot.yml:3:1"}, checked(t, everything, latest(t, src)))
	assert.Equal(t, []string{"dangling-ref data/bot.yml:2:9"}, checked(t, references, latest(t, src)))

	writeFile(t, filepath.Join(dir, "data/gone.yml"), "$schema: /access/user-1.yml\norg_username: a\ngithub_username: a")
	assert.Equal(t, []string{"wrong-type data/bot.yml:3:1"}, checked(t, everything, latest(t, src)))
	assert.Empty(t, checked(t, references, latest(t, src)))
}

func TestABundleJSONHasNoLines(t *testing.T) {
	file := writeFile(t, filepath.Join(t.TempDir(), "bundle.json"), string(encodeBot(t, "a")))
	assert.ElementsMatch(t, []string{"dangling-ref data/bot.yml", "wrong-type data/bot.yml"}, checked(t, NewChecker(Everything), latest(t, open(t, file, Options{}))))
}

func TestJSONSchemasReplaceTheBuiltInRulesForAsLongAsTheyAreGiven(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "data/bot.yml"), "$schema: /access/bot-1.yml\nname: a\nname: b\nrole: []\ncolour: red")
	schemas := func(properties string) Options {
		dir := t.TempDir()
		writeFile(t, filepath.Join(dir, "access/bot-1.yml"), "$schema: http://json-schema.org/draft-06/schema#\nproperties: "+properties)
		return Options{Schemas: dir}
	}
	const twice = "duplicate-key data/bot.yml:3:1"
	checker := NewChecker(Everything)
	assert.Equal(t, []string{twice, "wrong-type data/bot.yml:5:1"}, checked(t, checker, latest(t, open(t, dir, schemas("{role: {}, colour: {type: integer}}")))))
	assert.Equal(t, []string{twice}, checked(t, checker, latest(t, open(t, dir, schemas("{role: {}, colour: {type: string}}")))))
	nearMiss := []string{twice, "unknown-field data/bot.yml:4:1"}
	assert.Equal(t, nearMiss, checked(t, checker, latest(t, open(t, dir, schemas("{colour: {type: string}}")))), "the schema does not have the key")
	assert.Equal(t, nearMiss, checked(t, checker, latest(t, open(t, dir, Options{}))))
}

func TestJSONSchemasThatAreGivenAlsoCheckABundleJSON(t *testing.T) {
	file := writeFile(t, filepath.Join(t.TempDir(), "bundle.json"), string(encodeBot(t, "a")))
	schemas := t.TempDir()
	writeFile(t, filepath.Join(schemas, "access/bot-1.yml"), "$schema: http://json-schema.org/draft-06/schema#\nrequired: [colour]")
	assert.Contains(t, checked(t, NewChecker(Everything), latest(t, open(t, file, Options{Schemas: schemas}))), "missing-field data/bot.yml")

	_, err := Open(file, Options{Schemas: filepath.Join(schemas, "absent")})
	assert.ErrorContains(t, err, "schemas: ")
}
