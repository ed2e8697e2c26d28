package producer

import (
	"context"

	"qfleet/internal/base/parallel"
	"qfleet/internal/bundle/lastgood"
	"qfleet/messages"
)

// loadLastGood returns the datafiles that were in force with the newest bundle; nil if none are known.
func (l *leader) loadLastGood(ctx context.Context) (_ *lastgood.Files, err error) {
	l.archive = nil
	switch {
	case l.bundle.Revision == 0:
		return nil, nil
	case l.bundle.LastGood == "":
		return lastgood.Unrecorded(), nil
	}
	var outage error
	l.archive, err = lastgood.Unpack(l.bundle.LastGood, func(sum string) ([]byte, error) {
		content, err := l.Queue.Blob(ctx, sum)
		if err != nil && !messages.IsLost(err) {
			outage = err
		}
		return content, err
	})
	switch {
	case outage != nil:
		return nil, outage
	case err != nil:
		l.Log.Warn("the last good datafiles are lost; none will stand in for a file that is invalid now", "error", err)
		return nil, nil
	}
	return l.archive.Files(), nil
}

// storeLastGood must come before the record that refers to it.
func (l *leader) storeLastGood(ctx context.Context, files *lastgood.Files) error {
	archive, contents, err := files.Pack(l.archive)
	if err != nil {
		return err
	}
	var missing [][]byte
	for sum, content := range contents {
		if !l.blobs[sum] {
			l.blobs[sum] = true
			missing = append(missing, content)
		}
	}
	if err := parallel.Each(ctx, missing, l.Queue.PutBlob); err != nil {
		return err
	}
	l.archive = archive
	return nil
}
