package approval

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/chela/chela/internal/approval/allowlist"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

// AnyAgent is the agent of a rule that holds for all.
const AnyAgent = "*"

// Rule is a standing yes: to a program, or to reading or writing a path.
type Rule struct {
	ID    int64        `json:"id,omitempty"`
	Agent string       `json:"agent"`
	Kind  tool.ActKind `json:"kind"`
	// Path is the file of a rule for reading or writing. With Tree, all that is under it counts too.
	Path string `json:"path,omitempty"`
	Tree bool   `json:"tree,omitempty"`
	// Node is where a program may run. Empty is this machine.
	Node string `json:"node,omitempty"`
	allowlist.Rule
}

func (r Rule) String() string {
	words := string(r.Kind) + " " + r.Path
	switch {
	case r.Kind == tool.RunCommand && r.Node != "":
		words += r.Rule.String() + " on node " + r.Node
	case r.Kind == tool.RunCommand:
		words += r.Rule.String()
	case r.Tree:
		words += " and all under it"
	}
	return text.Visible(words)
}

// Rules returns the stored rules of all agents.
func (d *Desk) Rules() (rules []Rule, err error) {
	err = d.db.Each(func(scan store.Scan) error {
		var rule Rule
		var body []byte
		err := errors.Join(scan(&rule.ID, &body), json.Unmarshal(body, &rule))
		rules = append(rules, rule)
		return err
	}, `SELECT id, rule FROM approval_rules ORDER BY id`)
	return rules, err
}

// AddRules stores rules, all or none. One that is there already is no error.
func (d *Desk) AddRules(rules ...Rule) error {
	for _, rule := range rules {
		if rule.Kind == tool.RunCommand {
			if err := rule.Check(); err != nil {
				return err
			}
		} else if !filepath.IsAbs(rule.Path) {
			return fmt.Errorf("a rule for files needs an absolute path, not %q", rule.Path)
		}
	}
	return d.db.Write(func(tx *store.Tx) error { return addRules(tx, rules) })
}

// RemoveRule forgets a rule.
func (d *Desk) RemoveRule(id int64) error {
	removed, err := d.db.Exec(`DELETE FROM approval_rules WHERE id = ?`, id)
	if err == nil && removed == 0 {
		return tool.Errorf(tool.NotFound, "there is no rule %d; chela approvals rules lists them", id)
	}
	if err == nil { // the yes that came with a rule must not outlive it
		_, err = d.db.Exec(`UPDATE approvals SET spent = 1 WHERE decision = ?`, string(tool.AllowAlways))
	}
	return err
}

func addRules(tx *store.Tx, rules []Rule) error {
	for _, rule := range rules {
		rule.ID = 0
		body, err := json.Marshal(rule)
		if err != nil {
			return err
		}
		if _, err := tx.Exec(`INSERT INTO approval_rules (rule) SELECT ?1 WHERE NOT EXISTS (SELECT 1 FROM approval_rules WHERE rule = ?1)`, string(body)); err != nil {
			return err
		}
	}
	return nil
}
