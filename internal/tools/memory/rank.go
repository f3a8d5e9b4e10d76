package memory

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

const (
	// A term in more chunks than this says little, and only its latest are fetched. That bounds a search's time.
	commonTerm = 1000
	// shortlist is how many candidates are read and scored for each result.
	shortlist = 8
	// BM25's constants, and the size that counts as a chunk's usual one.
	saturation, lengthEffect, usualBytes = 1.2, 0.5, 600
)

// shelf is a collection as one search sees it.
type shelf struct {
	collection
	source string
	// visible holds the ids of the documents that may be found. nil means all.
	// A hit is checked against sessions too, since another search may give an id to another document meanwhile.
	visible  map[int64]bool
	sessions map[string]Session
}

func (s shelf) shows(chunkID int64) bool { return s.visible == nil || s.visible[chunkID>>chunkBits] }

// hit is a chunk that a search found.
type hit struct {
	passage
	id           int64
	name, source string
	score        float64
	stranger     bool
}

// ranking scores text against one query.
type ranking struct {
	words analyzer
	terms []string
	// weights holds each term's inverse document frequency.
	weights map[string]float64
}

func newRanking(query string) *ranking {
	words := analyzer{}
	return &ranking{words: words, terms: words.query(query), weights: map[string]float64{}}
}

// candidates weighs the terms, and returns the chunks that hold most of their weight.
func (r *ranking) candidates(shelves []shelf, count int) ([]int64, error) {
	total := 0
	for _, s := range shelves {
		var documents int
		// Documents are far cheaper to count than chunks, and near enough for a weight.
		if _, err := s.db.Get([]any{&documents}, `SELECT count(*) FROM memory_documents WHERE collection = ?`, s.id); err != nil {
			return nil, err
		}
		total += documents
	}
	held := map[int64]float64{}
	var present []string
	common := false
	for _, term := range r.terms {
		ids, cut, err := matching(shelves, `"`+term+`"`, commonTerm)
		if err != nil {
			return nil, err
		}
		if len(ids) == 0 {
			continue
		}
		frequency := float64(len(ids))
		if cut {
			frequency, common = max(frequency, float64(total)/2), true
		}
		r.weights[term] = math.Log(1 + (max(float64(total), frequency)+10)/frequency)
		present = append(present, `"`+term+`"`)
		for _, id := range ids {
			held[id] += r.weights[term]
		}
	}
	if common && len(present) > 1 { // an older chunk may hold every term
		ids, _, err := matching(shelves, strings.Join(present, " "), count)
		if err != nil {
			return nil, err
		}
		for _, id := range ids {
			held[id] = math.Inf(1)
		}
	}
	return best(held, count), nil
}

// best returns the ids with the highest values, and of equals the latest.
func best(values map[int64]float64, count int) []int64 {
	type entry struct {
		id    int64
		value float64
	}
	entries := make([]entry, 0, len(values))
	for id, value := range values {
		entries = append(entries, entry{id, value})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(b.value, a.value), cmp.Compare(b.id, a.id)) })
	ids := make([]int64, min(count, len(entries)))
	for i := range ids {
		ids[i] = entries[i].id
	}
	return ids
}

// matching returns the latest chunks that match an FTS5 expression, and whether there may be more.
func matching(shelves []shelf, expression string, most int) (ids []int64, cut bool, err error) {
	for _, s := range shelves {
		limit := most
		if s.visible != nil {
			limit = -1 // hidden documents must not crowd the others out
		}
		var list string
		first, last := s.span()
		if _, err := s.db.Get([]any{&list}, `SELECT coalesce(group_concat(rowid, ' '), '') FROM (
			SELECT rowid FROM memory_terms WHERE memory_terms MATCH ? AND rowid BETWEEN ? AND ? ORDER BY rowid DESC LIMIT ?)`,
			expression, first, last, limit); err != nil {
			return nil, false, err
		}
		before := len(ids)
		for field := range strings.FieldsSeq(list) {
			if id, _ := strconv.ParseInt(field, 10, 64); s.shows(id) {
				ids = append(ids, id)
			}
		}
		cut = cut || len(ids)-before == limit
	}
	return ids, cut, nil
}

// score is BM25.
func (r *ranking) score(content string) (score float64) {
	counts := map[string]float64{}
	r.words.each(content, func(term string) {
		if r.weights[term] > 0 {
			counts[term]++
		}
	})
	damping := saturation * (1 - lengthEffect + lengthEffect*float64(len(content))/usualBytes)
	for _, term := range r.terms {
		score += r.weights[term] * counts[term] / (counts[term] + damping)
	}
	return score
}

// rank reads and scores the candidates. A keyword score is relative to the best one.
// similar, if not nil, holds the chunks' likeness in meaning, from 0 to 1.
func (r *ranking) rank(shelves []shelf, similar map[int64]float64, count int) ([]hit, error) {
	ids, err := r.candidates(shelves, count*shortlist)
	if err != nil {
		return nil, err
	}
	ids = append(ids, best(similar, count*2)...)
	slices.Sort(ids)
	var hits []hit
	top := math.SmallestNonzeroFloat64
	for _, id := range slices.Compact(ids) {
		s := shelves[slices.IndexFunc(shelves, func(s shelf) bool { return s.id == id>>(documentBits+chunkBits) })]
		h := hit{id: id, source: s.source}
		found, err := s.db.Get([]any{&h.line, &h.text, &h.name},
			`SELECT line, text, name FROM memory_chunks, memory_documents d WHERE memory_chunks.id = ? AND d.id = ?`, id, id>>chunkBits)
		if err != nil {
			return nil, err
		}
		if found && (s.visible == nil || s.sessions[h.name].Visible) {
			h.score, h.stranger = r.score(searchable(h.name, h.passage)), s.sessions[h.name].Stranger
			hits, top = append(hits, h), max(top, h.score)
		}
	}
	for i := range hits {
		if hits[i].score /= top; similar != nil {
			// Either kind of evidence is enough alone, and both together rank highest.
			hits[i].score = 1 - (1-keywordWeight*hits[i].score)*(1-similar[hits[i].id])
		}
	}
	slices.SortFunc(hits, func(a, b hit) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(b.id, a.id)) })
	return hits, nil
}

// choose takes the best hits and cuts them to snippets, without repeats from chunks that overlap.
func (r *ranking) choose(hits []hit, count int, minScore float64) (chosen []hit) {
	for _, h := range hits {
		if len(chosen) == count || h.score < minScore || h.score == 0 {
			break
		}
		h.passage = h.snippet(r.score)
		middle := (h.line + h.lastLine()) / 2
		if !slices.ContainsFunc(chosen, func(other hit) bool {
			return other.name == h.name && other.line <= middle && middle <= other.lastLine()
		}) {
			chosen = append(chosen, h)
		}
	}
	return chosen
}
