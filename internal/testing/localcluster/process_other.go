//go:build !linux

package localcluster

import "os/exec"

// dieWithParent has nothing to call here: only Linux has a parent-death signal.
func dieWithParent(*exec.Cmd) {}
