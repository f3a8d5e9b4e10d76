package dispatch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/chela/chela/internal/policy"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

type registry struct {
	mu     sync.RWMutex
	all    []tool.Tool
	byName map[string]int // lower-case names and aliases
}

// Register adds tools. A name that is taken, or that a vendor would refuse, is an error.
func (d *Dispatcher) Register(tools ...tool.Tool) error {
	r := &d.tools
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.byName == nil {
		r.byName = map[string]int{}
	}
	for _, added := range tools {
		names := append([]string{strings.ToLower(added.Name)}, added.Aliases...)
		for _, name := range names {
			if name == "" || len(name) > 64 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
				return fmt.Errorf("a tool's name must be 1 to 64 letters, digits, _ or -, not %q", name)
			}
			if _, taken := r.byName[name]; taken {
				return fmt.Errorf("there already is a tool named %s", name)
			}
		}
		for _, name := range names {
			r.byName[name] = len(r.all)
		}
		r.all = append(r.all, added)
	}
	return nil
}

// Find returns the tool with that name or alias, offered or not.
func (d *Dispatcher) Find(name string) (tool.Tool, bool) {
	found, ok := d.Registered(name)
	if ok || name == "" || d.Discover == nil {
		return found, ok
	}
	d.Discover(d, name)
	return d.Registered(name)
}

// Registered is Find without a search for more tools.
func (d *Dispatcher) Registered(name string) (tool.Tool, bool) {
	d.tools.mu.RLock()
	defer d.tools.mu.RUnlock()
	if i, ok := d.tools.byName[strings.ToLower(strings.TrimSpace(name))]; ok {
		return d.tools.all[i], true
	}
	return tool.Tool{}, false
}

// All returns every tool, offered or not, in a fixed order.
func (d *Dispatcher) All() []tool.Tool {
	if d.Discover != nil {
		d.Discover(d, "")
	}
	d.tools.mu.RLock()
	defer d.tools.mu.RUnlock()
	return slices.Clone(d.tools.all)
}

// Offered returns the tools that a caller may use, in a fixed order.
func (d *Dispatcher) Offered(caller tool.Caller) []tool.Tool {
	return slices.DeleteFunc(d.All(), func(t tool.Tool) bool { return d.Refusal(caller, t) != "" })
}

// Refusal says why a caller is not offered a tool. It is "" if the tool is offered.
func (d *Dispatcher) Refusal(caller tool.Caller, t tool.Tool) string {
	return cmp.Or(policy.Refusal(d.Config, caller, t.Spec), t.Unavailable)
}

func (d *Dispatcher) unknownTool(caller tool.Caller, name string) error {
	var names []string
	for _, offered := range d.Offered(caller) {
		names = append(names, offered.Name)
	}
	if meant := text.Nearest(name, names); meant != "" {
		return tool.Errorf(tool.UnknownTool, "There is no tool %q. Did you mean %s?", name, meant)
	}
	return tool.Errorf(tool.UnknownTool, "There is no tool %q. The tools are: %s.", name, strings.Join(names, ", "))
}
