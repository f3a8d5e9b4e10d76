package sessions

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// Card describes a session in a few lines, for people and models.
func Card(info Info) string {
	var card strings.Builder
	fmt.Fprintf(&card, "Session: %s (%s)\nTime: %s\n", info.Key, cmp.Or(info.Status, "new"), time.Now().Format("Monday 2006-01-02 15:04 MST (-07:00)"))
	if info.ModelOverride != "" {
		fmt.Fprintf(&card, "Model: %s (this session's override)\n", info.ModelOverride)
	} else if info.Model != "" {
		fmt.Fprintf(&card, "Model: %s\n", info.Model)
	}
	used := info.Usage
	fmt.Fprintf(&card, "Tokens: %d in, %d of them cached; %d out. Context: about %d", used.Total()-used.Output, used.CacheRead, used.Output, info.ContextTokens)
	if info.Cost > 0 {
		fmt.Fprintf(&card, "\nCost: $%.4f", info.Cost)
	} else if used.Total() > 0 {
		card.WriteString("\nCost: unknown; the config gives this model no prices")
	}
	return card.String()
}
