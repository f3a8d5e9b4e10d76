// Package devices holds the tools nodes and canvas, and the gateway's side of the node protocol.
package devices

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/internal/pairing"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/tools/devices/wire"
	"github.com/chela/chela/tool"
)

// kind is the kind of a node's entry in the pairing book.
const kind = "node"

var errStopping = errors.New("the gateway is stopping")

// Hub knows the paired nodes and holds the connections of those that are online.
// Only the gateway's Hub has any. It is safe for concurrent use.
type Hub struct {
	Config func() *config.Config
	Store  *store.Store
	// Login returns the gateway's check of credentials.
	Login func() *daemon.Login
	// InGateway says that nodes can connect to this process.
	InGateway bool
	// Offline hears the label of each node that goes away.
	Offline func(label string)
	// Say tells the owner of a request to pair.
	Say func(string)

	entering sync.Mutex // keeps two devices from using one invitation

	mu      sync.Mutex
	links   map[string]*link // by node id
	stopped bool
	serving sync.WaitGroup
}

// profile is what the pairing book keeps of a node beside its id and name.
type profile struct {
	// Token is the node's own credential. It counts only together with the node's key.
	Token    string      `json:"token"`
	Client   wire.Client `json:"client"`
	Commands []string    `json:"commands"`
	Address  string      `json:"address"`
}

func profileOf(entry pairing.Entry) (p profile) {
	_ = json.Unmarshal([]byte(entry.Data), &p) // without a token the node cannot log in
	return p
}

// Node describes a paired node, or one that waits to be, with OpenClaw's field names.
type Node struct {
	ID   string `json:"nodeId"`
	Name string `json:"displayName"`
	// Label names the node in approvals and their rules. Unlike Name, it cannot be imitated.
	Label     string `json:"label"`
	RequestID string `json:"requestId,omitempty"`
	Platform  string `json:"platform"`
	Version   string `json:"version"`
	Address   string `json:"remoteIp"`
	Paired    bool   `json:"paired"`
	Connected bool   `json:"connected"`
	// Commands are those that it declared and policy allows; Blocked are the rest.
	Commands []string `json:"commands"`
	Blocked  []string `json:"blockedCommands"`

	link *link
}

func labelOf(entry pairing.Entry) string { return entry.Name + "@" + entry.ID[:min(12, len(entry.ID))] }

func (h *Hub) book() pairing.Book { return pairing.New(h.Store) }

// Nodes lists the paired nodes, or those that wait. It asks the book each time, so a revocation holds at once.
func (h *Hub) Nodes(paired bool) ([]Node, error) {
	entries, err := h.book().List(kind)
	settings := &h.Config().Gateway.Nodes
	nodes := []Node{}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, entry := range entries {
		if entry.Approved != paired {
			continue
		}
		n, p := Node{ID: entry.ID, Name: entry.Name, Label: labelOf(entry), Paired: paired, Commands: []string{}, Blocked: []string{}}, profileOf(entry)
		if !paired {
			n.RequestID = entry.Code
		} else if n.link = h.links[entry.ID]; n.link != nil {
			n.Connected, p = true, n.link.profile
		}
		n.Platform, n.Version, n.Address = p.Client.Platform, p.Client.Version, p.Address
		for _, command := range p.Commands {
			if refusal(settings, command) == nil {
				n.Commands = append(n.Commands, command)
			} else {
				n.Blocked = append(n.Blocked, command)
			}
		}
		nodes = append(nodes, n)
	}
	return nodes, err
}

func (n Node) answersTo(name string) bool {
	return name == n.Label || strings.EqualFold(n.Name, name) || name == n.Address || len(name) >= 6 && strings.HasPrefix(n.ID, strings.ToLower(name))
}

func (n Node) declares(command string) bool {
	return slices.Contains(n.Commands, command) || slices.Contains(n.Blocked, command)
}

