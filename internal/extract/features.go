package extract

import (
	"slices"

	"golang.org/x/net/html/atom"
)

// width is the room in a block's row of features. The fitted model knows features by
// their place, so after any change to this file or to outline.go it must be fitted again.
const width = 224

// Row returns a block's features, as far as they have been worked out.
func (o *Outline) Row(block int) []float32 { return o.table[block*width:][:o.filled] }

// extend adds columns: add appends the same number of features to each block's row.
func (o *Outline) extend(add func(row []float32, i int, b *Block) []float32) {
	filled := o.filled
	for i := range o.Blocks {
		filled = len(add(o.table[i*width:][:o.filled:width], i, &o.Blocks[i]))
	}
	o.filled = filled
}

func (o *Outline) signal(of func(i int, b *Block) float32) []float32 {
	values := make([]float32, len(o.Blocks))
	for i := range o.Blocks {
		values[i] = of(i, &o.Blocks[i])
	}
	return values
}

// Weight is what a block counts for: its words, and one for itself.
func (b *Block) Weight() float32 { return float32(b.words + 1) }

// tagRank puts tags in an order in which neighbours behave alike.
func tagRank(tag atom.Atom) float32 {
	return float32(slices.Index([]atom.Atom{
		atom.Figcaption, atom.Div, atom.Td, atom.Li, atom.Dt, atom.Dd, atom.Tr, atom.Blockquote, atom.Pre, atom.P,
		atom.H6, atom.H5, atom.H4, atom.H3, atom.H2, atom.H1,
	}, tag))
}

// Describe works out the features for the first pass.
func (o *Outline) Describe(lexicon *Lexicon) {
	o.table, o.filled = slices.Grow(o.table[:0], len(o.Blocks)*width)[:len(o.Blocks)*width], 0
	s := newSpreader(o)
	o.describeText()
	o.describePlace(s)
	o.kinds = lexicon.Kinds(o.PageNames())
	o.extend(func(row []float32, _ int, _ *Block) []float32 { return append(row, o.kinds[:]...) })
	s.spread(o.describeMarkup(lexicon))
	s.spread(o.signal(func(_ int, b *Block) float32 { return lexicon.Wording(b) }))
	s.spread(o.signal(func(_ int, b *Block) float32 { return b.linked / b.size }))
	prose := o.signal(func(_ int, b *Block) float32 {
		return min(1, float32(b.words)/30) * (1 - b.linked/b.size) * bit(b.stops > 0 || b.code > 0) * bit(b.copiesBefore == 0)
	})
	s.spread(prose)
	s.shares(prose)
}

// Review adds the features for the second pass, from the chances that the first gave.
func (o *Outline) Review(chances []float32) {
	s := newSpreader(o)
	s.spread(chances)
	s.shares(chances)
}

func (o *Outline) describeText() {
	ranks := o.signal(func(_ int, b *Block) float32 { return tagRank(b.tag) })
	o.extend(func(row []float32, i int, b *Block) []float32 {
		before, after, weight := max(i-1, 0), min(i+1, len(o.Blocks)-1), b.Weight()
		ending := bit(isStop(b.last)) + bit(b.last == '?') + 3*bit(b.last == ':') - bit(b.last == '…' || b.last == ']')
		return append(row,
			weight, b.size/weight, b.links, b.jumping/b.size, b.bold/b.size, b.code/b.size, bit(b.hidden),
			float32(b.capitals)/weight, float32(b.digits)/b.size, float32(b.stops)/weight, float32(b.commas)/weight, float32(b.prices), ending,
			b.inTitle, b.inSummary, b.copiesBefore, b.copies, ranks[i], ranks[before], ranks[after],
			o.Blocks[before].Weight(), o.Blocks[after].Weight())
	})
}

