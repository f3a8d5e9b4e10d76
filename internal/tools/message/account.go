package message

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/outbox"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

// Kind is a chat service that chela has built in.
type Kind struct {
	// Name is its key under channels, and Title its name for people.
	Name, Title string
	// Accounts returns the accounts in a config, by way of AccountsOf. It must not connect.
	Accounts func(*config.Config) []Account
	// Blank is a channel with no settings, which the docs ask to describe itself.
	Blank channel.Channel
	// Setup is what chela configure asks.
	Setup []Question
}

// Question is one key of a channel that chela configure asks for.
type Question struct {
	Key, Prompt string
	// Env, for a credential, is the variable that it is kept in.
	Env string
	// List says that the answer is a list, with commas between.
	List     bool
	Optional bool
}

// Account is one bot on one service.
type Account struct {
	Channel, ID string
	Settings    config.ChannelSettings
	Client      channel.Channel
	// Problem, if set, is why the account cannot be used.
	Problem error

	channel.Description
	// source is all that Client was made from. While it stays the same, so does the connection.
	source any
}

const (
	defaultAccount = "default"
	noChannel      = "no channel is configured; run chela configure --section channels"
)

// AccountsOf opens each enabled account of a channel's section, the default one first.
// open may fill in the settings, from getenv for one, which only serves the default account.
func AccountsOf[A interface{ Shared() config.ChannelSettings }](
	cfg *config.Config, top A, more config.MultiAccount[A],
	open func(settings *A, getenv func(string) string) (channel.Channel, error),
) (accounts []Account) {
	if !config.Or(top.Shared().Enabled, true) {
		return nil
	}
	ids := slices.Sorted(maps.Keys(more.Accounts))
	if len(ids) == 0 {
		ids = []string{defaultAccount}
	}
	if i := slices.Index(ids, cmp.Or(more.DefaultAccount, defaultAccount)); i > 0 {
		ids[0], ids[i] = ids[i], ids[0]
	}
	for i, id := range ids {
		settings, getenv := more.Accounts[id], cfg.Getenv
		inherit(&settings, top)
		if i > 0 {
			getenv = func(string) string { return "" }
		}
		if config.Or(settings.Shared().Enabled, true) {
			client, err := open(&settings, getenv)
			accounts = append(accounts, Account{ID: id, Settings: settings.Shared(), Client: client, Problem: err, source: settings})
		}
	}
	return accounts
}

// inherit fills the unset fields of a struct from another.
func inherit[T any](own *T, from T) {
	inheritFields(reflect.ValueOf(own).Elem(), reflect.ValueOf(from))
}

func inheritFields(own, from reflect.Value) {
	for i := range own.NumField() {
		if field := own.Field(i); field.Kind() == reflect.Struct {
			inheritFields(field, from.Field(i))
		} else if field.IsZero() {
			field.Set(from.Field(i))
		}
	}
}

// Credential fills in a credential that the config left out: from its file if one is named, else from fallback.
func Credential(cfg *config.Config, secret *config.Secret, file, fallback string) error {
	if *secret == "" && file != "" {
		content, err := os.ReadFile(cfg.Abs(file))
		if err != nil {
			return err
		}
		*secret = config.Secret(text.Decode(content))
	}
	*secret = config.Secret(strings.TrimSpace(cmp.Or(string(*secret), fallback)))
	return nil
}

// String names the account for people.
func (a *Account) String() string {
	if a.ID == defaultAccount {
		return a.Channel
	}
	return a.Channel + " (" + a.ID + ")"
}

// describe asks the client what it can do, and applies the account's own limits.
func (a *Account) describe() {
	a.Description = a.Client.Describe()
	a.Actions = actionsOf(a.Description)
	if limit := a.Settings.TextChunkLimit; limit > 0 {
		a.Format.Limit = min(limit, cmp.Or(a.Format.Limit, limit))
	}
	if !config.Or(a.Settings.Throttle, true) {
		a.AccountRate, a.ChatRate = channel.Rate{}, nil
	}
}

func (a *Account) route() outbox.Route {
	return outbox.Route{Channel: a.Channel, Account: a.ID, DefaultTo: string(a.Settings.DefaultTo), Sender: a.Client, Description: a.Description}
}

// accounts are all the accounts of one config, each channel's default one first.
type accounts []*Account

func (all accounts) channels() (names []string) {
	for _, account := range all {
		names = append(names, account.Channel)
	}
	return slices.Compact(names)
}

// find returns a usable account. The channel may be "" if there is only one, and the id for its default account.
func (all accounts) find(name, id string) (*Account, error) {
	names := all.channels()
	switch name = strings.ToLower(name); {
	case len(names) == 0:
		return nil, tool.Errorf(tool.Unavailable, noChannel)
	case name == "" && len(names) > 1:
		return nil, tool.Errorf(tool.Ambiguous, "channel is missing; give one of %s", strings.Join(names, ", "))
	case name == "":
		name = names[0]
	case !slices.Contains(names, name):
		return nil, tool.Errorf(tool.NotFound, "the channel %q is not configured; there is %s", name, strings.Join(names, ", "))
	}
	var ids []string
	for _, account := range all {
		switch {
		case account.Channel != name:
		case id != "" && id != account.ID:
			ids = append(ids, account.ID)
		case account.Problem != nil:
			return nil, &tool.Error{Code: tool.Unavailable, Err: fmt.Errorf("%s is not set up: %w", account, account.Problem)}
		default:
			return account, nil
		}
	}
	return nil, tool.Errorf(tool.NotFound, "%s has no account %q; it has %s", name, id, strings.Join(ids, ", "))
}
