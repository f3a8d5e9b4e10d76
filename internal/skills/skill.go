// Package skills finds SKILL.md folders, decides which can be used here, and indexes them for a prompt.
package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/titanous/json5"
	"go.yaml.in/yaml/v3"

	"github.com/chela/chela/internal/text"
)

const maxDescription = 1024

// Skill is one set of instructions.
type Skill struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Path is its Markdown file, without links.
	Path   string `json:"path"`
	Source string `json:"source"`
	// ForModel puts it in the prompt's index, and ForUser among the MCP prompts.
	ForModel bool `json:"modelInvocable"`
	ForUser  bool `json:"userInvocable"`
	// Off says why it cannot be used. It is "" if it can.
	Off string `json:"off,omitempty"`
	// Broken says that it is off because its file could not be used.
	Broken bool     `json:"broken,omitempty"`
	Meta   Metadata `json:"-"`

	pluginDir string
	maxBytes  int
}

// Metadata is what stands under metadata.openclaw in the front matter.
type Metadata struct {
	Always     bool
	OS         list
	PrimaryEnv string `yaml:"primaryEnv"`
	SkillKey   string `yaml:"skillKey"`
	Requires   struct {
		Bins, Env, Config list
		AnyBins           list `yaml:"anyBins"`
	}
}

// list is a list of strings that may be written as one string, with commas.
type list []string

func (l *list) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(l))
	}
	*l = strings.Fields(strings.ReplaceAll(node.Value, ",", " "))
	return nil
}

// Key is the skill's key in skills.entries.
func (s Skill) Key() string { return cmp.Or(s.Meta.SkillKey, s.Name) }

// Instructions returns the skill's text for a user's request, with its placeholders filled in.
func (s Skill) Instructions(request string) (string, error) {
	_, body, err := s.read()
	if err != nil {
		return "", err
	}
	dir := filepath.Dir(s.Path)
	if request != "" && !strings.Contains(body, "$ARGUMENTS") {
		body += "\n\nRequest: $ARGUMENTS"
	}
	placeholders := strings.NewReplacer("{baseDir}", dir, "${CLAUDE_SKILL_DIR}", dir, "${CLAUDE_PLUGIN_ROOT}", cmp.Or(s.pluginDir, dir), "$ARGUMENTS", request)
	return "This skill's files are in " + dir + ".\n\n" + placeholders.Replace(body), nil
}

// read splits the file into its front matter and the rest.
func (s Skill) read() (front, body string, err error) {
	file, err := os.OpenFile(s.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not block
	if err != nil {
		return "", "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(s.maxBytes)+1))
	if err != nil {
		return "", "", err
	}
	if len(data) > s.maxBytes {
		return "", "", fmt.Errorf("it is over skills.limits.maxSkillFileBytes (%d)", s.maxBytes)
	}
	content := strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text.Decode(data)))
	lines := strings.Split(content, "\n")
	isRule := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }
	if !isRule(lines[0]) {
		return "", content, nil
	}
	end := slices.IndexFunc(lines[1:], isRule) + 1
	if end == 0 {
		return "", "", errors.New("its front matter has no closing ---")
	}
	return strings.Join(lines[1:end], "\n"), strings.TrimSpace(strings.Join(lines[end+1:], "\n")), nil
}

// parse fills the skill in from its file. A command may do without a description.
func (s *Skill) parse(command bool) error {
	front, body, err := s.read()
	if err != nil {
		return err
	}
	fields := fieldsOf(front)
	s.Name = cmp.Or(stringOf(fields["name"]), s.Name)
	s.Description = stringOf(fields["description"])
	if s.Description == "" && command {
		first, _, _ := strings.Cut(body, "\n")
		s.Description = strings.TrimLeft(first, "# ")
	}
	s.Description = text.Shorten(s.Description, maxDescription)
	if s.Description == "" {
		return errors.New("its front matter has no description")
	}
	s.ForUser = boolOf(fields["user-invocable"], true)
	s.ForModel = !boolOf(fields["disable-model-invocation"], false)
	if s.Meta, err = metadataOf(fields["metadata"]); err != nil {
		return fmt.Errorf("its metadata cannot be read: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	return nil
}

// fieldsOf cuts front matter at its top-level keys. Each value is then read by itself,
// because skills mix YAML, JSON5 and bare sentences that are neither.
func fieldsOf(front string) map[string]string {
	lines := map[string][]string{}
	key := ""
	for line := range strings.Lines(front) {
		if name, rest, ok := strings.Cut(line, ":"); ok && name != "" && !strings.ContainsAny(name, " \t{}[]#") {
			key, line = strings.Trim(name, `"'`), rest
			lines[key] = nil
		}
		lines[key] = append(lines[key], line)
	}
	fields := map[string]string{}
	for key, value := range lines {
		fields[key] = strings.Join(value, "")
	}
	return fields
}

func decodeField(source string, into any) error {
	var field struct{ Value yaml.Node }
	if err := yaml.Unmarshal([]byte("value:"+source), &field); err != nil {
		return err
	}
	return field.Value.Decode(into)
}

func stringOf(source string) string {
	var value string
	if source != "" && decodeField(source, &value) != nil {
		value = source
	}
	return strings.Join(strings.Fields(value), " ")
}

func boolOf(source string, usual bool) bool {
	switch word := strings.ToLower(stringOf(source)); word {
	case "yes", "on":
		return true
	case "no", "off":
		return false
	default:
		value, err := strconv.ParseBool(word)
		return value || err != nil && usual
	}
}

func metadataOf(source string) (Metadata, error) {
	if strings.TrimSpace(source) == "" {
		return Metadata{}, nil
	}
	var value any
	if json5.Unmarshal([]byte(source), &value) != nil {
		if err := decodeField(source, &value); err != nil {
			return Metadata{}, err
		}
	}
	if quoted, ok := value.(string); ok {
		if err := json5.Unmarshal([]byte(quoted), &value); err != nil {
			return Metadata{}, err
		}
	}
	var node yaml.Node
	var all struct{ Openclaw, Clawdbot *Metadata }
	if err := errors.Join(node.Encode(value), node.Decode(&all)); err != nil {
		return Metadata{}, err
	}
	return *cmp.Or(all.Openclaw, all.Clawdbot, &Metadata{}), nil
}
