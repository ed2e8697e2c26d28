package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"qfleet/internal/testing/localcluster"
)

// process is a running qfleet.
type process struct {
	*localcluster.Process
	cmd     *exec.Cmd
	logFile string
}

func startProcess(binary, dir string, args ...string) (*process, error) {
	log, err := os.CreateTemp(dir, args[0]+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(binary, args...)
	cmd.Stdout, cmd.Stderr = log, log
	// The caller's own settings would change what is measured, or where it connects.
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "QFLEET_") || strings.HasPrefix(variable, "QONTRACT_")
	}), "AWS_EC2_METADATA_DISABLED=true")
	running, err := localcluster.StartCommand(cmd)
	if err != nil {
		return nil, err
	}
	return &process{Process: running, cmd: cmd, logFile: log.Name()}, nil
}

func (p *process) log() []byte {
	text, _ := os.ReadFile(p.logFile) // We made the file; an empty log is a fair answer.
	return text
}

func (p *process) ready() bool { return bytes.Contains(p.log(), []byte(`"msg":"ready"`)) }

// failure is nil while the process runs.
func (p *process) failure() error {
	if p.Err() == nil {
		return nil
	}
	log := p.log()
	return fmt.Errorf("qfleet %s ended (%v); its log ends:\n%s", p.cmd.Args[1], p.cmd.ProcessState, log[max(0, len(log)-2000):])
}

// terminate lets a producer resign, so that the next need not wait out its term.
func (p *process) terminate(ctx context.Context) error {
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	select {
	case <-p.Done():
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// peakMiB is the most resident memory that the process has had, or 0 without
// /proc. It does not use rusage, in which Linux includes the parent's peak.
func (p *process) peakMiB() float64 {
	status, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(p.cmd.Process.Pid), "status"))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib)
	return kib / 1024
}

// cpuClock is the time that all the machine's CPUs have spent, in ticks. It stands still without /proc.
type cpuClock struct{ idle, total float64 }

func readCPUClock() (c cpuClock) {
	stat, _ := os.ReadFile("/proc/stat")
	var user, nice, system, idle, ioWait, irq, softIRQ, steal float64
	_, _ = fmt.Sscanf(string(stat), "cpu %f %f %f %f %f %f %f %f", &user, &nice, &system, &idle, &ioWait, &irq, &softIRQ, &steal)
	c.idle = idle + ioWait
	c.total = c.idle + user + nice + system + irq + softIRQ + steal
	return c
}

// busySince is the share of that time which was not idle, or NaN if it is unknown.
func (c cpuClock) busySince(earlier cpuClock) float64 {
	return 1 - (c.idle-earlier.idle)/(c.total-earlier.total)
}
