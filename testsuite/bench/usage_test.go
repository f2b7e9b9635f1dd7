package bench_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// usage is a process's so far. The CPU time of the children that it has reaped is apart from its own.
type usage struct{ cpuSeconds, childSeconds, peakMB float64 }

func (f *fleet) usageOf(pid int) usage {
	process, err := procfs.NewProc(pid)
	f.must(err)
	stat, err := process.Stat()
	f.must(err)
	status, err := process.NewStatus()
	f.must(err)
	const ticksASecond = 100
	return usage{stat.CPUTime(), float64(stat.CUTime+stat.CSTime) / ticksASecond, float64(status.VmHWM) / 1e6}
}

func (w worker) usage() usage { return w.f.usageOf(w.cmd.Process.Pid) }

// serversCPU is in seconds, for the lab's servers in dir whose names match.
func (f *fleet) serversCPU(dir string, patterns ...string) (seconds float64) {
	for _, pattern := range patterns {
		files, err := filepath.Glob(filepath.Join(dir, pattern+".pid"))
		f.must(err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			f.must(err)
			pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
			f.must(err)
			seconds += f.usageOf(pid).cpuSeconds
		}
	}
	return seconds
}

// machineCPU is in seconds, for all its processes.
func (f *fleet) machineCPU() float64 {
	fs, err := procfs.NewDefaultFS()
	f.must(err)
	stat, err := fs.Stat()
	f.must(err)
	all := stat.CPUTotal
	return all.User + all.Nice + all.System + all.IRQ + all.SoftIRQ
}
