package lab

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

func processesWith(variable string) ([]int, error) {
	ps := exec.Command("/bin/ps", "-xEww", "-o", "pid=,command=")
	ps.Env = []string{} // or it would find itself
	listing, err := ps.Output()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	var pids []int
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		if !slices.Contains(fields, variable) {
			continue
		}
		if pid, err := strconv.Atoi(fields[0]); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, nil
}
