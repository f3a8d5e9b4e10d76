package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/chela/chela/internal/extract"
	"github.com/chela/chela/internal/extract/boost"
)

// vocabulary numbers the words that enough sites use, so that nothing is learnt about a single site.
type vocabulary map[uint32]int

func common(pages []*page, leastSites int, lists func(*page) [][]uint32) vocabulary {
	type usage struct {
		sites    int
		lastSite uint32
	}
	usages, known := map[uint32]usage{}, vocabulary{}
	for _, p := range slices.SortedStableFunc(slices.Values(pages), func(a, b *page) int { return int(a.site) - int(b.site) }) {
		for _, list := range lists(p) {
			for _, word := range list {
				if u := usages[word]; u.sites == 0 || u.lastSite != p.site {
					if usages[word] = (usage{u.sites + 1, p.site}); u.sites+1 == leastSites {
						known[word] = len(known)
					}
				}
			}
		}
	}
	return known
}

// bag is a list of words as numbers in a vocabulary, each of which counts for scale.
type bag struct {
	words []int32
	scale float32
}

// linear is what is needed to fit one linear model on any part of the pages.
type linear struct {
	vocabulary
	bags map[*page][]bag
}

func newLinear(pages []*page, leastSites int, lists func(*page) [][]uint32) linear {
	l := linear{common(pages, leastSites, lists), map[*page][]bag{}}
	for _, p := range pages {
		var bags []bag
		for _, list := range lists(p) {
			b := bag{scale: extract.Damp(len(list))}
			for _, word := range list {
				if number, ok := l.vocabulary[word]; ok {
					b.words = append(b.words, int32(number))
				}
			}
			bags = append(bags, b)
		}
		l.bags[p] = bags
	}
	return l
}

// fit runs AdaGrad, a page at a time. slopes turns the scores of a page's bags into the loss's derivatives, in place.
func (l linear) fit(pages []*page, rate, caution float32, slopes func(p *page, scores []float32)) map[uint32]float32 {
	const epochs = 4
	size := len(l.vocabulary)
	weights, squares, gradient := make([]float32, size), make([]float32, size), make([]float32, size)
	random := rand.New(rand.NewPCG(3, 4))
	for range epochs {
		for _, at := range random.Perm(len(pages)) {
			bags := l.bags[pages[at]]
			scores := make([]float32, len(bags))
			for i, b := range bags {
				for _, word := range b.words {
					scores[i] += weights[word] * b.scale
				}
			}
			slopes(pages[at], scores)
			for i, b := range bags {
				for _, word := range b.words {
					gradient[word] += scores[i] * b.scale
				}
			}
			for word, g := range gradient {
				if g != 0 {
					squares[word] += g * g
					weights[word] -= rate * g / float32(math.Sqrt(float64(squares[word]+caution)))
					gradient[word] = 0
				}
			}
		}
	}
	fitted := map[uint32]float32{}
	for word, number := range l.vocabulary {
		if weight := float32(math.Round(float64(weights[number])*64) / 64); weight != 0 { // round numbers encode small
			fitted[word] = weight
		}
	}
	return fitted
}

// lexicographer fits lexicons.
type lexicographer struct{ names, words, pageNames linear }

func newLexicographer(pages []*page) lexicographer {
	return lexicographer{
		newLinear(pages, 5, func(p *page) (lists [][]uint32) {
			for _, box := range p.outline.Boxes[1:] {
				lists = append(lists, box.Names)
			}
			return lists
		}),
		newLinear(pages, 15, func(p *page) (lists [][]uint32) {
			for i := range p.outline.Blocks {
				lists = append(lists, p.outline.Blocks[i].Words)
			}
			return lists
		}),
		newLinear(pages, 5, func(p *page) [][]uint32 { return [][]uint32{p.outline.PageNames()} }),
	}
}

func (l lexicographer) fit(pages []*page) extract.Lexicon {
	lexicon := extract.Lexicon{
		Names: l.names.fit(pages, 0.25, 0.01, markupSlopes),
		Words: l.words.fit(pages, 0.4, 0.001, func(p *page, scores []float32) {
			for i, score := range scores {
				scores[i] = p.weights[i] * (boost.Sigmoid(score) - p.labels[i])
			}
		}),
		PageNames: map[uint32][extract.KindCount]float32{},
	}
	for kind, name := range kinds {
		for word, weight := range l.pageNames.fit(pages, 0.5, 0.01, func(p *page, scores []float32) {
			if scores[0] = boost.Sigmoid(scores[0]); p.Type == name {
				scores[0]--
			}
		}) {
			weights := lexicon.PageNames[word]
			weights[kind] = weight
			lexicon.PageNames[word] = weights
		}
	}
	return lexicon
}

// markupSlopes is for the model in which a block's log odds are the sum of the scores of the boxes around it.
func markupSlopes(p *page, scores []float32) {
	boxes := p.outline.Boxes
	sums, slopes := make([]float32, len(boxes)), make([]float32, len(boxes))
	for i := 1; i < len(boxes); i++ {
		sums[i] = sums[boxes[i].Parent] + scores[i-1]
	}
	for i := range p.outline.Blocks {
		box := p.outline.Blocks[i].Box
		slopes[box] += p.weights[i] * (boost.Sigmoid(sums[box]) - p.labels[i])
	}
	for i := len(boxes) - 1; i > 0; i-- {
		slopes[boxes[i].Parent] += slopes[i]
	}
	copy(scores, slopes[1:])
}
