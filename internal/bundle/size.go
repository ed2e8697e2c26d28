package bundle

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
)

const (
	largestBundle = 1 << 30 // 100,000 targets take about 400 MB
	// LargestFile is in bytes, for a file of a checkout.
	LargestFile = 64 << 20
)

var errTooLarge = errors.New("too large")

// ErrFileTooLarge is for UnreadableEntry.
var ErrFileTooLarge = tooLarge("the file", LargestFile)

func tooLarge(what string, limit int64) error {
	return fmt.Errorf("%s is %w: the limit is %d MiB", what, errTooLarge, limit>>20)
}

// ReadAll reads a bundle.json that claims to have size bytes, or 0 if it does
// not say. One that claims too many is not read at all.
func ReadAll(r io.Reader, size int64) ([]byte, error) { return readAtMost(r, size, largestBundle) }

func readAtMost(r io.Reader, size, limit int64) ([]byte, error) {
	if size > limit {
		return nil, tooLarge("the bundle", limit)
	}
	text := bytes.NewBuffer(make([]byte, 0, max(size, 0)+bytes.MinRead))
	n, err := text.ReadFrom(io.LimitReader(r, limit+1))
	if n > limit {
		return nil, tooLarge("the bundle", limit)
	}
	return text.Bytes(), err
}

func readBundleFile(path string, size int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := ReadAll(file, size)
	if errors.Is(err, errTooLarge) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return text, err
}

// checkSizes refuses a checkout before any of it is read.
func (c *Checkout) checkSizes(files []*listed) error {
	var total int64
	for _, f := range files {
		if f.entry == nil {
			total += f.stamp.info.Size()
		}
	}
	return c.checkTotal(total)
}

func (c *Checkout) checkTotal(total int64) error {
	if err := checkTotal(total, c.largest); err != nil {
		return fmt.Errorf("%s: %w", c.dir, err)
	}
	return nil
}

func checkTotal(total, limit int64) error {
	if total > limit {
		return tooLarge("the bundle", limit)
	}
	return nil
}
