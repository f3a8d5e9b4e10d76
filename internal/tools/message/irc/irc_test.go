package irc_test

import (
	"bufio"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/clitest/channeltest"
	"github.com/chela/chela/internal/model/modeltest"
	"github.com/chela/chela/internal/tools/message/irc"
)

func TestMain(m *testing.M) { clitest.Main(m) }

const password = "the-server-password"

// server is a real ngircd on loopback.
type server struct {
	t       *testing.T
	port    int
	config  string
	process *exec.Cmd
}

var portsTried atomic.Int32

// unusedPort stays below the ports that the system hands out, so that nothing takes
// it before ngircd starts or while it restarts.
func unusedPort(t *testing.T) int {
	for range 100 {
		port := 20000 + (os.Getpid()*20+int(portsTried.Add(1)))%10000
		syscall.ForkLock.RLock() // a child that another test starts must not hold the listener open
		free, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err == nil {
			err = free.Close()
		}
		syscall.ForkLock.RUnlock()
		if err == nil {
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

func newServer(t *testing.T) *server {
	t.Parallel()
	s := &server{t: t, port: unusedPort(t), config: filepath.Join(t.TempDir(), "ngircd.conf")}
	Check(t, os.WriteFile(s.config, fmt.Appendf(nil, "[Global]\nName = irc.test\nInfo = test\nListen = 127.0.0.1\nPorts = %d\nPassword = %s\nMotdPhrase = hi\n"+
		"[Limits]\nMaxPenaltyTime = 0\nMaxConnectionsIP = 0\n[Options]\nDNS = no\nIdent = no\nPAM = no\n", s.port, password), 0o644))
	s.start()
	t.Cleanup(s.stop)
	return s
}

func (s *server) start() {
	program := "/usr/sbin/ngircd" // which is not on every user's PATH
	if _, err := os.Stat(program); err != nil {
		program = Need(s.t, "ngircd")
	}
	s.process = exec.Command(program, "--nodaemon", "--config", s.config)
	Check(s.t, s.process.Start())
	Eventually(s.t, "ngircd listens", func() bool {
		conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", s.port))
		return err == nil && conn.Close() == nil
	})
}

func (s *server) stop() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

func (s *server) channel(more string) string {
	return fmt.Sprintf(`channels: {irc: {host: "127.0.0.1", port: %d, tls: false, nick: "crab", password: %q, channels: ["#Sea"], throttle: false, %s}}`, s.port, password, more)
}

// person is someone else on the server.
type person struct {
	t     *testing.T
	conn  net.Conn
	mu    sync.Mutex
	lines []string
}

func (s *server) join(nick, user string) *person {
	conn, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", s.port))
	Check(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	p := &person{t: s.t, conn: conn}
	go func() {
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			p.mu.Lock()
			p.lines = append(p.lines, lines.Text())
			p.mu.Unlock()
		}
	}()
	p.say("PASS " + password + "\r\nNICK " + nick + "\r\nUSER " + user + " 0 * :Alice")
	p.await(" 001 ")
	p.say("JOIN #sea")
	p.await(" 366 ")
	return p
}

func (p *person) say(line string) {
	_, err := fmt.Fprint(p.conn, line+"\r\n")
	Check(p.t, err)
}

func (p *person) heard(want string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.lines), func(line string) bool { return !strings.Contains(strings.ToLower(line), strings.ToLower(want)) })
}

func (p *person) await(want string) string {
	p.t.Helper()
	Eventually(p.t, "someone hears "+want, func() bool { return len(p.heard(want)) > 0 })
	return p.heard(want)[0]
}

func TestProperty(t *testing.T) {
	channeltest.Property(t, irc.Kind().Blank.Describe().Format, func(line string) (string, error) { return line, nil })
}

func TestTextStaysTextAndIsNotCut(t *testing.T) {
	s := newServer(t)
	alice, r := s.join("alice", "alice"), New(t, "{"+s.channel("")+"}")
	long := strings.Repeat("汉😀", 300)
	r.OK("message", Args{"action": "send", "target": "#SEA", "message": "**hi**\r\nQUIT :bye\r\x01VERSION\x01\n\n" + long + "\n\nend"}, "Sent to irc #sea.")
	alice.await("PRIVMSG #sea :end")
	var texts []string
	for _, line := range alice.heard("PRIVMSG") {
		texts = append(texts, strings.SplitN(line, " :", 2)[1])
	}
	if got := strings.Join(texts, ""); got != "hiQUIT :byeVERSION"+long+"end" || texts[1] != "QUIT :bye" {
		t.Fatalf("got %q", texts)
	}
	r.Fails("message", Args{"action": "send", "target": "nobody", "message": "hi"}, "Failed", "401")
	for _, target := range []string{"#a,#b", "alice :x\r\nQUIT", "$*.test", "#*.test"} {
		r.Fails("message", Args{"action": "send", "target": target, "message": "hi"}, "not a target")
	}
	r.Fails("message", Args{"action": "channel-edit", "target": "#sea", "topic": "x\r\nQUIT"}, "does not fit on an IRC line")
	r.Fails("message", Args{"action": "react", "target": "#sea"}, "irc cannot do react. It can do: addParticipant, broadcast")
	r.Fails("message", Args{"action": "send", "target": "#sea", "buffer": "aGk="}, "cannot carry files")
}

func TestEveryAction(t *testing.T) {
	s := newServer(t)
	r := New(t, "{"+s.channel("actions: {moderation: true, roles: true}")+"}")
	r.Caller.Session = ""
	r.OK("message", Args{"action": "channel-list"}, "#Sea") // being first there makes the bot an operator
	alice := s.join("alice", "alice")
	untried := maps.Clone(irc.Kind().Blank.Describe().Actions)
	delete(untried, "channel-list")
	for _, c := range []struct{ action, args, result, heard string }{
		{"reply", `"target": "#sea", "replyTo": "alice", "message": "hi"`, "Sent", ":alice: hi"},
		{"channel-edit", `"target": "#sea", "topic": "tides today"`, "Done", "TOPIC #sea :tides today"},
		{"channel-info", `"target": "#sea"`, "tides today", ""},
		{"permissions", `"target": "#sea"`, "@crab", ""},
		{"member-info", `"userId": "alice"`, "~alice 127.0.0.1", ""},
		{"role-add", `"target": "#sea", "userId": "alice", "roleId": "voice"`, "Done", "+v alice"},
		{"role-remove", `"target": "#sea", "userId": "alice", "roleId": "voice"`, "Done", "-v alice"},
		{"ban", `"target": "#sea", "userId": "eve"`, "Done", "+b eve!*@*"},
		{"set-presence", `"status": "asleep"`, "Done", ""},
		{"set-profile", `"name": "lobster"`, "Done", "NICK :lobster"},
		{"kick", `"target": "#sea", "userId": "alice", "reason": "no shells"`, "Done", "KICK #sea alice :no shells"},
		{"channel-create", `"name": "reef"`, "Done", ""},
		{"addParticipant", `"target": "#reef", "userId": "alice"`, "Done", "INVITE alice #reef"},
		{"leaveGroup", `"target": "#reef"`, "Done", ""},
	} {
		r.OK("message", `{"action": "`+c.action+`", `+c.args+`}`, c.result)
		alice.await(c.heard)
		delete(untried, c.action)
	}
	alice.say("WHOIS lobster")
	alice.await("lobster :asleep")
	r.Fails("message", Args{"action": "leaveGroup", "target": "#reef"}, "403")
	r.Fails("message", Args{"action": "removeParticipant", "target": "#sea", "userId": "alice"}, "441")
	if delete(untried, "removeParticipant"); len(untried) > 0 {
		t.Fatalf("not tried: %v", slices.Collect(maps.Keys(untried)))
	}
}

func TestConversationSurvivesARestartOfTheServer(t *testing.T) {
	s := newServer(t)
	model := modeltest.New(t, func(r modeltest.Request) modeltest.Answer {
		return modeltest.Say("heard " + r.Last().Text[strings.LastIndex(r.Last().Text, "\n")+1:])
	})
	alice := s.join("alice", "alice")
	clitest.New(t, "{"+model.Config()+`, commands: {ownerAllowFrom: ["irc:alice!~alice@127.0.0.1"]}, `+s.channel(`groups: {"#SEA": {}}`)+"}").Gateway()
	alice.await(":crab!~chela@127.0.0.1 JOIN")
	alice.say("PRIVMSG #sea :crabs are not the bot\r\nPRIVMSG #sea :Crab: one")
	alice.await("PRIVMSG #sea :alice: heard one")

	s.stop()
	s.start()
	impostor := s.join("alice", "eve")
	impostor.await("crab") // in the room's names, or joining
	impostor.say("PRIVMSG crab :two")
	impostor.await("chela pairing approve")
	if requests := model.Requests(); len(requests) != 1 {
		t.Fatalf("%d turns ran", len(requests))
	}
}

func TestAnOwnerOnOneServerIsNoneOnAnother(t *testing.T) {
	s := newServer(t)
	model := modeltest.New(t, func(modeltest.Request) modeltest.Answer { return modeltest.Say("at your service") })
	alice := s.join("alice", "alice")
	clitest.New(t, "{"+model.Config()+`, commands: {ownerAllowFrom: ["irc:alice!~alice@127.0.0.1@127.0.0.1", "irc:alice!~alice@127.0.0.1"]}, `+
		s.channel(`accounts: {home: {}, away: {host: "localhost", nick: "lobster"}}`)+"}").Gateway()
	alice.await(":crab!~chela@127.0.0.1 JOIN")
	alice.await(":lobster!~chela@127.0.0.1 JOIN")
	alice.say("PRIVMSG crab :hello\r\nPRIVMSG lobster :hello")
	Contains(t, alice.await("at your service"), ":crab!")
	Contains(t, alice.await("alice!~alice@127.0.0.1@localhost"), ":lobster!")
}

func TestReloadReconnectsUnderTheSameNick(t *testing.T) {
	s := newServer(t)
	alice, u := s.join("alice", "alice"), clitest.New(t, "{"+s.channel("")+"}")
	u.Gateway()
	alice.await(":crab!~chela@127.0.0.1 JOIN")
	u.Put(filepath.Join(u.Home, "config.json"), "{"+s.channel(`username: "shell"`)+"}")
	alice.await(":crab!~shell@127.0.0.1 JOIN")
}

func TestDoctor(t *testing.T) {
	s := newServer(t)
	s.join("crab", "squatter")
	Contains(t, fmt.Sprint(New(t, "{"+s.channel("")+"}").App.Check(t.Context())), "irc ok signed in as crab_")
	Contains(t, fmt.Sprint(New(t, "{"+strings.Replace(s.channel(""), password, "wrong", 1)+"}").App.Check(t.Context())), "irc fail", "Bad password")
}
