package config

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/chela/chela/internal/text"
)

const (
	includeKey      = "$include"
	maxIncludeDepth = 10
	maxIncludes     = 1000
	maxFileSize     = 4 << 20
)

// includer replaces each $include by the files that it names.
type includer struct {
	dir string // includes must stay inside it
	// files lists every file that was read.
	files []string
}

// expand rewrites the tree in place. chain is the files that led here, the present one last.
func (in *includer) expand(node *Node, chain []string) error {
	if items, ok := node.Value.([]*Node); ok {
		for _, item := range items {
			if err := in.expand(item, chain); err != nil {
				return err
			}
		}
	}
	members, _ := node.Value.([]Member)
	var included *Node
	own, seen := []Member{}, map[string]bool{}
	for _, member := range members {
		if seen[member.Key] {
			return fmt.Errorf("%s: the key %s appears twice; merge the two", member.Where(), member.Key)
		}
		seen[member.Key] = true
		var err error
		if member.Key == includeKey {
			included, err = in.loadAll(member.Node, chain)
		} else {
			own, err = append(own, member), in.expand(member.Node, chain)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case included != nil && len(own) == 0:
		*node = *included
	case seen[includeKey]:
		*node = *merge(included, &Node{Value: own, Start: node.Start, End: node.End, source: node.source})
	}
	return nil
}

func (in *includer) loadAll(paths *Node, chain []string) (merged *Node, err error) {
	list, ok := paths.Value.([]*Node)
	if !ok {
		list = []*Node{paths}
	}
	for _, entry := range list {
		loaded, err := in.load(entry, chain)
		if err != nil {
			return nil, fmt.Errorf("%s: %s: %w", entry.Where(), includeKey, err)
		}
		merged = merge(merged, loaded)
	}
	return merged, nil
}

func (in *includer) load(entry *Node, chain []string) (*Node, error) {
	path, ok := entry.Value.(string)
	if !ok {
		return nil, fmt.Errorf("expected a path or a list of paths, found %s", kindOf(entry))
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(chain[len(chain)-1]), path)
	}
	relative, err := filepath.Rel(in.dir, path)
	switch {
	case err != nil || !filepath.IsLocal(relative):
		return nil, fmt.Errorf("%s is outside the config directory", path)
	case slices.Contains(chain, path):
		return nil, fmt.Errorf("%s includes itself", path)
	case len(chain) > maxIncludeDepth:
		return nil, fmt.Errorf("includes are nested deeper than %d", maxIncludeDepth)
	case len(in.files) >= maxIncludes:
		return nil, fmt.Errorf("there are over %d includes", maxIncludes)
	}
	content, err := readText(os.OpenInRoot(in.dir, relative))
	if err != nil {
		return nil, err
	}
	in.files = append(in.files, path)
	node, err := Parse(path, content)
	if err != nil {
		return nil, err
	}
	return node, in.expand(node, append(slices.Clip(chain), path))
}

// merge lays over onto base. Objects merge by key and lists join, so a later
// file cannot silently drop an earlier one's deny entries.
func merge(base, over *Node) *Node {
	if base == nil {
		return over
	}
	merged := *over
	switch later := over.Value.(type) {
	case []*Node:
		earlier, _ := base.Value.([]*Node)
		merged.Value = slices.Concat(earlier, later)
	case []Member:
		earlier, _ := base.Value.([]Member)
		members := slices.Clone(earlier)
		for _, member := range later {
			if i := slices.IndexFunc(members, func(m Member) bool { return m.Key == member.Key }); i >= 0 {
				members[i].Node = merge(members[i].Node, member.Node)
			} else {
				members = append(members, member)
			}
		}
		merged.Value = members
	}
	return &merged
}

// readText reads and closes a freshly opened file.
func readText(file *os.File, err error) (string, error) {
	data, err := readLimited(file, err)
	return text.Decode(data), err
}

func readLimited(file *os.File, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is over the limit of %s", file.Name(), text.Size(maxFileSize))
	}
	return data, err
}
