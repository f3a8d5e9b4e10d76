package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/joho/godotenv"

	"github.com/chela/chela/internal/secret"
)

// Getenv returns a variable from the process, else from chela's .env file, else from the config's env section.
func (c *Config) Getenv(name string) string { return c.vars[name] }

// loadEnv gathers the variables. The two later sources only fill gaps, and
// never enter the process's environment, so no command inherits them.
func (c *Config) loadEnv(root *Node) error {
	c.vars = map[string]string{}
	for _, entry := range c.Environ {
		name, value, _ := strings.Cut(entry, "=")
		c.addVar(name, value)
	}
	path := filepath.Join(c.Home, ".env")
	content, err := readText(os.Open(path))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if content != "" {
		fromFile, err := godotenv.Unmarshal(content)
		if err != nil {
			// The library's message quotes the rest of the file, secrets included.
			return fmt.Errorf("%s: expected lines of NAME=value, with every quote closed", path)
		}
		for name, value := range fromFile {
			c.addVar(name, value)
		}
	}
	section := root.Member("env")
	for _, node := range []*Node{section, section.Member("vars")} {
		for _, member := range node.Members() {
			if value, ok := member.Value.(string); ok {
				value, _ = substitute(value, c.Getenv) // decoding the section reports an unset variable
				c.addVar(member.Key, value)
			}
		}
	}
	return nil
}

func (c *Config) addVar(name, value string) {
	if c.vars[name] != "" {
		return
	}
	c.vars[name] = value
	if secret.IsName(name) {
		c.secrets[name] = value
	}
}

// substitute fills in each ${NAME}. $${NAME} stands for the literal text ${NAME}.
func substitute(value string, getenv func(string) string) (string, error) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(value, "${")
		if !found {
			return out.String() + value, nil
		}
		name, after, closed := strings.Cut(rest, "}")
		switch {
		case !closed || !isVarName(name):
			out.WriteString(before + "${")
			after = rest
		case strings.HasSuffix(before, "$"):
			out.WriteString(before + "{" + name + "}")
		case getenv(name) == "":
			return "", fmt.Errorf("the variable %s %w", name, errUnset)
		default:
			out.WriteString(before + getenv(name))
		}
		value = after
	}
}

func isVarName(name string) bool {
	return name != "" && name[0] > '9' && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == ""
}

// Members returns an object's members. Any other node, or nil, has none.
func (n *Node) Members() []Member {
	if n == nil {
		return nil
	}
	members, _ := n.Value.([]Member)
	return members
}

// Member returns the value of an object's key, or nil.
func (n *Node) Member(key string) *Node {
	for _, member := range n.Members() {
		if member.Key == key {
			return member.Node
		}
	}
	return nil
}
