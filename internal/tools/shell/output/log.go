// Package output keeps what a command prints, in bounded memory and disk, and cuts it for a model.
package output

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	// Shown is the most output that one result holds.
	Shown = 30_000
	// Kept is how much of the start can be read back. The end is always kept too.
	Kept = 64 << 20

	recentSize = 256 << 10
	scanChunk  = 256 << 10

	keptFor      = 24 * time.Hour
	keptAllBytes = 1 << 30
)

// Log is one command's output. Short output stays in memory; longer output also
// goes to a file, which outlives the process. It is safe for concurrent use.
type Log struct {
	path string

	mu       sync.Mutex
	first    []byte // the start, which is shown even if the file cannot be written
	recent   []byte // the end
	file     *os.File
	filed    int64 // how many bytes from the start the file holds
	total    int64
	newlines int
}

// New returns an empty log that will use that file if it needs one.
func New(path string) *Log { return &Log{path: path} }

// Open returns the log that an earlier process left in a file.
func Open(path string) (*Log, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	l := &Log{path: path, filed: info.Size(), total: info.Size()}
	l.newlines = l.lineAt(l.total)
	l.recent = l.read(max(0, l.total-recentSize), recentSize)
	return l, nil
}

// Write adds output. It never fails: a full disk only limits what can be read back.
func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.recent)+len(p) > 2*recentSize {
		l.recent = append(l.recent[:0], l.recent[max(0, len(l.recent)-recentSize):]...)
	}
	l.recent = append(l.recent, p...)
	l.total += int64(len(p))
	l.newlines += bytes.Count(p, []byte{'\n'})
	if l.first == nil && l.total > Shown {
		l.first, l.file = bytes.Clone(l.recent[:Shown]), create(l.path)
		l.store(l.recent)
	} else if l.filed == l.total-int64(len(p)) {
		l.store(p)
	}
	return len(p), nil
}

func (l *Log) store(p []byte) {
	if l.file != nil {
		written, _ := l.file.Write(p[:min(int64(len(p)), Kept-l.filed)])
		l.filed += int64(written)
	}
}

// Close adds the end of the output to the file, if the file had stopped short of it.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return
	}
	if gap := l.recentStart() - l.filed; gap > 0 {
		fmt.Fprintf(l.file, "\n%s\n%s", gapNote(gap), l.recent)
	} else {
		_, _ = l.file.Write(l.recent[-gap:]) // as in Write
	}
	l.file.Close()
	l.file = nil
}

// Remove deletes the log's file.
func (l *Log) Remove() { os.Remove(l.path) }

// Size returns how many bytes and lines have been written.
func (l *Log) Size() (size int64, lines int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total, l.lines()
}

func (l *Log) lines() int {
	if len(l.recent) > 0 && l.recent[len(l.recent)-1] != '\n' {
		return l.newlines + 1
	}
	return l.newlines
}

// Read returns up to limit bytes from an offset on, and where they start: later, if that part was not kept.
func (l *Log) Read(from int64, limit int) (data []byte, start int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	start = l.nextKept(from)
	return l.read(start, limit), start
}

func (l *Log) recentStart() int64 { return l.total - int64(len(l.recent)) }

func (l *Log) nextKept(from int64) int64 {
	if from < max(l.filed, int64(len(l.first))) {
		return from
	}
	return min(max(from, l.recentStart()), l.total)
}

// read stops at the end of what was kept.
func (l *Log) read(from int64, limit int) []byte {
	if from >= l.recentStart() {
		rest := l.recent[from-l.recentStart():]
		return bytes.Clone(rest[:min(limit, len(rest))])
	}
	var data []byte
	if file, err := os.Open(l.path); err == nil {
		defer file.Close()
		data = make([]byte, max(0, min(int64(limit), l.filed-from)))
		size, _ := io.ReadFull(io.NewSectionReader(file, from, l.filed), data)
		data = data[:size]
	}
	if len(data) == 0 && from < int64(len(l.first)) {
		data = bytes.Clone(l.first[from:min(int64(len(l.first)), from+int64(limit))])
	}
	if end := from + int64(len(data)); len(data) < limit && end >= l.recentStart() {
		data = append(data, l.read(end, limit-len(data))...)
	}
	return data
}

// lineAt returns how many line ends come before an offset.
func (l *Log) lineAt(offset int64) (line int) {
	if offset >= l.recentStart() && len(l.recent) > 0 {
		return l.newlines - bytes.Count(l.recent[offset-l.recentStart():], []byte{'\n'})
	}
	for at := int64(0); at < offset; at += scanChunk {
		line += bytes.Count(l.read(at, int(min(scanChunk, offset-at))), []byte{'\n'})
	}
	return line
}

// seekLine returns the offset at which a line starts, or the next offset that was kept.
func (l *Log) seekLine(line int) int64 {
	at, passed := int64(0), 0
	if before := l.lineAt(l.recentStart()); line > before {
		at, passed = l.recentStart(), before
	}
	for passed < line && at < l.total {
		chunk := l.read(at, scanChunk)
		if len(chunk) == 0 {
			return max(at, l.recentStart())
		}
		for piece := range bytes.Lines(chunk) {
			if at += int64(len(piece)); piece[len(piece)-1] == '\n' {
				if passed++; passed == line {
					break
				}
			}
		}
	}
	return at
}

func gapNote(size int64) string { return fmt.Sprintf("[%d bytes were not kept]", size) }

// create makes a log's file, and drops the files beside it that are too old or too much.
func create(path string) *os.File {
	dir := filepath.Dir(path)
	if os.MkdirAll(dir, 0o700) != nil {
		return nil
	}
	entries, _ := os.ReadDir(dir)
	var infos []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	var size int64
	for _, info := range infos {
		if size += info.Size(); size > keptAllBytes-Kept || time.Since(info.ModTime()) > keptFor {
			os.Remove(filepath.Join(dir, info.Name()))
		}
	}
	file, _ := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) // nil on failure
	return file
}
