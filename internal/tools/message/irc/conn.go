package irc

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/ergochat/irc-go/ircmsg"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/netguard"
	"github.com/chela/chela/internal/text"
)

const (
	// answerTime is how long the server may take to sign us in, or to answer a ping.
	answerTime = 45 * time.Second
	// maxReplies bounds what one exchange keeps: a large network lists tens of thousands of rooms.
	maxReplies = 2000
)

// conn is one signed-in connection.
type conn struct {
	socket net.Conn
	// done is closed when it has ended, and err then says why.
	done chan struct{}
	err  error
	// welcomed is closed once the server has accepted us.
	welcomed chan struct{}

	exchanging sync.Mutex // replies do not say what they answer, so one exchange runs at a time
	mu         sync.Mutex
	ownNick    string
	// standIn says that ownNick was made up, because the wanted one was taken.
	standIn bool
	pending *pending
}

// pending gathers the server's replies until it answers the ping with this token.
type pending struct {
	token    string
	replies  []ircmsg.Message
	answered chan struct{}
}

func command(name string, params ...string) ircmsg.Message {
	return ircmsg.MakeMessage(nil, "", name, params...)
}

// dial connects and signs in. hear gets each PRIVMSG.
func dial(ctx context.Context, settings config.IRCAccount, getenv func(string) string, hear func(line ircmsg.Message, ownNick string) error) (*conn, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	socket, err := netguard.Connect(ctx, getenv, net.JoinHostPort(settings.Host, strconv.Itoa(settings.Port)))
	if err != nil {
		return nil, channel.Fail(channel.Later, err)
	}
	if *settings.TLS {
		secured := tls.Client(socket, &tls.Config{ServerName: settings.Host})
		if err := secured.HandshakeContext(ctx); err != nil {
			socket.Close()
			return nil, channel.Fail(channel.Later, err)
		}
		socket = secured
	}
	c := &conn{socket: socket, done: make(chan struct{}), welcomed: make(chan struct{}), ownNick: settings.Nick}
	go c.read(hear)
	hello := []ircmsg.Message{command("NICK", settings.Nick), command("USER", cmp.Or(settings.Username, "chela"), "0", "*", cmp.Or(settings.Realname, "chela"))}
	if settings.Password != "" {
		hello = slices.Insert(hello, 0, command("PASS", string(settings.Password)))
	}
	if err = c.write(hello...); err == nil {
		select {
		case <-c.welcomed:
			return c, nil
		case <-c.done:
			err = c.err
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	c.close()
	if !channel.Is(err, channel.Refused) {
		err = channel.Fail(channel.Later, err)
	}
	return nil, err
}

// write sends whole lines, or none if one could not be written as a single command.
func (c *conn) write(lines ...ircmsg.Message) error {
	var out []byte
	for _, line := range lines {
		encoded, err := line.LineBytesStrict(true, 512)
		if err != nil {
			return channel.Fail(channel.Refused, fmt.Errorf("%s does not fit on an IRC line: %w", line.Command, err))
		}
		out = append(out, encoded...)
	}
	_ = c.socket.SetWriteDeadline(time.Now().Add(answerTime)) // it fails only if the write will
	_, err := c.socket.Write(out)
	return err
}

func (c *conn) read(hear func(ircmsg.Message, string) error) {
	defer close(c.done)
	defer c.socket.Close()
	lines := bufio.NewScanner(c.socket)
	for c.err == nil && lines.Scan() {
		raw := lines.Text()
		if !utf8.ValidString(raw) {
			raw = text.Decode(lines.Bytes())
		}
		if line, err := ircmsg.ParseLine(raw); err != nil {
			continue
		} else if line.Command == "PRIVMSG" {
			c.err = hear(line, c.nick())
		} else {
			c.err = c.handle(line)
		}
	}
	if c.err == nil {
		c.err = fmt.Errorf("the connection ended: %w", cmp.Or(lines.Err(), io.EOF))
	}
}

// handle deals with a line from the server. An error ends the connection.
func (c *conn) handle(line ircmsg.Message) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(line.Params) == 0 {
		return nil
	}
	last, signedIn := line.Params[len(line.Params)-1], isClosed(c.welcomed)
	switch code := line.Command; {
	case code == "PING":
		return c.write(command("PONG", line.Params...))
	case code == "ERROR":
		return fmt.Errorf("the server closed the connection: %s", last)
	case code == "001" && !signedIn:
		c.ownNick = line.Params[0]
		close(c.welcomed)
	case (code == "433" || code == "437") && !signedIn: // the nick is taken; every server allows nine characters
		c.ownNick = text.Head(c.ownNick, 6) + "_" + fold(rand.Text()[:2])
		c.standIn = true
		return c.write(command("NICK", c.ownNick))
	case (code == "432" || code == "464" || code == "465") && !signedIn:
		return channel.Fail(channel.Refused, refusal(line))
	case code == "NICK" && fold(line.Nick()) == fold(c.ownNick):
		c.ownNick, c.standIn = last, false
	case c.pending == nil:
	case code == "PONG" && last == c.pending.token:
		close(c.pending.answered)
		c.pending = nil
	case len(c.pending.replies) < maxReplies:
		c.pending.replies = append(c.pending.replies, line)
	}
	return nil
}

func refusal(line ircmsg.Message) error {
	return fmt.Errorf("the server says %q (%s)", strings.Join(line.Params[1:], ": "), line.Command)
}

// exchange sends commands and returns the server's replies. IRC acknowledges nothing, but a server
// takes commands in order: once it has answered a ping that follows them, any refusal has come too.
func (c *conn) exchange(ctx context.Context, lines ...ircmsg.Message) ([]ircmsg.Message, error) {
	c.exchanging.Lock()
	defer c.exchanging.Unlock()
	if !c.alive() {
		return nil, channel.Fail(channel.Later, c.err)
	}
	waiting := &pending{token: rand.Text(), answered: make(chan struct{})}
	c.mu.Lock()
	c.pending = waiting
	c.mu.Unlock()
	err := c.write(append(lines, command("PING", waiting.token))...)
	if channel.Is(err, channel.Refused) {
		return nil, err
	}
	if err == nil {
		select {
		case <-waiting.answered:
		case <-c.done:
			err = c.err
		case <-ctx.Done():
			err = ctx.Err()
		case <-time.After(answerTime):
			err = errors.New("the server stopped answering")
		}
	}
	if !isClosed(waiting.answered) {
		c.close() // late replies would be taken for the next exchange's
		return nil, channel.Fail(channel.Unknown, err)
	}
	for _, reply := range waiting.replies {
		// 422 only says that there is no message of the day, and 716 that someone takes no messages from strangers.
		if code, _ := strconv.Atoi(reply.Command); code >= 400 && code < 600 && code != 422 || code == 716 {
			return nil, channel.Fail(channel.Refused, refusal(reply))
		}
	}
	return waiting.replies, nil
}

// keepUp checks the connection, and ends it if there is no answer. It also asks for the
// wanted nick again, which after a break is often held for a while by our own last connection.
func (c *conn) keepUp(ctx context.Context, wanted string) {
	var ask []ircmsg.Message
	c.mu.Lock()
	if c.standIn {
		ask = append(ask, command("NICK", wanted))
	}
	c.mu.Unlock()
	_, _ = c.exchange(ctx, ask...) // if the nick is still taken, there is a next time
}

func (c *conn) nick() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ownNick
}

func (c *conn) alive() bool { return !isClosed(c.done) }

// quit says goodbye, and gives the server a moment to free the nick.
func (c *conn) quit() {
	if c.write(command("QUIT")) == nil {
		select {
		case <-c.done:
		case <-time.After(time.Second):
		}
	}
	c.close()
}

func (c *conn) close() {
	c.socket.Close()
	<-c.done
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
