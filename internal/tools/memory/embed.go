package memory

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/store"
)

const (
	keywordWeight = 0.6
	embedBatch    = 32
	embedTimeout  = 15 * time.Second
	// embedPatience is how long one search goes on embedding notes. Later searches do the rest.
	embedPatience = 8 * time.Second
)

// Embedder is an OpenAI-compatible embeddings endpoint.
type Embedder struct {
	Provider, Model, BaseURL, Key string
	Header                        map[string]string
	Client                        func() *rest.Client
	// Mask takes secrets out of text before it leaves.
	Mask func(string) string
	// Problem, if set, says why the endpoint cannot be used.
	Problem string
}

// vector is a direction, at one byte a dimension.
type vector []byte

// Check embeds one word.
func (e *Embedder) Check(ctx context.Context) error {
	_, err := e.embed(ctx, []string{"chela"})
	return err
}

func (e *Embedder) embed(ctx context.Context, texts []string) ([]vector, error) {
	if e.Problem != "" {
		return nil, errors.New(e.Problem)
	}
	input := make([]string, len(texts))
	for i, content := range texts {
		input[i] = e.Mask(content)
	}
	var reply struct {
		Data []struct {
			Index     int       `json:"index"`
			Embedding []float64 `json:"embedding"`
		} `json:"data"`
	}
	if err := e.Client().Do(ctx, rest.Request{
		URL: strings.TrimSuffix(e.BaseURL, "/") + "/embeddings", Bearer: e.Key, Header: e.Header,
		JSON: map[string]any{"model": e.Model, "input": input}, Timeout: embedTimeout, Retries: 1,
	}, &reply); err != nil {
		return nil, err
	}
	vectors := make([]vector, len(texts))
	for position, item := range reply.Data {
		if item.Index > 0 { // some servers leave it out
			position = item.Index
		} else if vectors[0] == nil {
			position = 0
		}
		if position < len(vectors) {
			vectors[position] = quantize(item.Embedding)
		}
	}
	if slices.ContainsFunc(vectors, func(v vector) bool { return len(v) == 0 }) {
		return nil, errors.New("the reply lacks an embedding")
	}
	return vectors, nil
}

func quantize(values []float64) vector {
	largest := math.SmallestNonzeroFloat64
	for _, value := range values {
		largest = max(largest, math.Abs(value))
	}
	v := make(vector, len(values))
	for i, value := range values {
		v[i] = byte(int8(math.Round(value / largest * math.MaxInt8)))
	}
	return v
}

// likeness is the cosine of two vectors of one length, or 0 where that is negative.
func (v vector) likeness(other vector) float64 {
	var dot, own, theirs int
	for i := range v {
		a, b := int(int8(v[i])), int(int8(other[i]))
		dot, own, theirs = dot+a*b, own+a*a, theirs+b*b
	}
	if dot <= 0 {
		return 0
	}
	return float64(dot) / math.Sqrt(float64(own)*float64(theirs))
}

// similar gives each chunk's likeness to the query, and how many chunks have no vector yet.
func (e *Embedder) similar(ctx context.Context, shelves []shelf, query string) (likeness map[int64]float64, pending int, err error) {
	asked, err := e.embed(ctx, []string{query})
	if err != nil {
		return nil, 0, err
	}
	// Vectors compare only within one model, at one size.
	model := fmt.Sprintf("%s %d %x", e.Model, len(asked[0]), hashOf(e.BaseURL))
	likeness = map[int64]float64{}
	var missing []int64
	for _, s := range shelves {
		first, last := s.span()
		if err := s.db.Each(func(scan store.Scan) error {
			var id int64
			var stored sql.RawBytes
			err := scan(&id, &stored)
			switch {
			case !s.shows(id):
			case len(stored) == len(asked[0]):
				likeness[id] = asked[0].likeness(vector(stored))
			default:
				missing = append(missing, id)
			}
			return err
		}, `SELECT id, vector FROM memory_chunks c LEFT JOIN memory_vectors v ON v.hash = c.hash AND model = ?
			WHERE id BETWEEN ? AND ? ORDER BY id DESC`, model, first, last); err != nil {
			return nil, 0, err
		}
	}
	for started := time.Now(); len(missing) > 0 && time.Since(started) < embedPatience; {
		batch := missing[:min(len(missing), embedBatch)]
		vectors, err := e.embedChunks(ctx, shelves[0].db, model, batch)
		if err != nil {
			return nil, 0, err
		}
		for id, v := range vectors {
			if len(v) != len(asked[0]) {
				return nil, 0, errors.New("the embeddings differ in size")
			}
			likeness[id] = asked[0].likeness(v)
		}
		missing = missing[len(batch):]
	}
	return likeness, len(missing), nil
}

// embedChunks stores vectors by content, so a changed note pays only for its changed chunks.
func (e *Embedder) embedChunks(ctx context.Context, db *store.Store, model string, ids []int64) (map[int64]vector, error) {
	var texts []string
	var kept []int64
	for _, id := range ids {
		var content string
		found, err := db.Get([]any{&content}, `SELECT text FROM memory_chunks WHERE id = ?`, id)
		if err != nil {
			return nil, err
		}
		if found {
			texts, kept = append(texts, content), append(kept, id)
		}
	}
	byID := map[int64]vector{}
	if len(texts) == 0 {
		return byID, nil
	}
	vectors, err := e.embed(ctx, texts)
	if err != nil {
		return nil, err
	}
	return byID, db.Write(func(tx *store.Tx) error {
		for i, v := range vectors {
			byID[kept[i]] = v
			if _, err := tx.Exec(`INSERT OR REPLACE INTO memory_vectors VALUES (?, ?, ?)`, hashOf(texts[i]), model, []byte(v)); err != nil {
				return err
			}
		}
		return nil
	})
}
