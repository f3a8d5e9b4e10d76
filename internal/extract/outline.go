package extract

import (
	"slices"

	"golang.org/x/net/html/atom"
)

// Outline is a page as the model sees it: blocks of words, in nested boxes that have names.
// It and its parts are exported for the training command.
type Outline struct {
	// Boxes stand in document order. Box 0 is the page, and its names are those of the page as a whole.
	Boxes  []Box
	Blocks []Block

	names, words []uint32
	// headline is the block that most likely holds the page's own title.
	headline int
	kinds    [KindCount]float32
	// table holds a row of features for each block, and filled counts the columns that are set.
	table  []float32
	filled int
}

// Box is an element that holds whole blocks.
type Box struct {
	Parent int32
	Names  []uint32

	blocks span
	// wider is the nearest box around it that holds more blocks.
	wider int32
	// path is a hash of the tags and first names from the root down, which the items of a list share.
	path uint32
	// within has a bit for each of landmarks that it stands in.
	within        uint32
	depth, images int32
	fields        int32
	list          bool
}

// openingWords is how much of a block's wording the model reads.
const openingWords = 32

// Block is a block's text, counted.
type Block struct {
	// Box is the innermost one that holds all of it.
	Box int32
	// Words are the hashes of its opening words.
	Words []uint32

	tally
	tag atom.Atom
	// size is in bytes, and so are linked, jumping (linked within the page), bold and code.
	size, linked, jumping, bold, code float32
	links                             float32
	hidden                            bool
	// inTitle and inSummary are the shares of its words that the page's title and description have.
	inTitle, inSummary float32
	// copiesBefore and copies count the blocks elsewhere with the same words.
	copiesBefore, copies float32
	// Group numbers its box's path.
	Group int32
	// scopes are stretches of blocks around it.
	scopes [scopeCount]span
}

var landmarks = [...]atom.Atom{
	atom.Nav, atom.Footer, atom.Header, atom.Aside, atom.Main, atom.Article, atom.Form, atom.Li,
	atom.Button, atom.Figure, atom.Blockquote, atom.Noscript, atom.Table, atom.Details, atom.A, atom.Label,
}

// The bits of the first landmark, and of the first four.
const inNav, furniture = 1, 1<<4 - 1

// Study returns a page's outline, and the text of each block in it.
func Study(source string) (*Outline, []string) {
	d := parse(source)
	defer d.release()
	d.segment()
	texts := make([]string, len(d.blocks))
	for i := range d.nodes {
		if n := &d.nodes[i]; n.block >= 0 {
			texts[n.block] += string(d.bytes(n.text)) + " "
		}
	}
	o := new(Outline)
	o.build(d)
	return o, texts
}

// build fills the outline, reusing its memory.
func (o *Outline) build(d *document) {
	*o = Outline{Boxes: o.Boxes[:0], Blocks: slices.Grow(o.Blocks[:0], len(d.blocks)), names: o.names[:0], words: o.words[:0], table: o.table}
	boxOf := make([]int32, len(d.nodes))
	o.names = appendNames(o.names, d.pageNames)
	o.Boxes = append(o.Boxes, Box{Names: o.names})
	for i := range d.blocks {
		holder := d.nodes[d.blocks[i].first].parent
		for d.nodes[holder].end <= d.blocks[i].last {
			holder = d.nodes[holder].parent
		}
		o.addBlock(d, i, o.boxFor(d, boxOf, holder))
	}
	for i := range d.nodes {
		if tag := d.nodes[i].tag; tag == atom.Img || tag == atom.Input {
			around := d.nodes[i].parent
			for around > 0 && boxOf[around] == 0 {
				around = d.nodes[around].parent
			}
			if box := &o.Boxes[boxOf[around]]; tag == atom.Img {
				box.images++
			} else {
				box.fields++
			}
		}
	}
	for i := len(o.Boxes) - 1; i > 0; i-- {
		box, parent := &o.Boxes[i], &o.Boxes[o.Boxes[i].Parent]
		parent.blocks.end = max(parent.blocks.end, box.blocks.end)
		parent.images, parent.fields = parent.images+box.images, parent.fields+box.fields
	}
	o.compare(d)
	o.findScopes()
}

// boxFor returns an element's box, which it makes, with those around it, for the first block within.
func (o *Outline) boxFor(d *document, boxOf []int32, element int32) int32 {
	if element == 0 || boxOf[element] != 0 {
		return boxOf[element]
	}
	n := &d.nodes[element]
	box := Box{Parent: o.boxFor(d, boxOf, n.parent), blocks: span{start: int32(len(o.Blocks))}, list: n.tag == atom.Ul || n.tag == atom.Ol}
	start, parent := len(o.names), &o.Boxes[box.Parent]
	o.names = appendNames(append(o.names, mix(hashStart, uint32(n.tag))), d.bytes(n.names))
	box.Names, box.depth, box.within, box.path = o.names[start:], parent.depth+1, parent.within, parent.path
	for _, name := range box.Names[:min(len(box.Names), 2)] {
		box.path = mix(box.path, name)
	}
	if landmark := slices.Index(landmarks[:], n.tag); landmark >= 0 {
		box.within |= 1 << landmark
	}
	boxOf[element], o.Boxes = int32(len(o.Boxes)), append(o.Boxes, box)
	return boxOf[element]
}

