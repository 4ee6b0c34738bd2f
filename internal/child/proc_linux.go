package child

import (
	"bytes"
	"os"
	"strconv"
)

// processes returns the ID of every process.
func processes() ([]int, error) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	var pids []int
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// inspect returns a process's parent, which is 0 if there is no such process,
// and whether any of its threads still runs.
func inspect(pid int) (parent int, alive bool) {
	const state, ppid, threads = 0, 1, 17 // counted from after the name
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= threads {
		return 0, false
	}
	parent, _ = strconv.Atoi(string(fields[ppid]))
	count, _ := strconv.Atoi(string(fields[threads]))
	return parent, count > 1 || !bytes.ContainsAny(fields[state], "ZX")
}
