package config

import (
	"cmp"
	"slices"
	"strings"
)

// style is how a file is laid out. The zero style is JSON on one line.
type style struct {
	newline, step string
	bareKeys      bool
}

// render spells a value that starts on a line with that indent.
func (s style) render(n *Node, indent string) string {
	if !n.isObject() && !n.isList() {
		return n.scalar()
	}
	brackets, children := "[]", n.children()
	if n.isObject() {
		brackets = "{}"
	}
	spread := s.newline != "" && slices.ContainsFunc(children, func(child Member) bool { return n.isObject() || len(child.children()) > 0 })
	entries := make([]string, len(children))
	for i, child := range children {
		entries[i] = s.entry(n, child, indent+s.step)
	}
	if !spread {
		return brackets[:1] + strings.Join(entries, ", ") + brackets[1:]
	}
	line := s.newline + indent
	return brackets[:1] + line + s.step + strings.Join(entries, ","+line+s.step) + line + brackets[1:]
}

// entry spells one member or item of a container.
func (s style) entry(container *Node, child Member, indent string) string {
	value := s.render(child.Node, indent)
	switch {
	case container.isList():
		return value
	case s.bareKeys && isVarName(strings.ToUpper(child.Key)):
		return child.Key + ": " + value
	}
	return (&Node{Value: child.Key}).scalar() + ": " + value
}

// rewriter changes as little of a text as it takes to make it say something else.
type rewriter struct {
	style
	*source
	splices []splice
}

type splice struct {
	start, end int
	text       string
}

// rewrite returns the text that root was parsed from, changed to hold want.
func rewrite(root, want *Node) string {
	r := rewriter{style: style{newline: "\n", step: "  "}, source: root.source}
	if strings.Contains(r.text, "\r\n") {
		r.newline = "\r\n"
	}
	if root.End == 0 { // the file holds at most comments
		return strings.TrimLeft(strings.TrimRight(r.text, "\r\n")+r.newline, "\r\n") + r.render(want, "") + r.newline
	}
	if members := root.Members(); len(members) > 0 {
		r.step, r.bareKeys = cmp.Or(r.indentAt(members[0].Start), r.step), r.text[members[0].Start] != '"'
	}
	r.value(root, want)
	slices.SortStableFunc(r.splices, func(a, b splice) int { return a.start - b.start })
	var out strings.Builder
	at := 0
	for _, each := range r.splices {
		out.WriteString(r.text[at:max(at, each.start)] + each.text)
		at = max(at, each.end)
	}
	return out.String() + r.text[at:]
}

func (r *rewriter) put(start, end int, text string) {
	r.splices = append(r.splices, splice{start, end, text})
}

func (r *rewriter) value(old, want *Node) {
	switch {
	case equal(old, want):
	case old.isObject() && want.isObject():
		var targets []*Node
		for _, member := range old.Members() {
			targets = append(targets, want.Member(member.Key))
		}
		r.container(old, targets, slices.DeleteFunc(slices.Clone(want.Members()), func(m Member) bool { return old.Member(m.Key) != nil }))
	case old.isList() && want.isList():
		targets, rest := make([]*Node, len(old.items())), want.children()
		inPlace := len(targets) == len(rest)
		for i, item := range old.items() {
			if len(rest) > 0 && (inPlace || equal(item, rest[0].Node) || sameID(item, rest[0].Node)) {
				targets[i], rest = rest[0].Node, rest[1:]
			}
		}
		r.container(old, targets, rest)
	default:
		r.put(old.Start, old.End, r.render(want, r.indentAt(old.Start)))
	}
}

// container turns each child into its target, removes those that have none, and appends more.
func (r *rewriter) container(old *Node, targets []*Node, added []Member) {
	children := old.children()
	trailingComma := len(children) > 0 && r.commaAfter(children[len(children)-1].Node) >= 0
	following := len(added)
	for i, child := range slices.Backward(children) {
		comma, needsComma := r.commaAfter(child.Node), following > 0 || trailingComma
		if targets[i] == nil {
			r.remove(child, comma)
			continue
		}
		following++
		r.value(child.Node, targets[i])
		if needsComma && comma < 0 {
			r.put(child.End, child.End, ",")
		} else if !needsComma && comma >= 0 {
			r.put(comma, comma+1, "")
		}
	}
	if len(added) > 0 {
		r.add(old, added, trailingComma, following > len(added))
	}
}

func (r *rewriter) remove(child Member, comma int) {
	start, end := child.Start, child.End
	if comma >= 0 && strings.TrimSpace(r.text[end:comma]) == "" {
		end = comma + 1
	} else if comma >= 0 {
		r.put(comma, comma+1, "")
	}
	before, after := strings.TrimRight(r.text[:start], " \t"), strings.TrimLeft(r.text[end:], " \t")
	if end = len(r.text) - len(after); strings.HasSuffix(before, r.newline) && strings.HasPrefix(after, r.newline) {
		start = len(before) - len(r.newline) // the whole line goes
	}
	r.put(start, end, "")
}

func (r *rewriter) add(old *Node, added []Member, trailingComma, afterOthers bool) {
	closer, children := old.End-1, old.children()
	outer := r.indentAt(old.Start)
	at := len(strings.TrimRight(r.text[:closer], " \t\r\n"))
	layout, indent := r.style, outer+r.step
	if len(children) > 0 && r.indentAt(children[0].Start) != outer {
		indent = r.indentAt(children[0].Start)
	}
	gap, ending := r.newline+indent, r.newline+outer
	if oneLine := !strings.ContainsAny(r.text[old.Start:closer], "\r\n"); oneLine && (len(children) > 0 || old.isList()) {
		layout.newline, gap, ending = "", " ", r.text[at:closer]
	}
	entries := make([]string, len(added))
	for i, child := range added {
		entries[i] = gap + layout.entry(old, child, indent)
	}
	addition := strings.Join(entries, ",")
	if !afterOthers {
		addition = strings.TrimPrefix(addition, " ")
	}
	if trailingComma {
		addition += ","
	}
	r.put(at, closer, addition+ending)
}

// commaAfter returns the offset of the comma that follows a value, or -1.
func (r *rewriter) commaAfter(n *Node) int {
	p := parser{source: r.source, at: n.End}
	if !p.take(',') {
		return -1
	}
	return p.at - 1
}

func (r *rewriter) indentAt(offset int) string {
	line := r.text[strings.LastIndexByte(r.text[:offset], '\n')+1 : offset]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}
