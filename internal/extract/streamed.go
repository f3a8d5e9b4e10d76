package extract

import (
	"bytes"

	"golang.org/x/net/html/atom"
)

// React sends the slow parts of a page last, each as <div hidden id="S:1">, with a script
// that moves it to a <template id="B:1"> or "P:1". placeStreamed does what that script would.
func (d *document) placeStreamed() {
	if len(d.streamed) == 0 {
		return
	}
	m := mover{document: d, from: d.nodes, moved: map[int32]bool{}}
	d.nodes = make([]node, 0, len(m.from))
	m.copy(0, 0, 0)
}

type mover struct {
	*document
	from  []node
	moved map[int32]bool
}

// copy appends a node and all within it to the new tree.
func (m *mover) copy(source, parent int32, depth int) {
	if m.moved[source] {
		return
	}
	if n := &m.from[source]; n.tag == atom.Template && depth < maxDepth {
		_, number, _ := bytes.Cut(bytes.TrimSpace(m.bytes(n.names)), []byte(":"))
		if part := m.streamed[string(number)]; part > source && !m.moved[part] {
			m.copy(part, parent, depth)
			m.moved[part] = true
			return
		}
	}
	at, n := int32(len(m.nodes)), m.from[source]
	if n.parent = parent; n.tag != 0 {
		n.size = 0
	}
	m.nodes = append(m.nodes, n)
	for child := source + 1; child < n.end; child = m.from[child].end {
		m.copy(child, at, depth+1)
	}
	if m.nodes[at].end = int32(len(m.nodes)); at > 0 {
		m.nodes[parent].size += m.nodes[at].size
	}
}
