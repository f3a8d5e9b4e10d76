// Package irc is the channel for IRC. One connection carries both directions.
package irc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/ergochat/irc-go/ircmsg"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/channel/markdown"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/tools/message"
)

const (
	maxTarget, maxNick = 50, 30
	// maxText is what is left of a 512-byte line once the server has put the longest
	// likely nick!user@host before it, and a reply the nick that it answers.
	maxText = 512 - len(":!@ PRIVMSG  :\r\n") - (maxNick + 11 + 63) - maxTarget - (maxNick + len(": "))
	// pingEvery is how often a connection is checked, since a broken one may never say so.
	pingEvery = time.Minute
)

// Kind is IRC.
func Kind() message.Kind {
	return message.Kind{Name: "irc", Title: "IRC", Blank: &client{}, Accounts: accounts, Setup: []message.Question{
		{Key: "host", Prompt: "The server, such as irc.libera.chat"},
		{Key: "nick", Prompt: "The bot's nick"},
		{Key: "channels", Prompt: "Rooms to join, with commas between", List: true, Optional: true},
		{Key: "password", Prompt: "The server's password, if it has one", Env: "IRC_PASSWORD", Optional: true},
	}}
}

func accounts(cfg *config.Config) []message.Account {
	section := cfg.Channels.IRC
	if section == nil {
		return nil
	}
	servers, clients := map[string]bool{}, []*client{}
	all := message.AccountsOf(cfg, section.IRCAccount, section.MultiAccount, func(s *config.IRCAccount, getenv func(string) string) (channel.Channel, error) {
		secure := config.Or(s.TLS, getenv("IRC_TLS") != "false" && getenv("IRC_TLS") != "0")
		port, _ := strconv.Atoi(getenv("IRC_PORT")) // unset is 0
		s.Host, s.Nick, s.TLS = cmp.Or(s.Host, getenv("IRC_HOST")), cmp.Or(s.Nick, getenv("IRC_NICK")), &secure
		if s.Port = cmp.Or(s.Port, port); s.Port == 0 {
			s.Port = map[bool]int{true: 6697, false: 6667}[secure]
		}
		if s.Channels == nil {
			s.Channels = strings.FieldsFunc(getenv("IRC_CHANNELS"), func(r rune) bool { return r == ',' })
		}
		s.NickServ.Password = cmp.Or(s.NickServ.Password, config.Secret(getenv("IRC_NICKSERV_PASSWORD")))
		if s.Host == "" || !isName(s.Nick) {
			return nil, errors.New("set host, and a nick of one word")
		}
		err := message.Credential(cfg, &s.Password, s.PasswordFile, getenv("IRC_PASSWORD"))
		opened := &client{settings: *s, getenv: cfg.Getenv}
		servers[fold(s.Host)], clients = true, append(clients, opened)
		return opened, err
	})
	// One nick!user@host may be two people on two networks, and owners are listed for the whole channel.
	if len(servers) > 1 {
		for _, each := range clients {
			each.idSuffix = "@" + fold(each.settings.Host)
		}
	}
	return all
}

type client struct {
	settings config.IRCAccount
	getenv   func(string) string
	// idSuffix ends each sender's id.
	idSuffix string
	inbox    atomic.Pointer[channel.Inbox]

	mu     sync.Mutex
	conn   *conn
	closed bool
}

func (c *client) Describe() channel.Description {
	return channel.Description{
		Format:      markdown.Format{Style: markdown.Style{Escape: printable}, Limit: maxText, OneLine: true},
		Targets:     "#room or nick",
		AccountRate: channel.Rate{Every: 2 * time.Second, Burst: 4}, // RFC 1459's flood control
		Actions:     c.actions(),
	}
}

// printable drops control characters, with which text could start a CTCP request or hide in colour codes.
func printable(text string, _ markdown.Mark) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return -1
		}
		return r
	}, strings.ReplaceAll(text, "\t", "    "))
}

// isName reports whether a word names one nick or room: not several, nor a mask that stands for many.
func isName(word string) bool {
	return word != "" && word != "0" && len(word) <= maxTarget && !strings.ContainsAny(word[:1], ":$@%~") &&
		!strings.ContainsFunc(word, func(r rune) bool { return unicode.IsControl(r) || strings.ContainsRune(" ,*?", r) })
}

func isRoom(name string) bool { return name != "" && strings.ContainsAny(name[:1], "#&+!") }

// fold lowers the ASCII letters, which are the same name under every server's case mapping.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII {
			return unicode.ToLower(r)
		}
		return r
	}, name)
}

// nickOf returns the nick in a nick!user@host.
func nickOf(id string) string {
	nick, _, _ := strings.Cut(id, "!")
	return nick
}

