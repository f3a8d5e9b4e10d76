package policy_test

import (
	"strings"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/policy"
	"github.com/chela/chela/tool"
)

func TestLayers(t *testing.T) {
	const all = "read write edit apply_patch exec process"
	for _, c := range []struct {
		config string
		caller tool.Caller
		want   string
	}{
		{`{}`, tool.Caller{}, all},
		{`{tools:{profile:"coding"}}`, tool.Caller{}, all},
		{`{tools:{profile:"minimal",alsoAllow:[" READ "]}}`, tool.Caller{}, "read"},
		{`{tools:{allow:["group:fs"],deny:["e*"]}}`, tool.Caller{}, "read write apply_patch"},
		{`{tools:{deny:["write","bash"]}}`, tool.Caller{}, "read edit process"},
		{`{tools:{allow:["group:openclaw"]}}`, tool.Caller{}, ""},
		{`{tools:{deny:["exec"]},agents:{list:[{id:"a",tools:{allow:["exec","read"]}}]}}`, tool.Caller{Agent: "a"}, "read"},
		{`{tools:{profile:"minimal",alsoAllow:["read"]},agents:{entries:{a:{tools:{alsoAllow:["edit"]}}}}}`, tool.Caller{Agent: "a"}, "edit"},
		{`{tools:{profile:"minimal"},agents:{entries:{a:{tools:{profile:"full"}}}}}`, tool.Caller{Agent: "a"}, all},
		{`{tools:{byProvider:{p:{allow:["read"]},"p/m":{allow:["edit"]}}}}`, tool.Caller{Model: "p/m"}, "edit"},
		{`{tools:{byProvider:{p:{profile:"minimal",alsoAllow:["read"]}}}}`, tool.Caller{Model: "p/x"}, "read"},
		{`{}`, tool.Caller{Limits: []tool.Limit{{Deny: []string{"group:fs"}}}}, "exec process"},
		{`{}`, tool.Caller{Door: tool.DoorAgent, Model: "anthropic/m"}, "read write edit exec process"},
		{`{tools:{exec:{applyPatch:{allowModels:["m"]}}}}`, tool.Caller{Door: tool.DoorAgent, Model: "anthropic/m"}, all},
	} {
		a := New(t, c.config).App
		var offered []string
		for name := range strings.FieldsSeq(all) {
			if found, _ := a.Dispatcher().Find(name); policy.Refusal(a.Config(), c.caller, found.Spec) == "" {
				offered = append(offered, name)
			}
		}
		if got := strings.Join(offered, " "); got != c.want {
			t.Errorf("%s offers %q, want %q", c.config, got, c.want)
		}
	}
}
