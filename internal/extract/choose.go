package extract

import "golang.org/x/net/html/atom"

// maxScoredBlocks bounds the model's time and memory. A page with more blocks is kept whole.
const maxScoredBlocks = 15_000

// choose marks the blocks that are main content.
func (d *document) choose(model *Model) {
	if len(d.blocks) == 0 || len(d.blocks) > maxScoredBlocks {
		d.keepAll()
		return
	}
	o := &d.outline
	o.build(d)
	chances := model.chances(o)
	least := threshold(o, chances)
	for i := range d.blocks {
		d.blocks[i].keep = chances[i] >= least
	}
	if d.mend(chances); len(d.blocks) > maxPooledBlocks {
		*o = Outline{} // freed before the output takes its own room
	}
}

// threshold finds the chance from which keeping a block raises the expected F1 over
// words, which is half of that F1. So a doubtful page still gives its best blocks,
// and one where nothing has a chance gives all.
func threshold(o *Outline, chances []float32) (least float32) {
	for range 5 {
		var right, kept, wanted float32
		for i, chance := range chances {
			weight := o.Blocks[i].Weight()
			if wanted += chance * weight; chance >= least {
				right, kept = right+chance*weight, kept+weight
			}
		}
		least = right / (kept + wanted + 1)
	}
	return least
}

// smallPage is the weight up to which a page has too little on it for the model to compare, and little to lose.
const smallPage = 150

// mend puts back what a reader would miss more than its words suggest: the rest of a table,
// list or run of paragraphs, code among kept text, and the headings over it.
func (d *document) mend(chances []float32) {
	o := &d.outline
	kept := newSpreader(o)
	kept.total(o.signal(func(i int, _ *Block) float32 { return bit(d.blocks[i].keep) }))
	if o.kinds[Product] > 0.5 {
		d.keepPrice()
	}
	small := kept.weightBefore[len(o.Blocks)] <= smallPage
	for i := len(o.Blocks) - 1; i >= 0; i-- {
		b := &o.Blocks[i]
		if d.blocks[i].keep || o.Boxes[b.Box].within&furniture != 0 && i != o.headline {
			continue
		}
		peers := kept.groupSum[b.Group] / kept.groupWeight[b.Group]
		siblings := kept.within(b.scopes[parentScope])
		nearby := max(kept.mean(i-3, i), kept.mean(i+1, i+4))
		switch level := headingLevel(b.tag); {
		case small, level == 1 && i == o.headline:
			d.blocks[i].keep = true
		case o.kinds[Documentation] > 0.5 && b.linked < b.size/2 && chances[i] > 0.05 && kept.within(b.scopes[regionScope]) > 0.75:
			d.blocks[i].keep = true // in a manual, a gap costs far more than a spare line
		case b.tag == atom.Pre:
			d.blocks[i].keep = nearby > 0.5 || peers > 0.5
		case b.tag == atom.Tr:
			d.blocks[i].keep = siblings > 0.3 || kept.mean(i+1, i+2) > 0.5 || kept.mean(i-1, i) > 0.5 && siblings == 0 && chances[i] > 0.1
		case level > 0:
			d.blocks[i].keep = chances[i] > 0.1 && i+1 < len(d.blocks) && d.blocks[i+1].keep
		case b.tag == atom.Li:
			d.blocks[i].keep = siblings > 0.5 && peers > 0.5 || siblings > 0 && b.linked == 0 && o.parentOf(b).list
		case b.tag == atom.P || b.tag == atom.Dt || b.tag == atom.Dd:
			d.blocks[i].keep = chances[i] > 0.15 && siblings > 0.5 && peers > 0.5
		}
	}
}

// keepPrice keeps the first price that follows a product's name.
func (d *document) keepPrice() {
	const reach, maxWords = 20, 12
	o := &d.outline
	for i := o.headline; i < min(o.headline+reach, len(o.Blocks)); i++ {
		if b := &o.Blocks[i]; b.prices > 0 && b.digits > 0 && b.words <= maxWords {
			d.blocks[i].keep = true
			return
		}
	}
}
