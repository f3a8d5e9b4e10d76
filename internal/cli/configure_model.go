package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/chela/chela/internal/agent"
	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/model"
	"github.com/chela/chela/internal/text"
)

const trialTimeout = 90 * time.Second

func modelSection() section {
	return section{name: "model", about: "the model that the agent talks through", run: configureModel}
}

func configureModel(ctx context.Context, s *setup) error {
	vendors := append(model.Vendors(s.app.Config()), model.Vendor{Name: "custom", KeyVariable: "CUSTOM_API_KEY"})
	var menu []option
	for _, each := range vendors {
		menu = append(menu, option{each.Name, cmp.Or(each.Model, map[string]string{"custom": "any OpenAI-compatible server"}[each.Name], "a local server")})
	}
	chosen, err := s.choose("Which provider's model should the agent use?", "--provider", s.provider, menu)
	if err != nil {
		return err
	}
	vendor, key, address, name := vendors[chosen], "", s.baseURL, cmp.Or(s.model, vendors[chosen].Model)
	if vendor.Name == "custom" {
		address, err = s.line("Its address, with /v1", address)
	}
	if err == nil && name == "" {
		name, err = s.line("The model's name", name)
	}
	if err == nil && vendor.KeyVariable != "" {
		key, err = s.key("API key (hidden; Enter leaves it as it is)")
	}
	if err != nil {
		return err
	}
	if name == "" || vendor.Name == "custom" && address == "" {
		return usageError{errors.New(vendor.Name + " needs --model, and a custom server --base-url")}
	}
	wanted := change{vars: map[string]string{}, edit: func(draft *config.Draft) error {
		err := draft.Set(config.Path{"agents", "defaults", "model", "primary"}, vendor.Name+"/"+name)
		if address != "" {
			err = errors.Join(err, draft.Set(config.Path{"models", "providers", vendor.Name, "baseUrl"}, address))
		}
		if key != "" {
			err = errors.Join(err, draft.Set(config.Path{"models", "providers", vendor.Name, "apiKey"}, "${"+vendor.KeyVariable+"}"))
		}
		return err
	}}
	if key != "" {
		wanted.vars[vendor.KeyVariable] = key
	}
	if err := s.tryAndSave(wanted, func(cfg *config.Config) error { return firstReply(ctx, s, cfg) }); err != nil {
		return err
	}
	s.say("chela agent starts a chat. chela configure also sets up web search and chat channels.")
	return nil
}

func firstReply(ctx context.Context, s *setup, cfg *config.Config) error {
	trial, err := app.Open(app.Options{Origin: s.app.Config().Origin, Warn: func(string) {}})
	if err != nil {
		return err
	}
	defer trial.Close()
	if err := trial.Use(cfg); err != nil {
		return err
	}
	s.say("Asking the model…")
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	reply, err := trial.Agent.Ask(ctx, agent.Question{Text: "You have just been set up as my assistant. Greet me in one short sentence."})
	if err == nil {
		s.say("%s: %s", reply.Model, text.Visible(text.Shorten(reply.Text, 400)))
	}
	return err
}
