package py

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDictAtAnySize(t *testing.T) {
	for _, size := range []int64{3, 3 * maxUnindexed} {
		d := NewDict()
		var want []any
		for i := range size {
			d.Set(i, i)
			want = append(want, i)
		}
		copied := d.Copy()
		d.Delete(false)
		d.Set(1.0, "one")
		d.Set("last", nil)

		var keys []any
		for key, value := range d.All() {
			keys = append(keys, key)
			got, ok := d.Get(key)
			require.True(t, ok)
			require.Equal(t, value, got)
		}
		assert.Equal(t, append(want[1:], "last"), keys)
		one, _ := d.Get(true)
		assert.Equal(t, "one", one)
		one, _ = copied.Get(true)
		assert.Equal(t, int64(1), one)
	}
}

func TestDictKeysAreExact(t *testing.T) {
	d := DictOf(new(big.Int).Lsh(big.NewInt(1), 64), "big", int64(1<<53+1), "odd")
	for key, want := range map[any]any{math.Ldexp(1, 64): "big", float64(1 << 53): nil, "18446744073709551616": nil} {
		got, _ := d.Get(key)
		assert.Equal(t, want, got, key)
	}
}

func TestNilDictIsEmpty(t *testing.T) {
	var d *Dict
	_, ok := d.Get("a")
	assert.False(t, ok)
	assert.False(t, Truth(d))
	assert.Equal(t, "{}", Repr(d))
}

func TestCloneIsDeep(t *testing.T) {
	inner := DictOf("k", "v")
	clone := Clone(DictOf("l", []any{inner}))
	inner.Set("k", "edited")
	assert.Equal(t, `{'l': [{'k': 'v'}]}`, Repr(clone))
}

func TestTruth(t *testing.T) {
	for _, v := range []any{nil, false, int64(0), 0.0, "", []any{}, NewDict()} {
		assert.False(t, Truth(v), Repr(v))
	}
	for _, v := range []any{true, int64(-1), math.NaN(), "0", []any{nil}, DictOf(nil, nil), Timestamp{}} {
		assert.True(t, Truth(v), Repr(v))
	}
}

func TestStr(t *testing.T) {
	cycle := []any{nil}
	cycle[0] = cycle
	at, _ := parseTimestamp("2031-1-2t3:04:05.5-05:30")
	for want, v := range map[string]any{
		"it's":                             "it's",
		`["it's", '"\'', '\\\t\x00\xa0é']`: []any{"it's", `"'`, "\\\t\x00\u00a0é"},
		"[5.0, 0.0001, 1e-05, 1e+16]":      []any{5.0, 1e-4, 1e-5, 1e16},
		"[[...]]":                          cycle,
		"2031-01-02 03:04:05.500000-05:30": at,
		"[datetime.datetime(2031, 1, 2, 3, 4, 5, 500000, tzinfo=datetime.timezone(datetime.timedelta(days=-1, seconds=66600)))]": []any{at},
	} {
		assert.Equal(t, want, Str(v))
	}
}