// find returns the node that a name means. With no name it is the only one that has the command, if one is given.
func (h *Hub) find(name, command string) (Node, error) {
	all, err := h.Nodes(true)
	if err != nil {
		return Node{}, err
	}
	if len(all) == 0 {
		return Node{}, tool.Errorf(tool.NotFound, "no node is paired. The user can pair one with chela node invite.")
	}
	found := slices.DeleteFunc(slices.Clone(all), func(n Node) bool {
		return name != "" && !n.answersTo(name) || name == "" && command != "" && !n.declares(command)
	})
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1: // even if just one is online: what was meant for one machine must not land on another
		return Node{}, tool.Errorf(tool.Ambiguous, "say which node is meant: %s", labels(found))
	case name == "":
		return Node{}, tool.Errorf(tool.NotFound, "no node has %s. Paired: %s", command, labels(all))
	}
	return Node{}, tool.Errorf(tool.NotFound, "no paired node is called %q. Paired: %s", name, labels(all))
}

func labels(nodes []Node) string {
	var all []string
	for _, n := range nodes {
		all = append(all, fmt.Sprintf("%s (%s)", n.Label, n.presence()))
	}
	return strings.Join(all, ", ")
}

func (n Node) presence() string {
	if n.Connected {
		return "online"
	}
	return "offline"
}

// choose returns the node that a name means, if a command may be sent to it now.
func (h *Hub) choose(name, command string) (Node, error) {
	if !h.InGateway {
		return Node{}, tool.Errorf(tool.Unavailable, "nodes connect to the gateway, and none is running. The user can start it with chela gateway.")
	}
	if err := refusal(&h.Config().Gateway.Nodes, command); err != nil {
		return Node{}, err
	}
	n, err := h.find(name, command)
	switch {
	case err != nil:
		return n, err
	case !n.Connected:
		return n, tool.Errorf(tool.Unavailable, "the node %s is offline", n.Label)
	case !n.declares(command):
		return n, tool.Errorf(tool.Unavailable, "the node %s does not have %s. It has: %s", n.Label, command, strings.Join(n.Commands, ", "))
	}
	return n, nil
}

// invoke runs a command on a node. It chooses anew, since an approval may have come between plan and run.
func (h *Hub) invoke(ctx context.Context, id, command string, params any, timeout time.Duration) (json.RawMessage, error) {
	n, err := h.choose(id, command)
	if err != nil {
		return nil, err
	}
	return n.link.invoke(ctx, command, params, timeout)
}

func (h *Hub) heartbeat() time.Duration {
	return time.Duration(cmp.Or(h.Config().Gateway.Nodes.HeartbeatMs, 15_000)) * time.Millisecond
}

// Routes adds the node page, and the root, which nodes dial.
func (h *Hub) Routes(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", h.accept)
	mux.HandleFunc("GET /node/{file...}", servePage)
}

func (h *Hub) accept(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Upgrade") == "" {
		http.NotFound(w, r)
		return
	}
	// The gateway has checked Origin, and knows the names of its proxies.
	socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return
	}
	defer func() { _ = socket.CloseNow() }() // it may be closed already
	l, hello := h.handshake(r, socket)
	if l == nil || !h.attach(l) {
		return
	}
	defer h.detach(l)
	l.serve(hello, h.heartbeat(), func() bool {
		entry, found, err := h.book().Get(kind, "", l.id)
		return err != nil || found && entry.Approved // each command asks the book too, and fails with it
	})
}

func (h *Hub) attach(l *link) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stopped {
		return false
	}
	if older := h.links[l.id]; older != nil {
		older.end(errReplaced)
	}
	if h.links == nil {
		h.links = map[string]*link{}
	}
	h.links[l.id] = l
	h.serving.Add(1)
	return true
}

func (h *Hub) detach(l *link) {
	defer h.serving.Done()
	h.Offline(l.label)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.links[l.id] == l {
		delete(h.links, l.id)
	}
}

// Serve waits for the context to end, and then ends every connection.
func (h *Hub) Serve(ctx context.Context) {
	<-ctx.Done()
	h.mu.Lock()
	h.stopped = true
	for _, l := range h.links {
		l.end(errStopping)
	}
	h.mu.Unlock()
	h.serving.Wait()
}