func (o *Outline) addBlock(d *document, index int, box int32) {
	from := &d.blocks[index]
	b := Block{Box: box, tag: d.nodes[from.owner].tag, size: float32(from.size), hidden: d.nodes[from.first].flags&inHidden != 0}
	start, inside := len(o.words), false
	for i := from.first; i <= from.last; i++ {
		n := &d.nodes[i]
		if n.block < 0 {
			continue
		}
		o.words = b.count(o.words, d.bytes(n.text))
		size := float32(n.size)
		b.links += bit(n.flags&inLink != 0 && !inside)
		inside = n.flags&inLink != 0
		b.linked += size * bit(inside)
		b.jumping += size * bit(n.flags&inJump != 0)
		b.bold += size * bit(n.flags&inBold != 0)
		b.code += size * bit(n.flags&(inCode|inPre) != 0)
	}
	o.words = o.words[:min(len(o.words), start+openingWords)]
	b.Words = o.words[start:]
	o.Blocks = append(o.Blocks, b)
	o.Boxes[box].blocks.end = int32(len(o.Blocks))
}

func bit(set bool) float32 {
	if set {
		return 1
	}
	return 0
}

// compare finds the blocks that repeat the title, the description or each other.
func (o *Outline) compare(d *document) {
	title, summary := new(tally).count(nil, []byte(d.title)), new(tally).count(nil, []byte(d.description))
	type repeat struct{ count, lastParent int32 }
	repeats, hashes := make(map[uint32]repeat, len(o.Blocks)), make([]uint32, len(o.Blocks))
	groups := map[uint32]int32{}
	var best float32
	for i := range o.Blocks {
		b, box := &o.Blocks[i], &o.Boxes[o.Blocks[i].Box]
		b.inTitle, b.inSummary = shareIn(title, b.Words), shareIn(summary, b.Words)
		likeness := b.inTitle * min(1, float32(b.words)/float32(len(title)+1))
		if score := likeness + bit(b.tag == atom.H1)*0.8 + bit(headingLevel(b.tag) > 0)*0.2 - b.linked/b.size*0.3; score > best {
			best, o.headline = score, i
		}
		hashes[i] = uint32(b.words) + uint32(b.size)*uint32(bit(b.digits > 0))
		for _, word := range b.Words {
			hashes[i] = mix(hashes[i], word)
		}
		seen := repeats[hashes[i]]
		if seen.count == 0 || seen.lastParent != box.Parent { // a refrain among siblings is no copy
			repeats[hashes[i]] = repeat{seen.count + 1, box.Parent}
		}
		b.copiesBefore = float32(repeats[hashes[i]].count - 1)
		if _, known := groups[box.path]; !known {
			groups[box.path] = int32(len(groups))
		}
		b.Group = groups[box.path]
	}
	for i := range o.Blocks {
		o.Blocks[i].copies = float32(repeats[hashes[i]].count - 1)
	}
}

// shareIn gives the share of a block's first words that a short text has.
func shareIn(text, words []uint32) (share float32) {
	text, words = text[:min(len(text), 40)], words[:min(len(words), 16)]
	for _, word := range words {
		share += bit(slices.Contains(text, word)) / float32(len(words))
	}
	return share
}

// The scopes of a block.
const (
	// The three innermost boxes that hold ever more blocks.
	parentScope = iota
	grandparentScope
	greatScope
	// regionScope is the innermost box with a tenth of the page's words.
	regionScope
	// headlineScope is the innermost box that also holds the headline, and branchScope the last before it.
	headlineScope
	branchScope
	// sectionScope runs from one heading to the next.
	sectionScope
	scopeCount
)

func (o *Outline) findScopes() {
	wordsBefore := make([]int32, len(o.Blocks)+1)
	for i := range o.Blocks {
		wordsBefore[i+1] = wordsBefore[i] + o.Blocks[i].words
	}
	type outer struct{ region, headline, branch span }
	outers := make([]outer, len(o.Boxes))
	for i := range o.Boxes {
		box, parent := &o.Boxes[i], &o.Boxes[o.Boxes[i].Parent]
		if box.wider = box.Parent; parent.blocks == box.blocks {
			box.wider = parent.wider
		}
		around := outers[box.Parent]
		if 10*(wordsBefore[box.blocks.end]-wordsBefore[box.blocks.start]) >= wordsBefore[len(o.Blocks)] {
			around.region = box.blocks
		}
		if int(box.blocks.start) <= o.headline && o.headline < int(box.blocks.end) {
			around.headline, around.branch = box.blocks, box.blocks
		} else if around.branch == around.headline {
			around.branch = box.blocks
		}
		outers[i] = around
	}
	var section span
	for i := range o.Blocks {
		if int(section.end) == i {
			section = span{int32(i), int32(i + 1)}
			for int(section.end) < len(o.Blocks) && headingLevel(o.Blocks[section.end].tag) == 0 {
				section.end++
			}
		}
		b := &o.Blocks[i]
		parent, around := o.parentOf(b), outers[b.Box]
		grandparent := &o.Boxes[parent.wider]
		b.scopes = [scopeCount]span{
			parentScope: parent.blocks, grandparentScope: grandparent.blocks, greatScope: o.Boxes[grandparent.wider].blocks,
			regionScope: around.region, headlineScope: around.headline, branchScope: around.branch, sectionScope: section,
		}
	}
}

// parentOf gives the innermost box that holds more than this block.
func (o *Outline) parentOf(b *Block) *Box {
	box := &o.Boxes[b.Box]
	if box.blocks.len() > 1 {
		return box
	}
	return &o.Boxes[box.wider]
}
