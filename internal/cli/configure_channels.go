package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/message"
)

func channelsSection() section {
	var given []string
	return section{
		name: "channels", about: "a chat service",
		flags: func(command *cobra.Command) {
			command.Flags().StringArrayVar(&given, "set", nil, "channels: a setting, as KEY=VALUE; with --key-stdin, credentials are read one a line")
		},
		run: func(ctx context.Context, s *setup) error { return configureChannel(ctx, s, given) },
	}
}

func configureChannel(ctx context.Context, s *setup, given []string) error {
	kinds := app.ChannelKinds()
	var menu []option
	for _, kind := range kinds {
		menu = append(menu, option{kind.Name, kind.Title})
	}
	chosen, err := s.choose("Which service?", "--provider", s.provider, menu)
	if err != nil {
		return err
	}
	kind, form := kinds[chosen], channelForm{setup: s, settings: map[string]any{}, vars: map[string]string{}}
	if err := form.fill(kind, given); err != nil {
		return err
	}
	wanted := change{vars: form.vars, edit: func(draft *config.Draft) error {
		patch, err := json.Marshal(map[string]any{"channels": map[string]any{kind.Name: form.settings}})
		if err != nil {
			return err
		}
		return draft.Patch(string(patch))
	}}
	err = s.tryAndSave(wanted, func(cfg *config.Config) error {
		s.say("Trying %s…", kind.Title)
		name, err := kind.Try(ctx, cfg)
		if err == nil {
			s.say("It works: the bot is %s.", name)
		}
		return err
	})
	if err == nil {
		s.say("Now run chela gateway and write to the bot. It answers with a code for: chela pairing approve CODE --owner")
	}
	return err
}

// channelForm gathers a channel's settings, and the credentials that they name.
type channelForm struct {
	*setup
	settings map[string]any
	vars     map[string]string
	piped    []string
}

func (f *channelForm) fill(kind message.Kind, given []string) (err error) {
	f.settings["enabled"] = true
	for _, each := range given {
		key, value, ok := strings.Cut(each, "=")
		if !ok {
			return usageError{fmt.Errorf("--set takes KEY=VALUE, not %q", each)}
		}
		f.settings[key] = typedValue(value)
	}
	if f.piped, err = f.pipedKeys(); err != nil {
		return err
	}
	present := len(kind.Accounts(f.app.Config())) > 0
	for _, question := range kind.Setup {
		if err := f.ask(question, question.Optional || present); err != nil {
			return err
		}
	}
	if len(f.piped) > 0 {
		return usageError{errors.New("standard input holds more credentials than the channel has")}
	}
	return nil
}

func (f *channelForm) ask(question message.Question, optional bool) (err error) {
	var answer string
	switch value, set := f.settings[question.Key]; {
	case set:
		answer = fmt.Sprintf("%s", value)
	case question.Env == "":
		answer, err = f.line(question.Prompt, "")
	case len(f.piped) > 0:
		answer, f.piped = f.piped[0], f.piped[1:]
	case f.interactive:
		answer, err = f.key(question.Prompt + " (hidden)")
	}
	switch {
	case err != nil:
		return err
	case answer == "" && (optional || f.app.Config().Getenv(question.Env) != ""):
	case answer == "" && question.Env != "":
		return usageError{fmt.Errorf("%s is missing: give it with --key-stdin, or set %s", question.Key, question.Env)}
	case answer == "":
		return usageError{fmt.Errorf("%s is missing: give --set %[1]s=VALUE", question.Key)}
	case question.Env != "":
		f.vars[question.Env], f.settings[question.Key] = answer, "${"+question.Env+"}"
	case question.List:
		f.settings[question.Key] = strings.Fields(strings.ReplaceAll(answer, ",", " "))
	default:
		f.settings[question.Key] = answer
	}
	return nil
}

func (f *channelForm) pipedKeys() ([]string, error) {
	if !f.keyOnStdin || f.interactive {
		return nil, nil
	}
	data, err := io.ReadAll(io.LimitReader(f.in, 1<<16))
	return strings.Fields(text.Decode(data)), err
}

// typedValue takes false and 6667 for what they are in JSON, and other text as text.
func typedValue(written string) any {
	if json.Valid([]byte(written)) {
		return json.RawMessage(written)
	}
	return written
}
