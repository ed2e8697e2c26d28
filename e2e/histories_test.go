package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"qfleet/internal/kube/manifest"
	"qfleet/internal/testing/testenv"
)

var (
	historySeed   = flag.Uint64("history-seed", 1, "the seed of the random histories")
	historyRounds = flag.Int("history-rounds", 20, "their length")
)

const historiesAtOnce = 6

func parsed(text string) (object manifest.Live) {
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = manifest.Decode(encoded, &object)
	}
	if err != nil {
		panic(fmt.Sprint(text, ": ", err))
	}
	return object
}

// life is one object's random history.
type life struct {
	kindModel
	namespace string
	chosen    []int
	// added has the indexes of the additions that it must have.
	added []int
	uid   string
	log   []string
}

func (l *life) text() string {
	parts := make([]any, len(l.chosen))
	for i, choice := range l.chosen {
		parts[i] = l.choices[i][choice]
	}
	return fmt.Sprintf(l.frame, parts...)
}

func (l *life) path() string { return testenv.PathOf(parsed(l.text()), l.namespace) }

func (l *life) commit(random *rand.Rand, changes int) {
	for range changes {
		i := random.IntN(len(l.choices))
		l.chosen[i] = random.IntN(len(l.choices[i]))
	}
	l.log = append(l.log, "commit "+l.text())
}

// edit does nothing if the server refuses it.
func (l *life) edit(t *testing.T, c *cluster, random *rand.Rand) {
	if i := random.IntN(3 * len(l.additions)); i < len(l.additions) && !slices.Contains(l.added, i) {
		if c.Edit(t, l.path(), l.additions[i].manager, l.additions[i].add) {
			l.added, l.log = append(l.added, i), append(l.log, fmt.Sprint("addition ", i))
		}
		return
	}
	i := random.IntN(len(l.drifts))
	if c.Edit(t, l.path(), "kubectl-edit", func(live manifest.Live) { l.drifts[i](live, parsed(l.text())) }) {
		l.log = append(l.log, fmt.Sprint("drift ", i))
	}
}

func (l *life) check(t *testing.T, c *cluster) {
	live := c.get(l.path())
	if live.UID() != l.uid { // Only labels outlive an object that is recreated.
		l.added = slices.DeleteFunc(l.added, func(i int) bool { return l.additions[i].manager != addedLabel.manager })
	}
	l.uid = live.UID()
	want := parsed(l.text())
	for _, i := range l.added {
		l.additions[i].add(want)
	}
	additionsLast(map[string]any(live))
	require.Equal(t, c.Fresh(t, want, l.namespace), testenv.Essence(t, live), "-history-seed %d, after:\n%s", *historySeed, strings.Join(l.log, "\n"))
	l.log = append(l.log, "pass")
}

// additionsLast moves others' items to the ends of their lists, as where they stand is not promised.
func additionsLast(value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, field := range value {
			additionsLast(field)
		}
	case []any:
		rank := func(item any) int {
			named, _ := item.(map[string]any)
			return strings.Count(fmt.Sprint(named["name"]), theirs)
		}
		slices.SortStableFunc(value, func(a, b any) int { return rank(a) - rank(b) })
		for _, item := range value {
			additionsLast(item)
		}
	}
}

func TestAfterAnyHistoryAnObjectIsAFreshOnePlusOthersAdditions(t *testing.T) {
	w, random := newWorld(t), rand.New(rand.NewPCG(*historySeed, 0))
	if w.east.get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/dials."+dialGroup) == nil {
		w.east.Create(t, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", dialCRD)
	}
	w.east.InstallCRD(t, dialGroup, "Dial", "dials", true) // It only waits.

	var lives []*life
	for i := range historiesAtOnce {
		for _, model := range kindModels {
			l := &life{kindModel: model, namespace: fmt.Sprint(w.ns, "-", i), chosen: make([]int, len(model.choices))}
			l.commit(random, len(model.choices))
			lives = append(lives, l)
		}
	}
	for range *historyRounds {
		for inOne := range slices.Chunk(lives, len(kindModels)) {
			var texts []string
			for _, l := range inOne {
				texts = append(texts, l.text())
			}
			w.Resources("east", inOne[0].namespace, "Deployment, StatefulSet, Service, Role, RoleBinding.rbac.authorization.k8s.io, NetworkPolicy, Dial."+dialGroup, texts...)
		}
		require.NotContains(t, fmt.Sprint(w.once(0).Notes), "left it wrong")
		for _, l := range lives {
			l.check(t, w.east)
		}
		w.settled()

		// Edits and a commit may both come between two passes.
		for _, l := range lives {
			for range random.IntN(3) {
				l.edit(t, w.east, random)
			}
			if changes := random.IntN(4); changes > 0 {
				l.commit(random, changes)
			}
		}
	}
}
