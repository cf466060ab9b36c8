//go:build integration

package bench

import (
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// A usage is what an entrant has spent, or the difference of two such readings.
type usage struct {
	wall, cpu time.Duration
	// compiling is the part of cpu that a JVM's compilers took.
	compiling time.Duration
	// broker leaves out the broker's compilers. It is zero unless the entrant knows that process.
	broker time.Duration
}

var epoch = time.Now()

func (e *entrant) usage() usage {
	u := usage{wall: time.Since(epoch), cpu: e.process.CPUTime()}
	_, u.compiling = cpuOf(e.process.PID())
	if e.brokerPID != 0 {
		all, compiling := cpuOf(e.brokerPID)
		u.broker = all - compiling
	}
	return u
}

func (u usage) since(v usage) usage {
	return usage{u.wall - v.wall, u.cpu - v.cpu, u.compiling - v.compiling, u.broker - v.broker}
}

func (u usage) plus(v usage) usage {
	return usage{u.wall + v.wall, u.cpu + v.cpu, u.compiling + v.compiling, u.broker + v.broker}
}

// cpuOf returns a process's CPU time, and that of its threads that are HotSpot's compilers.
// A process or a thread that has ended counts for nothing.
func cpuOf(pid int) (all, compiling time.Duration) {
	spent := func(stat procfs.ProcStat) time.Duration { return time.Duration(stat.CPUTime() * float64(time.Second)) }
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, 0
	}
	threads, _ := procfs.AllThreads(pid)
	for _, thread := range threads {
		stat, _ := thread.Stat()
		if strings.Contains(stat.Comm, "CompilerThre") { // Linux cuts the name short
			compiling += spent(stat)
		}
	}
	stat, _ := process.Stat()
	return spent(stat), compiling
}
