package fetch

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/chela/chela/internal/store"
)

const (
	maxCachedPages = 100
	// maxCachedBytes bounds all pages but the newest, which is always kept so that it can be continued.
	maxCachedBytes = 8 << 20
	maxSavedPages  = 10
)

// cacheKey is a digest, as a URL may hold a credential and keys can reach the disk.
func (a *args) cacheKey(target *url.URL) string {
	address := *target
	address.Fragment, address.RawFragment = "", ""
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %t %q %s", a.ExtractMode, a.Full, a.Encoding, address.String()))
	return hex.EncodeToString(sum[:])
}

// cache holds the pages that were read lately.
type cache struct {
	life time.Duration
	db   *store.Store

	mu      sync.Mutex
	entries []entry // oldest first
	bytes   int
}

type entry struct {
	key  string
	page *page
}

func (e entry) size() int { return len(e.page.Content) + len(e.page.Image) }

func (c *cache) fresh(p *page) bool { return time.Since(p.FetchedAt) < c.life }

func (c *cache) get(key string) *page {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		if e.key == key && c.fresh(e.page) {
			return e.page
		}
	}
	return nil
}

func (c *cache) put(key string, p *page) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.entries) > 0 {
		c.bytes += c.entries[len(c.entries)-1].size()
	}
	c.entries = append(c.entries, entry{key, p})
	for len(c.entries) > 1 && (len(c.entries) > maxCachedPages || c.bytes > maxCachedBytes || !c.fresh(c.entries[0].page)) {
		c.bytes -= c.entries[0].size()
		c.entries = slices.Delete(c.entries, 0, 1)
	}
}

// save keeps a page for another process.
func (c *cache) save(key string, p *page) error {
	if !c.fresh(p) {
		return nil
	}
	encoded, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return c.db.Write(func(tx *store.Tx) error {
		if _, err := tx.Exec(`INSERT OR REPLACE INTO fetched_pages VALUES (?, ?, ?)`, key, p.FetchedAt.UnixMilli(), encoded); err != nil {
			return err
		}
		_, err := tx.Exec(`DELETE FROM fetched_pages WHERE fetched_ms < ? OR key NOT IN (SELECT key FROM fetched_pages ORDER BY fetched_ms DESC LIMIT ?)`,
			time.Now().Add(-c.life).UnixMilli(), maxSavedPages)
		return err
	})
}

// restore returns a page that another process saved. Whatever goes wrong, the page can be downloaded again.
func (c *cache) restore(key string) *page {
	var encoded []byte
	var p page
	found, err := c.db.Get([]any{&encoded}, `SELECT page FROM fetched_pages WHERE key = ?`, key)
	if !found || err != nil || json.Unmarshal(encoded, &p) != nil || !c.fresh(&p) {
		return nil
	}
	return &p
}
