// Package message is the message tool, and the way in from chat channels. Each built-in channel is a folder in it.
package message

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/outbox"
)

// Channels holds the accounts of the config in force.
type Channels struct {
	Kinds  []Kind
	Config func() *config.Config

	mu         sync.Mutex
	registered []Account // by the embedding program
	builtFrom  *config.Config
	built      accounts
	releasing  sync.WaitGroup
}

// Register adds a channel of the embedding program's.
func (c *Channels) Register(name string, client channel.Channel) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if name == "" || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		return fmt.Errorf("a channel needs a name of lower-case letters, digits, _ and -, not %q", name)
	}
	// The outbox and the pairing book have these two among their channels.
	if name == "webhook" || name == "node" ||
		slices.ContainsFunc(c.Kinds, func(kind Kind) bool { return kind.Name == name }) ||
		slices.ContainsFunc(c.registered, func(account Account) bool { return account.Channel == name }) {
		return fmt.Errorf("the channel name %q is taken", name)
	}
	c.registered, c.builtFrom = append(c.registered, Account{Channel: name, ID: defaultAccount, Client: client}), nil
	return nil
}

// build makes the accounts of a config. The lock is held.
func (c *Channels) build(cfg *config.Config) (all accounts) {
	for _, kind := range c.Kinds {
		for _, account := range kind.Accounts(cfg) {
			account.Channel = kind.Name
			all = append(all, &account)
		}
	}
	for _, account := range c.registered {
		if account.Settings = cfg.Channels.Custom[account.Channel]; config.Or(account.Settings.Enabled, true) {
			account.source = account.Settings
			all = append(all, &account)
		}
	}
	for _, account := range all {
		if account.Problem == nil {
			account.describe()
		}
	}
	return all
}

// current returns the accounts in force. One that a new config left as it was is the same *Account.
func (c *Channels) current() accounts {
	c.mu.Lock()
	defer c.mu.Unlock()
	cfg := c.Config()
	if cfg == c.builtFrom {
		return c.built
	}
	fresh := c.build(cfg)
	for _, old := range c.built {
		same := slices.IndexFunc(fresh, func(a *Account) bool {
			return a.Channel == old.Channel && a.ID == old.ID && reflect.DeepEqual(a.source, old.source)
		})
		if same >= 0 {
			fresh[same] = old
		} else {
			// Closing may wait for a listener that is itself waiting for the lock.
			c.releasing.Go(func() { c.release(old) })
		}
	}
	c.builtFrom, c.built = cfg, fresh
	return fresh
}

// release closes a built-in account's connection, which may be closed already. A registered channel lives until Close.
func (c *Channels) release(account *Account) {
	closer, ok := account.Client.(io.Closer)
	if ok && slices.ContainsFunc(c.Kinds, func(kind Kind) bool { return kind.Name == account.Channel }) {
		closer.Close()
	}
}

// Try checks the credentials of a config's default account, and returns the bot's name.
func (k Kind) Try(ctx context.Context, cfg *config.Config) (name string, err error) {
	all := k.Accounts(cfg)
	if len(all) == 0 {
		return "", errors.New("the channel is not enabled")
	}
	return all[0].Try(ctx)
}

// Any reports whether there is an account.
func (c *Channels) Any() bool { return len(c.current()) > 0 }

// Route finds the account that the outbox sends by.
func (c *Channels) Route(name, id string) (outbox.Route, error) {
	account, err := c.current().find(name, id)
	if err != nil {
		return outbox.Route{}, err
	}
	return account.route(), nil
}

// Close closes every connection.
func (c *Channels) Close() (err error) {
	c.mu.Lock()
	built, registered := c.built, c.registered
	c.mu.Unlock()
	c.releasing.Wait()
	for _, account := range built {
		c.release(account)
	}
	for _, account := range registered {
		if closer, ok := account.Client.(io.Closer); ok {
			err = errors.Join(err, closer.Close())
		}
	}
	return err
}
