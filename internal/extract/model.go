package extract

import (
	_ "embed"
	"encoding/gob"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/chela/chela/internal/extract/boost"
)

// fitted is written by the command in train. It was fitted on the development split of WCXB,
// the Web Content eXtraction Benchmark by Murrough Foley (CC BY 4.0).
//
//go:embed model.gob
var fitted string

var builtIn = sync.OnceValue(func() *Model {
	m := new(Model)
	if err := gob.NewDecoder(strings.NewReader(fitted)).Decode(m); err != nil {
		panic("extract: the embedded model is damaged: " + err.Error())
	}
	return m
})

// Model scores blocks in two passes. The first judges each block by its text, names and
// surroundings; the second also sees what the first made of the rest of the page.
type Model struct {
	Lexicon       Lexicon
	First, Second boost.Forest
}

// The kinds of page that a lexicon tells apart.
const (
	Article = iota
	Collection
	Documentation
	Forum
	Listing
	Product
	Service
	KindCount
)

// Lexicon holds linear models over hashed words.
type Lexicon struct {
	// Names and Words say how much a word in a class name, or in text, speaks for main content.
	Names, Words map[uint32]float32
	// PageNames says how much a word in any name on a page speaks for each kind of page.
	PageNames map[uint32][KindCount]float32
}

// Damp is what each of so many words counts for, so that long lists of names do not shout.
func Damp(count int) float32 { return float32(1 / math.Sqrt(float64(count+1))) }

func sum(weights map[uint32]float32, words []uint32) (total float32) {
	for _, word := range words {
		total += weights[word]
	}
	return total * Damp(len(words))
}

// Markup scores the names of one box.
func (l *Lexicon) Markup(box *Box) float32 { return sum(l.Names, box.Names) }

// Wording scores the words of one block.
func (l *Lexicon) Wording(b *Block) float32 { return sum(l.Words, b.Words) }

// PageNames lists, once each, the names that tell what kind of page this is.
func (o *Outline) PageNames() []uint32 {
	var names []uint32
	var seen [1 << 9]uint64 // a rare collision costs one name
	add := func(name uint32) {
		if word, mask := &seen[name>>23], uint64(1)<<(name>>17&63); *word&mask == 0 {
			names, *word = append(names, name), *word|mask
		}
	}
	for _, name := range o.Boxes[0].Names { // these say far more than the same word elsewhere
		names = append(names, ^name)
	}
	slices.Sort(names)
	names = slices.Compact(names)
	for i := range o.Boxes[1:] {
		if box := &o.Boxes[i+1]; box.within&furniture == 0 {
			for _, name := range box.Names {
				add(name)
			}
		}
	}
	return names
}

// Kinds gives the chance that a page with these names is of each kind.
func (l *Lexicon) Kinds(names []uint32) (chances [KindCount]float32) {
	for _, name := range names {
		for kind, weight := range l.PageNames[name] {
			chances[kind] += weight
		}
	}
	var total float32
	for kind, score := range chances {
		chances[kind] = float32(math.Exp(float64(min(score*Damp(len(names)), 30))))
		total += chances[kind]
	}
	for kind := range chances {
		chances[kind] /= total
	}
	return chances
}

const (
	// After earlyTrees of the first pass, a block that scores below hopeless is spared the rest.
	earlyTrees = 16
	hopeless   = -3.3
	// MinChance is what a block needs from the first pass to be looked at by the second.
	MinChance = 0.02
)

// FirstPass gives each block's chance of being main content, from the features that Describe set.
func (o *Outline) FirstPass(forest boost.Forest) []float32 {
	chances := make([]float32, len(o.Blocks))
	for i := range chances {
		if b := &o.Blocks[i]; o.Boxes[b.Box].within&inNav != 0 && b.linked == b.size {
			continue
		}
		if score := forest[:earlyTrees].Score(o.Row(i)); score > hopeless {
			chances[i] = boost.Sigmoid(score + forest[earlyTrees:].Score(o.Row(i)))
		}
	}
	return chances
}

// chances gives each block's chance of being main content.
func (m *Model) chances(o *Outline) []float32 {
	o.Describe(&m.Lexicon)
	chances := o.FirstPass(m.First)
	o.Review(chances)
	for i, chance := range chances {
		if chance >= MinChance {
			chances[i] = boost.Sigmoid(m.Second.Score(o.Row(i)))
		}
	}
	return chances
}
