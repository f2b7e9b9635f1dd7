// Package worklog keeps what work has printed, for refit logs. Text is redacted before it is stored, with
// the secrets of that moment, so a reader needs none. No work ever fails or waits because of its log.
//
// Each log has a folder under its cluster's and its run's:
//
//	record  whose log it is, and how it ended
//	text    only ever appended to, until it is deleted for room
//	passed  the secrets that remote work was given, until it has ended
package worklog

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/refit-project/refit/internal/contract"
)

const (
	// However it is escaped, a page stays well below Temporal's limit on a payload.
	pageBytes   = 128 << 10
	logsPerPage = 200
)

// Store is the folder with a state folder's logs.
type Store string

// Of returns the logs of one cluster.
func (s Store) Of(cluster string) Cluster { return Cluster(filepath.Join(string(s), digest(cluster))) }

// Cluster is the folder with one cluster's logs. What a request names becomes part of a path only as a digest.
type Cluster string

func (c Cluster) run(runID string) string { return filepath.Join(string(c), digest(runID)) }

func (c Cluster) log(runID, key string) logDir {
	return logDir(filepath.Join(c.run(runID), digest(key)))
}

// List returns a page of a run's logs.
func (c Cluster) List(request contract.ListLogs) (page contract.LogList, _ error) {
	entries, err := os.ReadDir(c.run(request.RunID))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return page, err
	}
	looked := 0
	for i, entry := range entries {
		if entry.Name() <= request.After {
			continue
		}
		if looked++; looked > logsPerPage {
			page.Next = entries[i-1].Name()
			break
		}
		// The record is read first, so that the size of a log that has ended is final.
		dir := logDir(filepath.Join(c.run(request.RunID), entry.Name()))
		record, found := dir.record()
		if !found || (request.Step != "" && request.Step != record.Step) || (request.Node != "" && request.Node != record.Node) {
			continue
		}
		log := contract.ListedLog{LogRecord: record, Pruned: true}
		log.Taken, log.Seam = 0, "" // these are of the unredacted output
		if info, err := os.Stat(dir.file("text")); err == nil {
			log.Size, log.Pruned = info.Size(), false
		}
		page.Logs = append(page.Logs, log)
	}
	return page, nil
}

// Read returns a page of a log's text. That ends with a line, unless one line fills it.
func (c Cluster) Read(request contract.ReadLog) (contract.LogPage, error) {
	page := contract.LogPage{Next: request.Offset}
	file, err := os.Open(c.log(request.RunID, request.Key).file("text"))
	if errors.Is(err, fs.ErrNotExist) {
		return page, nil
	} else if err != nil {
		return page, err
	}
	defer file.Close()
	data := make([]byte, pageBytes+1)
	n, err := file.ReadAt(data, request.Offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return page, fmt.Errorf("reading from byte %d: %w", request.Offset, err)
	}
	end := bytes.LastIndexByte(data[:n], '\n') + 1
	if end == 0 && n > pageBytes {
		for end = pageBytes; end > pageBytes-utf8.UTFMax && !utf8.RuneStart(data[end]); {
			end--
		}
	}
	return contract.LogPage{Text: string(data[:end]), Next: request.Offset + int64(end)}, nil
}

// logDir is the folder of one log.
type logDir string

func (d logDir) file(name string) string { return filepath.Join(string(d), name) }

func (d logDir) record() (record contract.LogRecord, found bool) {
	data, err := os.ReadFile(d.file("record"))
	return record, err == nil && json.Unmarshal(data, &record) == nil
}

// save doesn't wait for the disk. A record that a power cut spoils costs only its log.
func (d logDir) save(record contract.LogRecord) {
	data, _ := json.Marshal(record) // it always encodes
	if os.WriteFile(d.file("record.new"), data, 0o600) == nil {
		_ = os.Rename(d.file("record.new"), d.file("record"))
	}
}

// add appends to the text, and makes that if need be.
func (d logDir) add(text string) error {
	file, err := os.OpenFile(d.file("text"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.ToValidUTF8(text, "\uFFFD"))
	return errors.Join(err, file.Close())
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:10])
}
