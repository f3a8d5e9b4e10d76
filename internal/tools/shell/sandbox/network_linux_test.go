package sandbox_test

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/tools/shell/sandbox"
)

// These addresses exist only in the test's own network namespace, which has no way out.
const (
	public     = "93.184.215.14"
	private    = "10.77.0.1"
	nameServer = "10.77.0.53"
	linkLocal  = "169.254.77.1"
	private6   = "fd77::1"
)

// isolated reports whether this process has its own network. If not, it runs the test in one that has.
func isolated(t *testing.T) bool {
	if !playing("isolated") {
		attributes := &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
		if os.Geteuid() != 0 {
			attributes.Cloneflags |= syscall.CLONE_NEWUSER
			attributes.UidMappings, attributes.GidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}, []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
		}
		rerun(t, "^"+t.Name()+"$", "isolated", attributes)
		return false
	}
	if devices, err := net.Interfaces(); err != nil || len(devices) == 0 || devices[0].Flags&net.FlagUp != 0 {
		t.Fatal("this is not a new network namespace")
	}
	script := "link set lo up\n"
	for _, address := range []string{public, private, nameServer, linkLocal, private6} {
		script += "address add " + address + " dev lo\n"
	}
	setUp := exec.CommandContext(t.Context(), Need(t, "ip"), "-batch", "-")
	setUp.Stdin = strings.NewReader(script)
	Check(t, setUp.Run())
	resolvers := t.TempDir() + "/resolv.conf"
	Check(t, os.WriteFile(resolvers, []byte("nameserver "+nameServer+"\n"), 0o644))
	Check(t, syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""))
	Check(t, syscall.Mount(resolvers, "/etc/resolv.conf", "", syscall.MS_BIND, ""))
	for _, port := range []string{":80", ":53", ":3128", ":18789"} {
		listener, err := net.Listen("tcp", port)
		Check(t, err)
		t.Cleanup(func() { listener.Close() })
		go func() { _ = http.Serve(listener, http.NotFoundHandler()) }() // ends with the listener
	}
	return true
}

func dial(host string, port int) string {
	return fmt.Sprintf("s = socket(AF_INET6 if ':' in '%s' else AF_INET); s.connect(('%[1]s', %d))", host, port)
}

func TestAddresses(t *testing.T) {
	t.Parallel()
	if !isolated(t) {
		return
	}
	for _, ownSockets := range []bool{true, false} {
		open := func(settings string, env ...string) *Rig {
			r, support := New(t, `{agents:{defaults:{sandbox:{`+settings+`}}}}`, append(env, systemPath)...), sandbox.Probe()
			support.Sockets = support.Sockets && ownSockets
			r.App.Sandbox.Support = func() sandbox.Support { return support }
			return r
		}
		r := open("")
		for _, statement := range []string{dial(public, 80), dial("127.0.0.1", 80), dial("::1", 80), dial(nameServer, 53)} {
			python(r, statement, "passed")
		}
		for _, host := range []string{private, linkLocal, private6, "::ffff:" + private, nameServer} {
			python(r, dial(host, 80), "EACCES", "The sandbox blocked reaching", "sandbox.allowedAddresses", "elevated")
		}
		for _, host := range []string{"127.0.0.1", "127.0.0.2", "0.0.0.0", "::1", public} {
			python(r, dial(host, 18789), "EACCES", "chela's own port")
		}
		for _, statement := range []string{
			"socket().sendto(b'x', MSG_FASTOPEN, to)", "udp().sendto(b'x', to)", "udp().sendmsg([b'x'], [], 0, to)", "udp().connect(to)",
			"socket(AF_INET, SOCK_STREAM, 262)", "socket(AF_INET, SOCK_RAW, 1)", "socket(AF_PACKET, SOCK_RAW)", "socket(AF_VSOCK)",
			fmt.Sprintf(`u = udp(); call(%d, u.fileno(), b'x', 1, 0, b'\0\0\0\x50' + inet_aton(to[0]) + bytes(8), 16)`, syscall.SYS_SENDTO),
		} {
			Lacks(t, python(r, "to = ('"+private+"', 80); udp = lambda: socket(type=SOCK_DGRAM); "+statement, "E"), "passed", "Traceback")
		}
		Lacks(t, run(r, "/usr/sbin/ip address add 10.77.0.9 dev lo; /usr/sbin/ip address", private), "inet 10.77.0.9")
		if r.App.Sandbox.Support().Sockets {
			askNameServer(t, r)
			python(r, "s = socket(); s.listen(); print(s.getsockopt(SOL_SOCKET, SO_BINDTODEVICE, 16))", `b'lo\x00'`)
		} else {
			const get = "import urllib.request as u, urllib.error as f\n  try: u.urlopen('http://%s/')\n  except f.HTTPError as e: print(e.code)"
			python(r, fmt.Sprintf(get, public), "404")
			python(r, fmt.Sprintf(get, private), "403", "blocked reaching "+private)
		}

		r = open("", "HTTPS_PROXY=http://"+private+":3128")
		python(r, dial(private, 3128), "passed")
		python(r, dial(private, 80), "EACCES")
		python(open(`allowedAddresses:["10.77.0.0/24"]`), dial(private, 80), "passed")

		r = open(`network:"open"`)
		python(r, dial(private, 80)+"; socket(type=SOCK_DGRAM).sendto(b'x', ('"+private+"', 80))", "passed")
		python(r, dial("127.0.0.1", 18789), "EACCES")

		r = open(`network:"off"`)
		for _, statement := range []string{dial(public, 80), dial("127.0.0.1", 80), dial(nameServer, 53)} {
			python(r, statement, "EACCES", "sandbox.network is off")
		}
		python(r, "own = create_server(('127.0.0.1', 0)); socket().connect(own.getsockname())", "passed")
	}
}

func TestTheGatewayOfAnotherProcessIsRefused(t *testing.T) {
	t.Parallel()
	u := clitest.New(t, "")
	address, err := netip.ParseAddrPort(strings.TrimPrefix(u.Gateway().URL, "http://"))
	Check(t, err)
	r := u.Open(systemPath)
	python(r, dial("127.0.0.1", int(address.Port())), "EACCES", "chela's own port")
	python(r, "os.chdir('"+u.Home+"'); socket(AF_UNIX).connect('gateway.sock')", "EACCES")
}

// askNameServer resolves a name through the C library, which sends its queries with sendmmsg.
func askNameServer(t *testing.T, r *Rig) {
	server, err := net.ListenPacket("udp", nameServer+":53")
	Check(t, err)
	defer server.Close()
	go func() {
		for {
			packet := make([]byte, 512)
			size, from, err := server.ReadFrom(packet)
			if err != nil {
				return
			}
			packet[2], packet[3], packet = 0x81, 0x80, packet[:size] // an answer, with no error
			if packet[size-3] == 1 {                                 // to a question for an IPv4 address
				packet[7], packet = 1, append(packet, 0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4, 93, 184, 215, 14)
			}
			_, _ = server.WriteTo(packet, from) // the lookup would fail
		}
	}()
	works(r, "getent ahosts host.example.test", public)
}
