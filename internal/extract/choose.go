package extract

import "golang.org/x/net/html/atom"

// choose marks the blocks that are main content.
func (d *document) choose() {
	for i := range d.blocks {
		b := &d.blocks[i]
		b.keep = true
		for at := b.owner; at > 0; at = d.nodes[at].parent {
			if tag := d.nodes[at].tag; tag == atom.Nav || tag == atom.Footer || tag == atom.Aside {
				b.keep = false
			}
		}
	}
}
