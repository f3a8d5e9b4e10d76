package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/web/search"
)

func webSection() section {
	return section{name: "web", about: "a search provider", run: configureWeb}
}

func configureWeb(ctx context.Context, s *setup) error {
	vendors := search.Vendors()
	var menu []option
	for _, each := range vendors {
		menu = append(menu, option{each.ID, each.About})
	}
	chosen, err := s.choose("Which provider should web_search use?", "--provider", s.provider, menu)
	if err != nil {
		return err
	}
	vendor := vendors[chosen]
	key, address, err := askForAccount(s, vendor)
	if err != nil {
		return err
	}
	wanted := change{vars: map[string]string{}}
	settings := map[string]string{"baseUrl": address, "model": s.model}
	if key != "" {
		// The config names the variable, so that no older key, there or under another name, comes before this one.
		// That is also why an OpenRouter key is saved as Perplexity's: it is told by its prefix.
		wanted.vars[vendor.KeyVars[0]], settings["apiKey"] = key, "${"+vendor.KeyVars[0]+"}"
	}
	wanted.edit = func(draft *config.Draft) error {
		err := draft.Set(config.Path{"tools", "web", "search", "provider"}, vendor.ID)
		if enabled := (config.Path{"tools", "web", "search", "enabled"}); draft.Get(enabled) != nil {
			err = errors.Join(err, draft.Set(enabled, true))
		}
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			if settings[name] != "" {
				err = errors.Join(err, draft.Set(config.Path{"plugins", "entries", vendor.Entry, "config", "webSearch", name}, settings[name]))
			}
		}
		return err
	}
	return s.tryAndSave(wanted, func(cfg *config.Config) error {
		s.say("Trying %s…", vendor.ID)
		hits, err := s.app.Search(cfg).Try(ctx, vendor)
		if err == nil {
			s.say("It works: a search gave %s.", text.Count(hits, "result"))
		}
		return err
	})
}

// askForAccount gets a vendor's key and address. Either is empty if the present one is to stay.
func askForAccount(s *setup, vendor search.Vendor) (key, address string, err error) {
	ready := s.app.Search(s.app.Config()).Lacks(vendor) == ""
	if len(vendor.KeyVars) > 0 {
		question := "API key (hidden)"
		if ready || vendor.SelfHosted {
			question = "API key (hidden; Enter leaves it as it is)"
		}
		if key, err = s.key(question); err != nil {
			return "", "", err
		}
	} else if s.keyOnStdin {
		return "", "", usageError{fmt.Errorf("%s takes no key", vendor.ID)}
	}
	address = s.baseURL
	if vendor.SelfHosted && key == "" {
		if address, err = s.line("Address of your own server (Enter leaves it as it is)", address); err != nil {
			return "", "", err
		}
	}
	link, err := url.Parse(address)
	switch {
	case address != "" && (err != nil || link.Host == "" || link.Scheme != "http" && link.Scheme != "https"):
		return "", "", usageError{errors.New("the address must start with http:// or https://")}
	case ready || key != "" || vendor.SelfHosted && address != "":
		return key, address, nil
	case len(vendor.KeyVars) == 0:
		return "", "", usageError{fmt.Errorf("%s needs an address: give it with --base-url", vendor.ID)}
	}
	return "", "", usageError{fmt.Errorf("%s needs a key: give it with --key-stdin, or set %s", vendor.ID, vendor.KeyVars[0])}
}
