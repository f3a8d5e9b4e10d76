package media

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/tool"
)

// referenceSide keeps a reference image within what every service takes.
const referenceSide = 3072

// object is a JSON object that is being built.
type object = map[string]any

// order is what a generator is asked to make.
type order struct {
	prompt string
	images []file
	// hints are the call's optional wishes. A provider takes those that it can honour; the rest are reported.
	hints map[string]any
}

func newOrder(prompt string, images []file, hints map[string]any) order {
	hints = maps.Clone(hints)
	maps.DeleteFunc(hints, func(_ string, value any) bool { return value == nil || value == "" || value == 0 || value == false })
	return order{prompt, images, hints}
}

// take removes a hint and returns it, if it was given and is among the allowed values. With none, any is allowed.
func (o order) take(name string, allowed ...string) (value any, ok bool) {
	if value, ok = o.hints[name]; !ok || allowed != nil && !slices.Contains(allowed, fmt.Sprint(value)) {
		return nil, false
	}
	delete(o.hints, name)
	return value, true
}

// pass moves a hint into a request under the service's name for it.
func (o order) pass(name string, into object, key string, allowed ...string) {
	if value, ok := o.take(name, allowed...); ok {
		into[key] = value
	}
}

// seconds takes the duration, moved into a service's range. A moved one stays among the hints, to be reported.
func (o order) seconds(least, most int) (int, bool) {
	wanted, ok := o.hints["durationSeconds"].(int)
	if wanted >= least && wanted <= most {
		delete(o.hints, "durationSeconds")
	}
	return min(max(wanted, least), most), ok
}

// firstImage serves providers that take one reference.
func (o order) firstImage() (file, bool) {
	if len(o.images) == 0 {
		return file{}, false
	}
	if len(o.images) > 1 {
		o.hints["images"] = "after the first"
	}
	return o.images[0], true
}

func (o order) ignored() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(o.hints)) {
		names = append(names, fmt.Sprintf("%s %v", name, o.hints[name]))
	}
	return names
}

func notHonoured(ignored []string) string {
	if len(ignored) == 0 {
		return ""
	}
	return "\nThis provider could not honour: " + strings.Join(ignored, ", ") + "."
}

// generatorSpec describes a generator, which is offered only if some provider can serve it.
func generatorSpec(cfg *config.Config, kind, doc string, usual []string) tool.Spec {
	spec := tool.Spec{Name: kind + "_generate", Group: group, OpenWorld: true, Doc: doc}
	if _, err := candidates(cfg, "", cfg.MediaModelsFor("", kind), usual); err != nil {
		spec.Unavailable = err.Error()
	}
	return spec
}

func listModels(found []candidate) tool.Result {
	var names []string
	for _, each := range found {
		names = append(names, each.String())
	}
	return tool.Text("Tried in this order: " + strings.Join(names, ", ")).WithDetails(object{"models": names})
}

// ratioOf returns the shape that aspectRatio asks for, as width over height, or 0.
func ratioOf(hint any) float64 {
	var width, height float64
	if _, err := fmt.Sscanf(fmt.Sprint(hint), "%f:%f", &width, &height); err != nil {
		return 0
	}
	return width / cmp.Or(height, 1)
}
