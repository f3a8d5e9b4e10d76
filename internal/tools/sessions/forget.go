package sessions

import (
	"errors"
	"time"

	"github.com/chela/chela/internal/store"
)

// ForgetRuns deletes the sessions of isolated cron runs that were last used before a time.
func (d Directory) ForgetRuns(before time.Time) error {
	const old = `(SELECT key FROM sessions WHERE key GLOB 'agent:*:cron:*:run:*' AND updated_ms < ?)`
	return d.Store.Write(func(tx *store.Tx) error {
		_, transcriptErr := tx.Exec(`DELETE FROM transcript WHERE session IN `+old, before.UnixMilli())
		_, inboxErr := tx.Exec(`DELETE FROM session_inbox WHERE session IN `+old, before.UnixMilli())
		_, sessionErr := tx.Exec(`DELETE FROM sessions WHERE key IN `+old, before.UnixMilli())
		return errors.Join(transcriptErr, inboxErr, sessionErr)
	})
}