func (o *Outline) describePlace(s *spreader) {
	page := s.weightBefore[len(o.Blocks)]
	members := make([]float32, len(o.Blocks))
	for i := range o.Blocks {
		members[o.Blocks[i].Group]++
	}
	o.extend(func(row []float32, i int, b *Block) []float32 {
		box, parent := &o.Boxes[b.Box], o.parentOf(b)
		grandparent := &o.Boxes[parent.wider]
		for landmark := range landmarks {
			row = append(row, float32(box.within>>landmark&1))
		}
		for _, scope := range b.scopes {
			weight := s.weightBefore[scope.end] - s.weightBefore[scope.start]
			row = append(row, weight/page, weight/float32(scope.len()))
		}
		region := b.scopes[regionScope]
		return append(row,
			page, s.weightBefore[i]/page, page-s.weightBefore[i+1], float32(i-o.headline), s.weightBefore[i]-s.weightBefore[o.headline],
			float32(box.depth), float32(box.depth-parent.depth), float32(box.depth-o.Boxes[o.Blocks[o.headline].Box].depth),
			float32(parent.blocks.len()), float32(grandparent.blocks.len()), float32(int32(i)-parent.blocks.start), float32(parent.blocks.end-int32(i)),
			float32(int32(i)-region.start)/float32(region.len()), float32(int32(i)-b.scopes[sectionScope].start),
			float32(parent.images)/float32(parent.blocks.len()), float32(grandparent.images)/float32(grandparent.blocks.len()), float32(grandparent.fields),
			members[b.Group], s.groupWeight[b.Group]/page, s.groupWeight[b.Group]/members[b.Group])
	})
}

// describeMarkup adds what the names of the boxes around each block suggest, and returns their sum.
func (o *Outline) describeMarkup(lexicon *Lexicon) []float32 {
	type verdict struct{ own, sum, worst, best, near float32 }
	verdicts := make([]verdict, len(o.Boxes))
	for i := 1; i < len(o.Boxes); i++ {
		own, outer := lexicon.Markup(&o.Boxes[i]), verdicts[o.Boxes[i].Parent]
		verdicts[i] = verdict{own, outer.sum + own, min(outer.worst, own), max(outer.best, own), own + 0.6*outer.near}
	}
	o.extend(func(row []float32, _ int, b *Block) []float32 {
		v := verdicts[b.Box]
		return append(row, v.own, v.worst, v.best, v.near, lexicon.Wording(&o.Blocks[b.scopes[sectionScope].start]))
	})
	return o.signal(func(_ int, b *Block) float32 { return verdicts[b.Box].sum })
}

// spreader tells each block how a signal stands in the blocks around it. Means are weighted by words.
type spreader struct {
	*Outline
	weightBefore, groupWeight []float32
	// sumBefore and groupSum are those of the signal last totalled.
	sumBefore, groupSum []float32
}

func newSpreader(o *Outline) *spreader {
	count := len(o.Blocks) + 1
	room := make([]float32, 4*count)
	s := &spreader{o, room[:count], room[count : 2*count], room[2*count : 3*count], room[3*count:]}
	for i := range o.Blocks {
		b := &o.Blocks[i]
		s.weightBefore[i+1] = s.weightBefore[i] + b.Weight()
		s.groupWeight[b.Group] += b.Weight()
	}
	return s
}

func (s *spreader) mean(start, end int) float32 {
	start, end = max(start, 0), min(end, len(s.Blocks))
	return (s.sumBefore[end] - s.sumBefore[start]) / (s.weightBefore[end] - s.weightBefore[start] + 0.01)
}

func (s *spreader) within(scope span) float32 { return s.mean(int(scope.start), int(scope.end)) }

func (s *spreader) total(signal []float32) {
	clear(s.groupSum)
	for i, value := range signal {
		b := &s.Blocks[i]
		s.sumBefore[i+1] = s.sumBefore[i] + value*b.Weight()
		s.groupSum[b.Group] += value * b.Weight()
	}
}

func (s *spreader) spread(signal []float32) {
	s.total(signal)
	page := s.mean(0, len(signal))
	s.extend(func(row []float32, i int, b *Block) []float32 {
		for _, scope := range b.scopes {
			row = append(row, s.within(scope))
		}
		return append(row, signal[i], signal[i]-page, page, s.groupSum[b.Group]/s.groupWeight[b.Group],
			signal[max(i-1, 0)], signal[min(i+1, len(signal)-1)], s.mean(i-4, i), s.mean(i+1, i+5), s.mean(i-15, i), s.mean(i+1, i+16))
	})
}

// shares adds where the bulk of a signal lies. It follows the spread of that signal, which is never negative.
func (s *spreader) shares(signal []float32) {
	total, strongest := s.sumBefore[len(signal)]+0.01, slices.Max(signal)
	biggestGroup := slices.Max(s.groupSum) + 0.01
	s.extend(func(row []float32, i int, b *Block) []float32 {
		for _, scope := range b.scopes[:sectionScope] {
			row = append(row, (s.sumBefore[scope.end]-s.sumBefore[scope.start])/total)
		}
		return append(row, total, signal[i]-strongest, s.sumBefore[i]/total, (total-s.sumBefore[i+1])/total, s.groupSum[b.Group]/biggestGroup)
	})
}
