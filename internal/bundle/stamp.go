package bundle

import (
	"io/fs"
	"os"
	"time"
)

// clockSlack is how coarse a file system's clock may be: FAT counts in steps of
// two seconds. Within it, a second write can leave the same timestamps.
const clockSlack = 3 * time.Second

// stamp is the state of a file just before it was read.
type stamp struct {
	info  fs.FileInfo
	taken time.Time // no later than info
}

// equal reports whether nothing shows that the file has changed.
func (s stamp) equal(other stamp) bool {
	if s.info == nil || other.info == nil {
		return s.info == other.info
	}
	return os.SameFile(s.info, other.info) && s.info.Size() == other.info.Size() &&
		s.info.ModTime().Equal(other.info.ModTime()) && changeTime(s.info).Equal(changeTime(other.info))
}

// vouchesFor reports whether the file is certain to hold what it held at s.
func (s stamp) vouchesFor(now stamp) bool {
	return s.info != nil && s.equal(now) && s.taken.Sub(changeTime(s.info)) > clockSlack
}
