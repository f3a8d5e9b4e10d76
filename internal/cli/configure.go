package cli

import (
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
)

// section is one part of the setup. Each has a file of its own, and a line in sections.
type section struct {
	name, about string
	// flags, if set, adds flags that only this section has.
	flags func(*cobra.Command)
	run   func(context.Context, *setup) error
}

func sections() []section {
	return []section{
		modelSection(),
		webSection(),
		channelsSection(),
	}
}

// setup is what a section works with: the flags that sections share, and the user.
type setup struct {
	*asker
	app *app.App
	// provider, baseURL and model are from flags, and may be empty.
	provider, baseURL, model string
	keyOnStdin, noTest       bool
}

func (c *cli) configureCommand() *cobra.Command {
	var s setup
	var name string
	all := sections()
	var menu []option
	for _, each := range all {
		menu = append(menu, option{each.name, each.about})
	}
	command := &cobra.Command{
		Use:   "configure",
		Short: "Set up a provider, store its key and try it",
		Long:  "Set up a provider, store its key and try it. On a terminal it asks for what the flags do not give.",
		Example: `  chela configure
  chela configure --section web
  chela configure --section web --provider brave --key-stdin < key.txt
  chela configure --section web --provider searxng --base-url http://localhost:8888`,
		Args: cobra.NoArgs,
		RunE: c.withApp(func(command *cobra.Command, opened *app.App, _ []string) error {
			s.app, s.asker = opened, newAsker(command)
			if _, err := opened.Models.Resolve(opened.Config(), "", ""); err != nil && name == "" { // a newcomer needs a model first
				name = "model"
			}
			chosen, err := s.choose("What do you want to set up?", "--section", name, menu)
			if err != nil {
				return err
			}
			return all[chosen].run(command.Context(), &s)
		}),
	}
	flags := command.Flags()
	flags.StringVar(&name, "section", "", "what to set up: "+optionNames(menu))
	flags.StringVar(&s.provider, "provider", "", "the provider to use")
	flags.BoolVar(&s.keyOnStdin, "key-stdin", false, "read its key from standard input")
	flags.StringVar(&s.baseURL, "base-url", "", "where its API is, if not at the usual address")
	flags.StringVar(&s.model, "model", "", "the model to use, for a provider that has several")
	flags.BoolVar(&s.noTest, "no-test", false, "save without trying it")
	for _, each := range all {
		if each.flags != nil {
			each.flags(command)
		}
	}
	return command
}

// key gets a credential from standard input, or else asks for it. It is "" if the user gives none.
func (s *setup) key(question string) (key string, err error) {
	switch {
	case s.interactive:
		key, err = s.secret(question)
	case s.keyOnStdin:
		var data []byte
		data, err = io.ReadAll(io.LimitReader(s.in, 1<<16))
		if key = strings.TrimSpace(text.Decode(data)); key == "" && err == nil {
			err = usageError{errors.New("standard input holds no key")}
		}
	}
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' || r == '\'' }) {
		return "", usageError{errors.New("that is not a key: it holds a space, a quote or an unusual character")}
	}
	return key, err
}

// change is what a section wants to save.
type change struct {
	// vars go to the .env file, so that the config holds no secret.
	vars map[string]string
	edit func(*config.Draft) error
}

// tryAndSave tries the config that a change would give, and then saves the change. After a failed
// trial nothing is saved unless the user says so: a mistyped key must not replace a good one.
func (s *setup) tryAndSave(wanted change, try func(*config.Config) error) error {
	origin := s.app.Config().Origin
	withVars := origin
	withVars.Environ = nil
	for name, value := range wanted.vars {
		withVars.Environ = append(withVars.Environ, name+"="+value)
	}
	withVars.Environ = append(withVars.Environ, origin.Environ...) // earlier entries win
	draft, err := config.NewDraft(withVars)
	if err != nil {
		return err
	}
	if err := wanted.edit(draft); err != nil {
		return err
	}
	candidate, err := draft.Validate()
	if err != nil {
		return err
	}
	if !s.noTest {
		if err := try(candidate); err != nil {
			s.say("The trial failed: %s", text.Visible(candidate.Known.Mask(err.Error())))
			if !s.confirm("Save it anyway?") {
				return errors.New("nothing was saved; --no-test saves without a trial")
			}
		}
	}
	return s.save(origin, wanted)
}

func (s *setup) save(origin config.Origin, wanted change) error {
	if len(wanted.vars) > 0 {
		if err := config.SaveVars(origin.Home, wanted.vars); err != nil {
			return err
		}
		s.say("Saved %s in %s.", strings.Join(slices.Sorted(maps.Keys(wanted.vars)), ", "), filepath.Join(origin.Home, ".env"))
	}
	saved, err := config.Edit(origin, wanted.edit)
	if err != nil {
		return err
	}
	s.say("Saved the settings in %s.", origin.Path)
	for name, value := range wanted.vars {
		if saved.Getenv(name) != value {
			s.app.Warn(name + " is also set in your environment, which comes first: unset it to use the saved value")
		}
	}
	return s.app.Use(saved) // a section that follows sees it
}
