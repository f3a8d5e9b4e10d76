package admin

import (
	"context"
	"fmt"
	"strings"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

func (a admin) get(written string) (tool.Result, error) {
	path, err := config.ParsePath(written)
	if err != nil {
		return tool.Result{}, tool.Errorf(tool.Invalid, "%w", err)
	}
	cfg, problem := config.LoadIntact(a.cfg.Origin)
	details, heading := map[string]any{"path": a.cfg.Path, "valid": problem == nil}, a.cfg.Path
	if draft, err := config.NewDraft(a.cfg.Origin); err == nil {
		details["hash"], heading = draft.Hash(), heading+", hash "+draft.Hash()
	}
	if problem != nil {
		cfg, details["issue"] = a.cfg, problem.Error()
		heading += "\nThe file is broken, so this is the last good config: " + problem.Error()
	}
	value := cfg.View(path)
	if value == nil {
		key, err := config.Lookup(path)
		if err != nil {
			return tool.Result{}, tool.Errorf(tool.NotFound, "%w", err)
		}
		return done(tool.Textf("%s\n%s is not set. %s", heading, path, key.Doc), details)
	}
	details["config"] = value
	return done(tool.Text(heading+"\n"+value.String()), details)
}

func lookup(written string) (tool.Result, error) {
	path, err := config.ParsePath(written)
	if err != nil {
		return tool.Result{}, tool.Errorf(tool.Invalid, "%w", err)
	}
	key, err := config.Lookup(path)
	if err != nil {
		return tool.Result{}, tool.Errorf(tool.NotFound, "%w", err)
	}
	lines, children := []string{describe(path.String(), key)}, []map[string]any{}
	for _, child := range key.Children() {
		lines = append(lines, "- "+describe(child.Name, child))
		children = append(children, map[string]any{"key": child.Name, "path": append(path, child.Name).String(), "hasChildren": child.Children() != nil})
	}
	schema := key.JSONSchema()
	for _, nested := range []string{"properties", "items", "additionalProperties"} {
		delete(schema, nested) // children stand for them, one level at a time
	}
	return done(tool.Text(strings.Join(lines, "\n")), map[string]any{"path": path.String(), "schema": schema, "children": children})
}

func describe(name string, key config.Key) string {
	takes := config.TypeName(key.Type)
	if key.Enum != nil {
		takes = strings.Join(key.Enum, "|")
	}
	return strings.TrimSpace(fmt.Sprintf("%s (%s) %s", name, takes, key.Doc))
}

func (a admin) planChange(call args) (tool.Plan, error) {
	if strings.TrimSpace(call.Raw) == "" {
		return tool.Plan{}, tool.Errorf(tool.BadArguments, "%s needs raw, the text of a JSON5 object", call.Action)
	}
	trial, err := config.NewDraft(a.cfg.Origin)
	if err == nil {
		err = a.draft(trial, call)
	}
	if err != nil {
		return tool.Plan{}, unchanged(err)
	}
	var keys, settings []string
	for _, path := range trial.Changes() {
		keys, settings = append(keys, path.String()), append(settings, path.String()+" = "+trial.Get(path).String())
	}
	if len(keys) == 0 {
		return tool.Plan{Run: func(context.Context) (tool.Result, error) {
			return done(tool.Text("The config already says that."), map[string]any{"noop": true, "hash": trial.Hash()})
		}}, nil
	}
	call.BaseHash = trial.Hash() // what was approved is what is saved
	return lasting("change the config: "+strings.Join(settings, ", "), func(context.Context) (tool.Result, error) {
		if _, err := config.Edit(a.cfg.Origin, func(d *config.Draft) error { return a.draft(d, call) }); err != nil {
			return tool.Result{}, unchanged(err)
		}
		if err := a.host.Reload(); err != nil {
			return tool.Result{}, fmt.Errorf("the change is saved, but not in force: %w", err)
		}
		result := tool.Textf("Saved and in force: %s.", text.Shorten(strings.Join(keys, ", "), 2000))
		return done(result, map[string]any{"path": a.cfg.Path, "changedPaths": keys})
	}), nil
}

// draft makes a call's change, and returns nil only if it is permitted and works.
func (a admin) draft(d *config.Draft, call args) error {
	if call.BaseHash != "" && call.BaseHash != d.Hash() {
		return tool.Errorf(tool.Conflict, "the file has changed since it was read; call config.get and try again")
	}
	if _, err := config.LoadIntact(a.cfg.Origin); err != nil {
		return fmt.Errorf("the owner must mend the file first: %w", err)
	}
	change := d.Patch
	if call.Action == "config.apply" {
		change = d.Replace
	}
	if err := change(call.Raw); err != nil {
		return err
	}
	// Permission comes before validation, which runs the programs that a config names for its secrets.
	for _, path := range d.Changes() {
		if err := a.permit(d, path); err != nil {
			return err
		}
	}
	cfg, err := d.Validate()
	if err != nil {
		return err
	}
	return a.host.TryConfig(cfg)
}

func unchanged(err error) error {
	code := tool.CodeOf(err)
	if code == tool.Failed {
		code = tool.Invalid
	}
	return tool.Errorf(code, "The config is unchanged: %w", err)
}
