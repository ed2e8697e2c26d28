package git

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/utils/ioutil"
)

const (
	packDir = "objects/pack"
	// Each fetch adds a pack, with whole copies of the files and directories that it changes.
	// Once there are this many small ones, they are joined, and the copies become deltas.
	mostSmallPacks = 16
	// A larger pack is left alone, which bounds the time and memory of joining.
	smallPack   = 8 << 20
	deltaWindow = 10
)

// storePack adds a pack to the mirror, whose mutex is held.
func (m *Mirror) storePack(ctx context.Context, pack *os.File) error {
	if _, err := pack.Seek(0, io.SeekStart); err != nil {
		return err
	}
	m.own.refresh()
	err := packfile.WritePackfileToObjectStorage(m.own, ioutil.NewContextReader(ctx, pack))
	if err != nil {
		m.removeUnfinished(0)
		m.own.reopen()
		return err
	}
	// The storage has the new pack's index. If another process has changed the packs too, all are read again.
	if packs, err := m.own.ObjectPacks(); err == nil && len(packs) == len(m.own.packs)+1 {
		m.own.packs = packs
	}
	return nil
}

// removeUnfinished removes what a failed or killed fetch has left, as far as it can.
func (m *Mirror) removeUnfinished(olderThan time.Duration) {
	files := m.own.Filesystem()
	listed, _ := files.ReadDir(packDir)
	for _, file := range listed {
		if strings.HasPrefix(file.Name(), "tmp_") && time.Since(file.ModTime()) >= olderThan {
			_ = files.Remove(path.Join(packDir, file.Name()))
		}
	}
}

type packInfo struct {
	id   plumbing.Hash
	size int64
}

func packPath(id plumbing.Hash, extension string) string {
	return path.Join(packDir, "pack-"+id.String()+extension)
}

// toJoin picks the packs to make one of. It leaves out any that is twice as large as all
// smaller ones together, so that an object is written again only a few times.
func toJoin(packs []packInfo) []packInfo {
	small := slices.DeleteFunc(slices.Clone(packs), func(p packInfo) bool { return p.size > smallPack })
	if len(small) < mostSmallPacks {
		return nil
	}
	slices.SortFunc(small, func(a, b packInfo) int { return cmp.Compare(a.size, b.size) })
	var total int64
	for i, p := range small {
		if i >= mostSmallPacks/2 && p.size > 2*total {
			return small[:i]
		}
		total += p.size
	}
	return small
}

// compact joins small packs. It drops no object, so readers in other processes lose nothing.
func (m *Mirror) compact(ctx context.Context) error {
	var packs []packInfo
	for _, id := range m.own.packs {
		if info, err := m.own.Filesystem().Stat(packPath(id, ".pack")); err == nil {
			packs = append(packs, packInfo{id, info.Size()})
		}
	}
	old := toJoin(packs)
	if old == nil {
		return nil
	}
	joined, err := m.join(ctx, old)
	if err != nil {
		return err
	}
	defer m.own.reopen()
	for _, p := range old {
		if p.id == joined {
			continue
		}
		if err := m.own.DeleteOldObjectPackAndIndex(p.id, time.Time{}); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

// join stores one pack with the objects of several.
func (m *Mirror) join(ctx context.Context, packs []packInfo) (joined plumbing.Hash, _ error) {
	objects := map[plumbing.Hash]bool{}
	for _, p := range packs {
		if err := m.listPack(p.id, objects); err != nil {
			return joined, err
		}
	}
	file, err := m.scratchFile()
	if err != nil {
		return joined, err
	}
	defer file.Close()
	buffered := bufio.NewWriter(file)
	encoder := packfile.NewEncoder(buffered, &serialStore{store: m.own, ctx: ctx}, false)
	joined, err = encoder.Encode(slices.Collect(maps.Keys(objects)), deltaWindow)
	if err := cmp.Or(err, buffered.Flush()); err != nil {
		return joined, err
	}
	return joined, m.storePack(ctx, file)
}

func (m *Mirror) listPack(id plumbing.Hash, into map[plumbing.Hash]bool) error {
	file, err := m.own.Filesystem().Open(packPath(id, ".idx"))
	if err != nil {
		return err
	}
	defer file.Close()
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(file).Decode(index); err != nil {
		return err
	}
	entries, err := index.Entries()
	if err != nil {
		return err
	}
	for {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		into[entry.Hash] = true
	}
}
