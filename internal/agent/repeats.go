package agent

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/provider"
	"github.com/chela/chela/tool"
)

// repeats notices a model that goes in circles. A call is stale if a recent one was the same and had
// the same result, so one rule covers a single call, a cycle of several, and polls with no new output.
type repeats struct {
	config.LoopDetection
	seed   maphash.Seed
	recent []uint64
	stale  int // calls in a row
}

// observe returns words to add to a result, and an error once the turn must end.
func (r *repeats) observe(call provider.ToolCall, result provider.ChatMessage, code tool.Code) (warning string, err error) {
	if !config.Or(r.Enabled, true) {
		return "", nil
	}
	if r.recent == nil {
		r.seed = maphash.MakeSeed()
	}
	mark := r.fingerprint(call, result, code)
	if slices.Contains(r.recent, mark) {
		r.stale++
	} else {
		r.stale = 0
	}
	if r.recent = append(r.recent, mark); len(r.recent) > r.HistorySize {
		r.recent = slices.Delete(r.recent, 0, 1)
	}
	switch count := r.stale + 1; {
	case r.stale == 0:
	case count >= r.CriticalThreshold:
		err = fmt.Errorf("the model is in a loop: %d calls in a row, the last to %s, brought nothing new", count, call.Name)
		return "\n[The turn was ended: " + err.Error() + ".]", err
	case count >= r.WarningThreshold:
		warning = fmt.Sprintf("\n[Warning: you are in a loop: %d repeated calls brought nothing new. Do something else, or tell the user. The turn ends at %d.]", count, r.CriticalThreshold)
	}
	return warning, nil
}

func (r *repeats) fingerprint(call provider.ToolCall, result provider.ChatMessage, code tool.Code) uint64 {
	var sum maphash.Hash
	sum.SetSeed(r.seed)
	if code == tool.UnknownTool { // no name or arguments would have helped
		return sum.Sum64()
	}
	sum.WriteString(call.Name)
	var args any
	if len(call.Arguments) < 512 && json.Unmarshal([]byte(call.Arguments), &args) == nil {
		sorted, _ := json.Marshal(args) // it has just been decoded
		sum.Write(sorted)
	} else {
		sum.WriteString(call.Arguments)
	}
	if code == tool.NeedsApproval { // each refusal has a new id
		return sum.Sum64()
	}
	for line := range strings.Lines(result.Text) {
		if !strings.Contains(line, `EXTERNAL_UNTRUSTED_CONTENT id="`) { // so has each marker
			sum.WriteString(line)
		}
	}
	for _, image := range result.Images {
		sum.Write(image.Data)
	}
	return sum.Sum64()
}
