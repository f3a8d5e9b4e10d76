package files

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"sync"
	"time"

	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/workspace"
	"github.com/chela/chela/tool"
)

const seenKeptFor = 30 * 24 * time.Hour

// seen remembers which version of each file a session knows, so that it cannot overwrite a newer one.
type seen struct {
	db     *store.Store
	pruned sync.Once
}

// A stamp stands for one version of a file. A small file's comes from its content,
// so that touching it is no change.
func stampOf(content []byte, size int64, modified time.Time) string {
	if size > smallFile {
		return fmt.Sprintf("%d@%d", size, modified.UnixNano())
	}
	digest := sha256.Sum256(content)
	return hex.EncodeToString(digest[:16])
}

func (s *seen) note(ctx context.Context, path workspace.Path, stamp string) {
	if session := tool.CallerOf(ctx).Session; session != "" {
		s.db.Later("INSERT OR REPLACE INTO seen_files VALUES (?, ?, ?, ?)", session, path.Real, stamp, time.Now().UnixMilli())
	}
}

// carry follows the session's own change of a file, unless it had missed an earlier one.
func (s *seen) carry(ctx context.Context, path workspace.Path, before, after string) {
	if session := tool.CallerOf(ctx).Session; session != "" {
		s.db.Later("UPDATE seen_files SET stamp = ? WHERE session = ? AND path = ? AND stamp = ?", after, session, path.Real, before)
	}
}

// check refuses a file that the session knows in another version.
func (s *seen) check(ctx context.Context, path workspace.Path, stamp string) error {
	session := tool.CallerOf(ctx).Session
	if session == "" {
		return nil
	}
	s.pruned.Do(func() { s.db.Later("DELETE FROM seen_files WHERE at_ms < ?", time.Now().Add(-seenKeptFor).UnixMilli()) })
	s.db.Flush()
	var known string
	found, err := s.db.Get([]any{&known}, "SELECT stamp FROM seen_files WHERE session = ? AND path = ?", session, path.Real)
	if found && known != stamp {
		return tool.Errorf(tool.Conflict, "%s has changed since you last read it, so it was not overwritten. Read it again, or use edit.", path)
	}
	return err
}

// stampAfter returns the stamp of a file that was just given this content.
func stampAfter(path workspace.Path, content []byte, size int64) string {
	var modified time.Time
	if size > smallFile {
		if info, err := path.Stat(); err == nil {
			modified = info.ModTime()
		}
	}
	return stampOf(content, size, modified)
}
