package lab_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/refit-project/refit/testsuite/internal/lab"
)

const victimVariable = "LAB_TEST_VICTIM"

// beVictim detaches a process, reports the sandbox, and waits to be killed.
func beVictim(t *testing.T) {
	t.Helper()
	detached := exec.Command("/bin/sh", "-c", "sleep 600 &")
	detached.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	lab.Must(t, detached.Run())
	fmt.Println(os.TempDir())
	_, _ = io.ReadAll(os.Stdin)
}

func TestNothingOutlivesTheTestBinary(t *testing.T) {
	if os.Getenv(victimVariable) != "" {
		beVictim(t)
		return
	}
	bystander := exec.Command("/bin/sleep", "600")
	bystanderMark := lab.NewMark()
	bystander.Env = append(os.Environ(), string(bystanderMark))
	lab.Must(t, bystander.Start())

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		mark := lab.NewMark()
		victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		victim.Env = append(os.Environ(), victimVariable+"=1", string(mark))
		victim.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		_, err := victim.StdinPipe()
		lab.Must(t, err)
		stdout, err := victim.StdoutPipe()
		lab.Must(t, err)
		lab.Must(t, victim.Start())
		dir, err := bufio.NewReader(stdout).ReadString('\n')
		lab.Must(t, err)
		dir = strings.TrimSpace(dir)
		_, err = os.Stat(dir)
		lab.Must(t, err)
		awaitProcesses(t, mark, 2)

		// To the whole group, as a terminal or a CI runner sends it.
		lab.Must(t, syscall.Kill(-victim.Process.Pid, signal))
		_ = victim.Wait()
		awaitProcesses(t, mark, 0)
		lab.Must(t, lab.Await(t.Context(), "the folder to go", func(context.Context) error {
			if _, err := os.Stat(dir); err == nil {
				return fmt.Errorf("%s exists", dir)
			}
			return nil
		}))
	}
	awaitProcesses(t, bystanderMark, 1)
}

func awaitProcesses(t *testing.T, mark lab.Mark, want int) {
	t.Helper()
	lab.Must(t, lab.Await(t.Context(), fmt.Sprint(want, " processes"), func(context.Context) error {
		pids, err := mark.Processes()
		if err == nil && len(pids) != want {
			return fmt.Errorf("found %v", pids)
		}
		return err
	}))
}

func TestDestroyRefusesOtherFolders(t *testing.T) {
	dir := t.TempDir()
	err := lab.Destroy(t.Context(), dir)
	if _, statErr := os.Stat(dir); err == nil || statErr != nil {
		t.Fatalf("Destroy gave %v, and the folder %v; want a refusal", err, statErr)
	}
}
