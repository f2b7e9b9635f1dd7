package worklog

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/refit-project/refit/internal/action/remote"
	"github.com/refit-project/refit/internal/base/capped"
	"github.com/refit-project/refit/internal/base/redact"
	"github.com/refit-project/refit/internal/contract"
	"github.com/refit-project/refit/spec"
)

const (
	token      = "Zq7marker4Xv9Kp2Lm8Rt5Wy3"
	shortLines = "Qx7z\nVb3k\nNm9w\nJh2p"
)

var label = contract.LogLabel{Cluster: "lab", RunID: "run", Key: "key", Step: "nodes", Node: "worker-1"}

func secrets() redact.Secrets {
	known := redact.Secrets{}
	known.AddEnvironment([]string{"API_TOKEN=" + token, "SSH_KEY=" + shortLines})
	return known
}

func textOf(t *testing.T, s Store) (all string) {
	t.Helper()
	for request := (contract.ReadLog{RunID: label.RunID, Key: label.Key}); ; {
		page, err := s.Of(label.Cluster).Read(request)
		require.NoError(t, err)
		require.LessOrEqual(t, len(page.Text), pageBytes+1)
		if page.Text == "" {
			return all
		}
		all, request.Offset = all+page.Text, page.Next
	}
}

func listed(t *testing.T, s Store) contract.ListedLog {
	t.Helper()
	page, err := s.Of(label.Cluster).List(contract.ListLogs{RunID: label.RunID})
	require.NoError(t, err)
	require.Len(t, page.Logs, 1)
	return page.Logs[0]
}

// print is a write, and then a pause.
func (w *Writer) print(s string) {
	_, _ = w.Write([]byte(s))
	w.mu.Lock()
	defer w.mu.Unlock()
	w.flush()
}

func TestASecretIsHiddenWhereverTheOutputPauses(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte(token))
	for name, secret := range map[string]string{
		"plain": token, "short lines": shortLines, "CRLF": strings.ReplaceAll(shortLines, "\n", "\r\n"),
		"wrapped": encoded[:12] + "\n" + encoded[12:24] + "\n" + encoded[24:], "coloured": token[:9] + "\x1b[0m\n\x1b[31m" + token[9:],
	} {
		output := "before\nit is " + secret + " today\nafter\n"
		for cut := range len(output) {
			store := Store(t.TempDir())
			w := store.Begin(label, secrets())
			w.print(output[:cut])
			w.print(output[cut:])
			w.Close(false)
			require.Equal(t, secrets().Hide(output), textOf(t, store), "%s, cut at %d", name, cut)
			require.Contains(t, textOf(t, store), "it is [$", name)
		}
	}
}

func TestASecretThatBeginsWithAFewLettersOnALineLosesOnlyThose(t *testing.T) {
	store := Store(t.TempDir())
	w := store.Begin(label, secrets())
	w.print("it is " + token[:2] + "\n")
	w.print(token[2:] + " today\n")
	w.Close(false)
	require.Equal(t, "it is Zq\n[$API_TOKEN] today\n", textOf(t, store))
}

func TestWholeLinesShowBeforeTheEnd(t *testing.T) {
	store := Store(t.TempDir())
	w := store.Begin(label, secrets())
	_, _ = w.Write([]byte("one\ntwo\nthr"))
	require.Eventually(t, func() bool { return textOf(t, store) == "one\ntwo\n" }, time.Minute, 10*time.Millisecond)
	require.True(t, listed(t, store).EndedAt.IsZero())
	w.Close(true)
	require.Equal(t, "one\ntwo\nthr\n", textOf(t, store))
	require.True(t, listed(t, store).Failed)
}

func TestNeitherCutOfLongOutputShowsPartOfASecret(t *testing.T) {
	for _, secret := range []string{token, shortLines} {
		filler := strings.Repeat(".", capped.Part-11) + "\n"
		output := filler + secret + "\n" + filler + filler + secret + filler[1:] + "last\n"
		store := Store(t.TempDir())
		w := store.Begin(label, secrets())
		for rest := output; rest != ""; rest = rest[min(len(rest), 32<<10):] {
			_, _ = w.Write([]byte(rest[:min(len(rest), 32<<10)]))
		}
		w.Close(false)
		got := textOf(t, store)
		require.Less(t, len(got), 2*capped.Part+200)
		require.Contains(t, got, "[refit left out ")
		require.True(t, strings.HasSuffix(got, "last\n"))
		require.False(t, strings.Contains(got, secret[:4]) || strings.Contains(got, secret[len(secret)-4:]))
	}
}

func TestAPageEndsBetweenCharacters(t *testing.T) {
	store, line := Store(t.TempDir()), strings.Repeat("€", pageBytes/2)+"\n"
	w := store.Begin(label, nil)
	w.print(line)
	w.Close(false)
	page, err := store.Of(label.Cluster).Read(contract.ReadLog{RunID: label.RunID, Key: label.Key})
	require.NoError(t, err)
	require.True(t, strings.HasSuffix(page.Text, "€"))
	require.Equal(t, line, textOf(t, store))
}

