package bundle

import (
	"io/fs"
	"syscall"
	"time"
)

// changeTime is the inode's, which unlike the modification time `cp -p` cannot set back.
func changeTime(info fs.FileInfo) time.Time {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return time.Unix(stat.Ctim.Unix())
	}
	return info.ModTime()
}
