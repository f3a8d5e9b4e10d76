package search

import (
	"crypto/sha256"
	"encoding/json"
	"time"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/store"
)

const (
	// maxCached is how many entries are kept; the oldest go first.
	maxCached      = 100
	maxCachedBytes = 2 << 20
)

// cache keeps answers in the database, so that they serve later commands too. A search
// must not fail for want of it, so an entry that cannot be read or written is a miss.
type cache struct{ db *store.Store }

// digest makes a key. A hash keeps queries and credentials out of the table.
func digest(parts any) []byte {
	encoded, _ := json.Marshal(parts) // plain values always encode
	sum := sha256.Sum256(encoded)
	return sum[:]
}

func (c cache) get(key, into any) bool {
	var value []byte
	found, _ := c.db.Get([]any{&value}, "SELECT value FROM search_cache WHERE key = ? AND expires > ?", digest(key), time.Now().UnixMilli())
	return found && json.Unmarshal(value, into) == nil
}

func (c cache) put(key, value any, life time.Duration) {
	encoded, _ := json.Marshal(value) // plain values always encode
	if len(encoded) > maxCachedBytes {
		return
	}
	now := time.Now()
	_ = c.db.Write(func(tx *store.Tx) error {
		if _, err := tx.Exec(`DELETE FROM search_cache WHERE expires <= ?
			OR rowid IN (SELECT rowid FROM search_cache ORDER BY rowid DESC LIMIT -1 OFFSET ?)`, now.UnixMilli(), maxCached-1); err != nil {
			return err
		}
		_, err := tx.Exec("INSERT OR REPLACE INTO search_cache VALUES (?, ?, ?)", digest(key), encoded, now.Add(life).UnixMilli())
		return err
	})
}

// remember returns the answer kept under a key, or else gets one and keeps it. Failures are not kept.
func remember[T any](c cache, minutes *float64, key any, get func() (T, error)) (value T, cached bool, err error) {
	life := time.Duration(min(config.Or(minutes, 15), 1e6) * float64(time.Minute))
	if life > 0 && c.get(key, &value) {
		return value, true, nil
	}
	if value, err = get(); err == nil && life > 0 {
		c.put(key, value, life)
	}
	return value, false, err
}