func TestListsArePagedAndFiltered(t *testing.T) {
	store := Store(t.TempDir())
	const nodes = 2*logsPerPage + 1
	for i := range nodes {
		other := label
		other.Key, other.Node = fmt.Sprint(i), fmt.Sprint("worker-", i)
		store.Begin(other, nil).Close(false)
	}
	count := func(request contract.ListLogs) int {
		keys := map[string]bool{}
		for request.RunID = label.RunID; ; {
			page, err := store.Of(label.Cluster).List(request)
			require.NoError(t, err)
			for _, log := range page.Logs {
				require.False(t, keys[log.Key])
				keys[log.Key] = true
			}
			if request.After = page.Next; page.Next == "" {
				return len(keys)
			}
		}
	}
	require.Equal(t, nodes, count(contract.ListLogs{Step: "nodes"}))
	require.Equal(t, 1, count(contract.ListLogs{Node: "worker-7"}))
	require.Equal(t, 0, count(contract.ListLogs{Step: "helm"}))
}

func TestARequestReadsOnlyItsClustersLogs(t *testing.T) {
	root := t.TempDir()
	store := Store(filepath.Join(root, "logs"))
	require.NoError(t, os.WriteFile(filepath.Join(root, "text"), []byte("private\n"), 0o600))
	w := store.Begin(label, nil)
	w.print("of lab\n")
	w.Close(false)
	for _, request := range []contract.ReadLog{{RunID: "..", Key: ".."}, {RunID: "../..", Key: "."}, {RunID: root}, {RunID: label.RunID, Key: label.Key}} {
		page, err := store.Of("other").Read(request)
		require.NoError(t, err)
		require.Empty(t, page.Text)
	}
	_, err := store.Of(label.Cluster).Read(contract.ReadLog{RunID: label.RunID, Key: label.Key, Offset: -1})
	require.Error(t, err)
}

func TestPrune(t *testing.T) {
	store := Store(filepath.Join(t.TempDir(), "a[b"))
	store.Begin(label, nil).Close(false)
	dir := store.Of(label.Cluster).log(label.RunID, label.Key)
	age := func(days int) {
		require.NoError(t, os.Chtimes(filepath.Dir(string(dir)), time.Time{}, time.Now().AddDate(0, 0, -days)))
		require.NoError(t, store.Prune())
	}
	age(91)
	require.False(t, listed(t, store).Pruned)

	require.NoError(t, os.Truncate(dir.file("text"), budget+1))
	age(91)
	require.True(t, listed(t, store).Pruned)

	age(101)
	require.NoDirExists(t, string(dir))
}

// printing is remote work that has only its output.
type printing struct {
	remote.Work
	printed remote.Printed
	err     error
}

func (p printing) Printed(context.Context, bool) (remote.Printed, error) { return p.printed, p.err }

func TestRemoteOutputIsCarriedOnByTheNextWorker(t *testing.T) {
	store := Store(t.TempDir())
	look := func(phase remote.Phase, value, output string) {
		t.Setenv("API_TOKEN", value)
		task := remote.Task{Action: &spec.Action{SSH: &spec.SSH{PassEnv: []string{"API_TOKEN"}}}, Secrets: redact.Secrets{}}
		task.Secrets.AddEnvironment([]string{"API_TOKEN=" + value})
		store.Copier(label, printing{printed: remote.Printed{Start: output}}, task).Look(t.Context(), remote.State{Phase: phase})
	}
	output := "one\ntwo " + token + "\nthree " + token

	look(remote.Running, token, output[:15])
	require.Equal(t, "one\n", textOf(t, store))
	look(remote.Ended, "the-rotated-token", output)
	look(remote.Ended, "the-rotated-token", output)

	require.Equal(t, "one\ntwo [$API_TOKEN]\nthree [$API_TOKEN]\n", textOf(t, store))
	require.Empty(t, store.glob("*/*/*/passed"))
}

func TestRemoteOutputThatChangesOrGoesIsSaidTo(t *testing.T) {
	for want, last := range map[string]printing{
		"one\n" + restartNotice + "other\n":           {printed: remote.Printed{Start: "other\n"}},
		"one\n[refit left out 14 bytes here]\n…end\n": {printed: remote.Printed{Start: "one\ntw", LeftOut: 8, End: "cut\nend\n"}},
		"one\n": {err: errors.New("its pod was deleted")},
	} {
		store, task := Store(t.TempDir()), remote.Task{Action: &spec.Action{}}
		store.Copier(label, printing{printed: remote.Printed{Start: "one\n"}}, task).Look(t.Context(), remote.State{Phase: remote.Running})
		store.Copier(label, last, task).Look(t.Context(), remote.State{Phase: remote.Ended})
		require.Equal(t, want, textOf(t, store))
		require.Equal(t, last.err != nil, listed(t, store).Missing == "its pod was deleted")
	}
}
