package migrate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
)

// settings carries the variables, and each key that chela has and does not set yet.
func (m *migration) settings(from approvals) error {
	origin := m.app.Config().Origin
	vars, err := m.newVariables()
	if err != nil {
		return err
	}
	withVars := origin
	for name, value := range vars {
		withVars.Environ = append(slices.Clip(withVars.Environ), name+"="+value)
	}
	theirs, err := config.NewDraft(config.Origin{Home: m.source, Path: filepath.Join(m.source, "openclaw.json"), Environ: origin.Environ})
	if err != nil {
		return err
	}
	top, _ := config.Lookup(nil) // the root always exists
	wanted, _ := m.translate(theirs.Get(nil), top, nil).(map[string]any)
	merge := func(draft *config.Draft) error {
		if err := m.merge(draft, nil, wanted); err != nil {
			return err
		}
		return m.keepStrictness(draft, from)
	}
	if m.dryRun {
		draft, err := config.NewDraft(withVars)
		if err == nil {
			err = merge(draft)
		}
		if err == nil {
			m.cfg, err = draft.Validate()
		}
		return err
	}
	if len(vars) > 0 {
		if err := config.SaveVars(origin.Home, vars); err != nil {
			return err
		}
	}
	if m.cfg, err = config.Edit(origin, merge); err != nil {
		return err
	}
	return m.app.Use(m.cfg)
}

func (m *migration) newVariables() (map[string]string, error) {
	path := filepath.Join(m.source, ".env")
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	vars, err := godotenv.Unmarshal(text.Decode(data))
	if err != nil {
		return nil, fmt.Errorf("%s: expected lines of NAME=value", path) // the library's message would show secrets
	}
	own, _ := godotenv.Read(filepath.Join(m.app.Home, ".env")) // there may be none yet
	maps.DeleteFunc(vars, func(name, _ string) bool { return own[name] != "" })
	if len(vars) > 0 {
		m.carried("the variables %s", strings.Join(slices.Sorted(maps.Keys(vars)), ", "))
	}
	return vars, nil
}

// translate returns a value less the keys that chela lacks, with its workspaces moved.
func (m *migration) translate(node *config.Node, key config.Key, path config.Path) any {
	switch value := node.Value.(type) {
	case []config.Member:
		if key.IsSecret() {
			return node
		}
		object := map[string]any{}
		for _, member := range value {
			at := append(slices.Clip(path), member.Key)
			if child, known := key.Child(member.Key); !known {
				m.left("the key %s, which chela does not have", at)
			} else if kept := m.translate(member.Node, child, at); !reflect.DeepEqual(kept, map[string]any{}) || len(member.Members()) == 0 {
				object[member.Key] = kept
			}
		}
		return object
	case []*config.Node:
		item, isList := key.Child("[0]")
		if !isList { // validation will name the wrong type
			return node
		}
		list := make([]any, len(value))
		for i, each := range value {
			list[i] = m.translate(each, item, append(slices.Clip(path), fmt.Sprintf("[%d]", i)))
		}
		return list
	case string:
		rest, inside := strings.CutPrefix(config.ExpandHome(value, m.app.Config().UserHome), m.source+"/")
		if top, _, _ := strings.Cut(rest, "/"); inside && isCarried(top) {
			return filepath.Join(m.app.Home, rest)
		}
	}
	return node
}

// merge sets a value whole if chela takes it, and otherwise as much of it as it takes.
func (m *migration) merge(draft *config.Draft, path config.Path, value any) error {
	object, isObject := value.(map[string]any)
	present, refusal := draft.Get(path), error(nil)
	if present == nil {
		before := *draft
		if refusal = draft.Set(path, value); refusal == nil {
			_, refusal = draft.Validate()
		}
		if refusal == nil {
			m.carried("the settings under %s", path)
			return nil
		}
		*draft = before
	}
	if !isObject {
		return m.pass(path, present, value, refusal)
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if err := m.merge(draft, append(slices.Clip(path), name), object[name]); err != nil {
			return err
		}
	}
	return nil
}

// pass reports a value that was not set. To drop one that limits tools would loosen policy, so that stops the migration.
func (m *migration) pass(path config.Path, present *config.Node, value any, refusal error) error {
	if refusal != nil && slices.Contains([]string{"deny", "allow", "profile", "list", "security", "ask"}, path[len(path)-1]) {
		return fmt.Errorf("no setting was carried, because %s cannot be and it limits what agents may do: %w", path, refusal)
	}
	if refusal != nil {
		_, reason, _ := strings.Cut(refusal.Error(), ": ") // its line is one of a draft
		m.left("the key %s: %s", path, reason)
	} else if !sameJSON(present, value) {
		m.left("the key %s, which chela's config sets differently", path)
	}
	return nil
}

func sameJSON(a, b any) bool {
	var plain [2]any
	encoded, err := json.Marshal([2]any{a, b})
	return err == nil && json.Unmarshal(encoded, &plain) == nil && reflect.DeepEqual(plain[0], plain[1])
}

// keepStrictness carries what the approvals file forbids. In OpenClaw the stricter of file and config holds.
func (m *migration) keepStrictness(draft *config.Draft, from approvals) error {
	for _, policy := range append(slices.Collect(maps.Values(from.Agents)), from.Defaults) {
		for _, strict := range [][3]string{{"security", policy.Security, "deny"}, {"ask", policy.Ask, "always"}, {"security", policy.Security, "allowlist"}} {
			path := config.Path{"tools", "exec", strict[0]}
			now := draft.Get(path)
			if strict[1] != strict[2] || now != nil && (now.Value == strict[2] || now.Value == "deny") || now == nil && strict[2] == "allowlist" {
				continue
			}
			m.carried("%s: %s from the approvals file, for all agents", path, strict[2])
			if err := errors.Join(draft.Set(config.Path{"tools", "exec", "mode"}, nil), draft.Set(path, strict[2])); err != nil {
				return err
			}
		}
	}
	return nil
}
