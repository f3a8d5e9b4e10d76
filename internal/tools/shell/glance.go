package shell

import (
	"slices"
	"strings"

	"github.com/chela/chela/internal/tools/shell/output"
	"github.com/chela/chela/internal/tools/shell/terminal"
)

// Glance is a job as the console shows it.
type Glance struct {
	Info
	Agent string `json:"agent"`
	// Screen is what its terminal shows, or the end of its output.
	Screen string `json:"screen"`
}

// Glances describes every agent's jobs, newest first. No output counts as seen because of it.
func (js *Jobs) Glances() (all []Glance) {
	for _, j := range slices.Backward(js.where(func(_ *job, s state) bool { return s.listed || s.exit == nil })) {
		glance := Glance{Info: j.info(j.snapshot()), Agent: j.agent}
		j.look(func(screen terminal.Screen) { glance.Screen = screen.Text })
		if strings.TrimSpace(glance.Screen) == "" {
			glance.Screen = output.Clean(j.log.Last(4000))
		}
		all = append(all, glance)
	}
	return all
}
