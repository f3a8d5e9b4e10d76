package memory

import (
	"context"
	"errors"
	"hash/fnv"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/store"
)

const (
	// Ids nest, so that a range of them selects a collection's chunks or a document's.
	documentBits = 26
	chunkBits    = 18
	// batchSize documents go in one transaction, since other calls wait for the store meanwhile.
	batchSize = 64
	// keepDays is how long the index of a workspace outlasts its last search.
	keepDays = 60
)

// collection is the index of a set of documents. The store holds all of its state, so processes share it.
type collection struct {
	db *store.Store
	id int64
}

// stamps gives each document a number that changes with its content. Zero means that it must be read again.
type stamps map[string]int64

// reader returns a document's text and its stamp. It may not use the store.
type reader func(name string) (content string, stamp int64, err error)

func hashOf(parts ...string) int64 {
	hash := fnv.New64a()
	for _, part := range parts {
		hash.Write([]byte(part))
	}
	return int64(hash.Sum64())
}

// stampOf is small enough for a collection's stamps to be summed.
func stampOf(hash int64) int64 { return int64(uint64(hash)*0x9E3779B97F4A7C15>>24) | 1 }

// openCollection finds or makes a collection. On its first use in a day, it prunes the index.
func openCollection(db *store.Store, name string) (collection, error) {
	c, today, used := collection{db: db}, time.Now().Unix()/86400, int64(0)
	if _, err := db.Get([]any{&c.id, &used}, `SELECT id, used_day FROM memory_collections WHERE name = ?`, name); err != nil || used == today {
		return c, err
	}
	err := db.Write(func(tx *store.Tx) error {
		if _, err := tx.Get([]any{&c.id}, `INSERT INTO memory_collections (name, used_day) VALUES (?1, ?2)
			ON CONFLICT (name) DO UPDATE SET used_day = ?2 RETURNING id`, name, today); err != nil {
			return err
		}
		old, err := store.All(tx, func(id *int64) []any { return []any{id} }, `DELETE FROM memory_collections WHERE used_day < ? RETURNING id`, today-keepDays)
		for _, id := range old {
			err = errors.Join(err, removeDocuments(tx, id<<documentBits, (id+1)<<documentBits))
		}
		if err == nil {
			_, err = tx.Exec(`DELETE FROM memory_vectors WHERE hash NOT IN (SELECT hash FROM memory_chunks)`)
		}
		return err
	})
	return c, err
}

// span returns the first and the last id that the collection's chunks can have.
func (c collection) span() (first, last int64) {
	return c.id << (documentBits + chunkBits), (c.id+1)<<(documentBits+chunkBits) - 1
}

// document is a document's row.
type document struct {
	id, stamp int64
	name      string
}

func (c collection) documents() ([]document, error) {
	return store.All(c.db, func(d *document) []any { return []any{&d.id, &d.stamp, &d.name} },
		`SELECT id, stamp, name FROM memory_documents WHERE id >= ? AND id < ?`, c.id<<documentBits, (c.id+1)<<documentBits)
}

// outdated names the documents that were added, changed or removed since they were indexed.
func (c collection) outdated(present stamps) ([]string, error) {
	var count int
	var sum int64
	if _, err := c.db.Get([]any{&count, &sum}, `SELECT count(*), coalesce(sum(stamp), 0) FROM memory_documents WHERE id >= ? AND id < ?`,
		c.id<<documentBits, (c.id+1)<<documentBits); err != nil {
		return nil, err
	}
	for _, stamp := range present {
		sum -= stamp
	}
	if count == len(present) && sum == 0 {
		return nil, nil
	}
	indexed, err := c.documents()
	differing := maps.Clone(present)
	for _, d := range indexed {
		if stamp, ok := present[d.name]; ok && stamp == d.stamp {
			delete(differing, d.name)
		} else {
			differing[d.name] = 0
		}
	}
	return slices.Sorted(maps.Keys(differing)), err
}

// update indexes documents afresh. They are read under the store's lock, so no process can put back an older text.
func (c collection) update(ctx context.Context, names []string, read reader) error {
	words := analyzer{}
	for batch := range slices.Chunk(names, batchSize) {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := c.db.Write(func(tx *store.Tx) error {
			for _, name := range batch {
				if err := c.replace(tx, name, read, words); err != nil {
					return err
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func (c collection) replace(tx *store.Tx, name string, read reader, words analyzer) error {
	var id int64
	found, err := tx.Get([]any{&id}, `SELECT id FROM memory_documents WHERE collection = ? AND name = ?`, c.id, name)
	if found {
		err = removeDocuments(tx, id, id+1)
	}
	if err != nil {
		return err
	}
	content, stamp, err := read(name)
	problem := ""
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		problem = err.Error()
	}
	// The latest change gets the highest id, which breaks ties in a search.
	if _, err := tx.Get([]any{&id}, `SELECT coalesce(max(id) + 1, ?1) FROM memory_documents WHERE id >= ?1 AND id < ?2`, c.id<<documentBits, (c.id+1)<<documentBits); err != nil {
		return err
	}
	if _, err := tx.Exec(`INSERT INTO memory_documents VALUES (?, ?, ?, ?, ?)`, id, c.id, name, stamp, problem); err != nil {
		return err
	}
	chunks := chunksOf(content)
	for i, chunk := range chunks[:min(len(chunks), 1<<chunkBits)] {
		var terms strings.Builder
		words.each(searchable(name, chunk), func(term string) {
			terms.WriteString(term)
			terms.WriteByte(' ')
		})
		chunkID := id<<chunkBits + int64(i)
		if _, err := tx.Exec(`INSERT INTO memory_chunks VALUES (?, ?, ?, ?)`, chunkID, chunk.line, hashOf(chunk.text), chunk.text); err != nil {
			return err
		}
		if _, err := tx.Exec(`INSERT INTO memory_terms (rowid, terms) VALUES (?, ?)`, chunkID, terms.String()); err != nil {
			return err
		}
	}
	return nil
}

// searchable adds a note's name to its first chunk, since the name often holds its date or topic.
func searchable(name string, chunk passage) string {
	if title, isNote := strings.CutSuffix(filepath.Base(name), ".md"); isNote && chunk.line == 1 && title != "MEMORY" {
		return title + "\n" + chunk.text
	}
	return chunk.text
}

func removeDocuments(tx *store.Tx, from, to int64) error {
	_, terms := tx.Exec(`DELETE FROM memory_terms WHERE rowid IN (SELECT id FROM memory_chunks WHERE id >= ? AND id < ?)`, from<<chunkBits, to<<chunkBits)
	_, chunks := tx.Exec(`DELETE FROM memory_chunks WHERE id >= ? AND id < ?`, from<<chunkBits, to<<chunkBits)
	_, documents := tx.Exec(`DELETE FROM memory_documents WHERE id >= ? AND id < ?`, from, to)
	return errors.Join(terms, chunks, documents)
}

// problems says why some documents could not be indexed.
func (c collection) problems() ([]string, error) {
	return store.All(c.db, func(problem *string) []any { return []any{problem} },
		`SELECT problem FROM memory_documents INDEXED BY memory_problems WHERE collection = ? AND problem != '' LIMIT 5`, c.id)
}