func (c *client) Resolve(target string) (channel.Address, error) {
	if target = strings.TrimPrefix(strings.TrimPrefix(target, "channel:"), "user:"); !isRoom(target) {
		target = nickOf(target)
	}
	if !isName(target) {
		return channel.Address{}, errors.New("give one #room or nick")
	}
	return channel.Address{To: fold(target)}, nil
}

// Send returns no id, as IRC has none. A reply starts with the nick that ReplyTo starts with.
func (c *client) Send(ctx context.Context, part channel.Part) (string, error) {
	line := printable(part.Text, markdown.Mark{})
	if nick := nickOf(part.ReplyTo); isName(nick) && len(nick) <= maxNick && isRoom(part.To) {
		line = nick + ": " + line
	}
	_, err := c.exchange(ctx, command("PRIVMSG", part.To, line))
	return "", err
}

func (c *client) Listen(ctx context.Context, inbox channel.Inbox) error {
	// It stays set between calls, in which a send may be what reconnects.
	c.inbox.Store(&inbox)
	connection, err := c.connect(ctx)
	if err != nil {
		return err
	}
	inbox.Connected()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-connection.done:
			return connection.err
		case <-time.After(pingEvery):
			connection.keepUp(ctx, c.settings.Nick)
		}
	}
}

// hear passes on a PRIVMSG.
func (c *client) hear(line ircmsg.Message, ownNick string) error {
	inbox := c.inbox.Load()
	if inbox == nil || len(line.Params) != 2 || !strings.Contains(line.Source, "!") || fold(line.Nick()) == fold(ownNick) {
		return nil
	}
	to, text := line.Params[0], line.Params[1]
	if action, ok := strings.CutPrefix(text, "\x01ACTION "); ok {
		text = "* " + line.Nick() + " " + action
	} else if strings.HasPrefix(text, "\x01") {
		return nil
	}
	// IRC never delivers twice, so any fresh id serves. This one tells a reply whom to address.
	in := channel.Incoming{ID: line.Nick() + "!" + rand.Text(), SenderID: line.Source + c.idSuffix, SenderName: line.Nick(), Group: isRoom(to)}
	switch {
	case in.Group:
		in.To = fold(to)
	case fold(to) == fold(ownNick):
		in.To = fold(line.Nick())
	default: // an operator's broadcast
		return nil
	}
	if in.Text, in.Mentioned = withoutMention(printable(text, markdown.Mark{}), ownNick, c.settings.Nick); in.Text == "" {
		return nil
	}
	return (*inbox).Receive(in)
}

// withoutMention drops a leading "nick:", and reports whether any word is one of the nicks.
func withoutMention(text string, nicks ...string) (rest string, mentioned bool) {
	between := func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("[]\\`_^{|}-", r)
	}
	text = strings.TrimSpace(text)
	for i, word := range strings.FieldsFunc(text, between) {
		for _, nick := range nicks {
			if fold(word) != fold(nick) {
				continue
			}
			if after, ok := strings.CutPrefix(strings.TrimPrefix(text, "@"), word); ok && i == 0 {
				text = cmp.Or(strings.TrimLeft(after, ":, "), text)
			}
			return text, true
		}
	}
	return text, false
}

// Check signs in on a connection of its own, and joins nothing.
func (c *client) Check(ctx context.Context) (string, error) {
	connection, err := dial(ctx, c.settings, c.getenv, func(ircmsg.Message, string) error { return nil })
	if err != nil {
		return "", err
	}
	defer connection.quit()
	return fmt.Sprintf("%s on %s", connection.nick(), c.settings.Host), nil
}

// connect returns the connection, making one if there is none.
func (c *client) connect(ctx context.Context) (*conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, channel.Fail(channel.Later, errors.New("the account was closed"))
	}
	if c.conn != nil && c.conn.alive() {
		return c.conn, nil
	}
	connection, err := dial(ctx, c.settings, c.getenv, c.hear)
	if err != nil {
		return nil, err
	}
	var opening []ircmsg.Message
	if services := c.settings.NickServ; services.Password != "" && config.Or(services.Enabled, true) {
		opening = append(opening, command("PRIVMSG", cmp.Or(services.Service, "NickServ"), "IDENTIFY "+c.settings.Nick+" "+string(services.Password)))
	}
	for _, room := range c.settings.Channels {
		opening = append(opening, command("JOIN", strings.Fields(room)...))
	}
	// A room that turns the bot away must not cost it the others. A send there says what is wrong.
	if _, err := connection.exchange(ctx, opening...); !connection.alive() {
		return nil, channel.Fail(channel.Later, cmp.Or(err, connection.err))
	}
	c.conn = connection
	return connection, nil
}

func (c *client) exchange(ctx context.Context, lines ...ircmsg.Message) ([]ircmsg.Message, error) {
	connection, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	return connection.exchange(ctx, lines...)
}

// Close leaves the server.
func (c *client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed = true; c.conn != nil {
		c.conn.quit()
	}
	return nil
}
