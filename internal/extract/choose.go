package extract

// maxScoredBlocks bounds the model's time and memory. A page with more blocks is kept whole.
const maxScoredBlocks = 25_000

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
}

// threshold finds the chance from which keeping a block raises the expected F1 over
// words, which is half of that F1. So a doubtful page still gives its best blocks.
func threshold(o *Outline, chances []float32) (least float32) {
	for range 5 {
		var right, kept, wanted float32
		for i, chance := range chances {
			weight := o.Blocks[i].Weight()
			if wanted += chance * weight; chance >= least {
				right, kept = right+chance*weight, kept+weight
			}
		}
		least = right / (kept + wanted)
	}
	return least
}
