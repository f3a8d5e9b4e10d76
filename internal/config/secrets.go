package config

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"time"

	"github.com/chela/chela/internal/secret"
)

// Secret is a credential. The file gives it as a string or as a reference,
// {source, provider, id}. Its value is masked wherever it would show.
type Secret string

// Secrets says where references to secrets are looked up.
type Secrets struct {
	Providers map[string]SecretProvider `json:"providers" doc:"Named places that hold secrets."`
	Defaults  map[string]string         `json:"defaults" doc:"For each source, the provider that a reference means when it names none."`
}

// SecretProvider is one place that holds secrets.
type SecretProvider struct {
	Source    string            `json:"source" enum:"env,file,exec" doc:"The kind of place."`
	Path      string            `json:"path" doc:"file: the file."`
	Mode      string            `json:"mode" enum:"json,singleValue" doc:"file: json (the default), where ids are JSON pointers, or singleValue."`
	Command   string            `json:"command" doc:"exec: the absolute path of a program."`
	Args      []string          `json:"args" doc:"exec: its arguments."`
	Env       map[string]string `json:"env" doc:"exec: variables to set for it."`
	PassEnv   []string          `json:"passEnv" doc:"exec: variables that it inherits; it gets no others."`
	TimeoutMs int               `json:"timeoutMs" doc:"exec: how long it may take. Default 5000."`
}

type secretRef struct {
	Source   string `json:"source" enum:"env,file,exec"`
	Provider string `json:"provider"`
	ID       string `json:"id"`
}

func (d *decoder) assignSecret(node *Node, into reflect.Value, at place) error {
	switch value := node.Value.(type) {
	case string:
		if err := d.assignString(node, value, into, at); err != nil {
			return err
		}
		if isPlainSetting(at.key, into.String()) {
			return nil
		}
	case []Member:
		var ref secretRef
		if err := d.assignFields(value, reflect.ValueOf(&ref).Elem(), at); err != nil {
			return err
		}
		resolved, err := d.config.resolve(ref)
		if err != nil {
			return at.errorf(node, "%w", err)
		}
		into.SetString(resolved)
	default:
		return at.errorf(node, "expected a string or a secret reference, found %s", kindOf(node))
	}
	d.config.secrets[at.key] = into.String()
	return nil
}

// isPlainSetting reports whether a variable or a header holds a path or a media type.
// Masking such a value would garble every result that mentions it.
func isPlainSetting(key, value string) bool {
	name := key[strings.LastIndexByte(key, '.')+1:]
	if strings.HasSuffix(key, ".headers."+name) {
		return strings.EqualFold(name, "Accept") || strings.EqualFold(name, "Content-Type")
	}
	return strings.HasSuffix(key, ".env."+name) && !secret.IsName(name) && (filepath.IsAbs(value) || strings.HasPrefix(value, "~/"))
}

func (c *Config) resolve(ref secretRef) (string, error) {
	name := cmp.Or(ref.Provider, c.Secrets.Defaults[ref.Source], "default")
	provider, known := c.Secrets.Providers[name]
	switch {
	case ref.Source == "" || ref.ID == "":
		return "", errors.New("a secret reference needs a source and an id")
	case ref.Source == "env" && c.Getenv(ref.ID) == "":
		return "", fmt.Errorf("the variable %s %w", ref.ID, errUnset)
	case ref.Source == "env":
		return c.Getenv(ref.ID), nil
	case !known || provider.Source != ref.Source:
		return "", fmt.Errorf("secrets.providers has no %s provider named %q", ref.Source, name)
	case ref.Source == "file":
		return c.secretFromFile(provider, ref.ID)
	}
	return c.secretFromProgram(name, provider, ref.ID)
}

func (c *Config) secretFromFile(provider SecretProvider, pointer string) (string, error) {
	path := c.Abs(provider.Path)
	content, err := readText(os.Open(path))
	if err != nil || provider.Mode == "singleValue" {
		return strings.TrimSpace(content), err
	}
	node, err := Parse(path, content)
	if err != nil {
		return "", err
	}
	for _, key := range strings.Split(pointer, "/")[1:] {
		node = node.Member(strings.NewReplacer("~1", "/", "~0", "~").Replace(key))
	}
	if node != nil {
		if value, ok := node.Value.(string); ok {
			return value, nil
		}
	}
	return "", fmt.Errorf("%s holds no string at the JSON pointer %s", path, pointer)
}

func (c *Config) secretFromProgram(name string, provider SecretProvider, id string) (string, error) {
	if !filepath.IsAbs(provider.Command) {
		return "", fmt.Errorf("secrets.providers.%s.command must be an absolute path", name)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Duration(cmp.Or(provider.TimeoutMs, 5000))*time.Millisecond)
	defer cancel()
	request, _ := json.Marshal(map[string]any{"protocolVersion": 1, "provider": name, "ids": []string{id}}) // plain values always encode
	program := exec.CommandContext(ctx, provider.Command, provider.Args...)
	program.Stdin, program.Dir, program.WaitDelay, program.Env = bytes.NewReader(request), filepath.Dir(provider.Command), time.Second, []string{}
	for _, passed := range provider.PassEnv {
		program.Env = append(program.Env, passed+"="+c.Getenv(passed))
	}
	for key, value := range provider.Env {
		program.Env = append(program.Env, key+"="+value)
	}
	output, err := program.Output()
	if err != nil {
		return "", fmt.Errorf("%s failed: %w", provider.Command, cmp.Or(ctx.Err(), err))
	}
	var reply struct{ Values map[string]string }
	if json.Unmarshal(output, &reply) != nil || reply.Values[id] == "" {
		return "", fmt.Errorf("%s gave no value for %s", provider.Command, id)
	}
	return reply.Values[id], nil
}
