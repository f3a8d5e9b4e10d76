package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/workspace"
)

const (
	systemPaths = "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /proc /sys /snap /nix/store /nix/var/nix/profiles /gnu/store /home/linuxbrew/.linuxbrew" +
		" /var/lib/dpkg /var/lib/apt /var/lib/rpm /var/lib/pacman /var/lib/ca-certificates /var/cache/fontconfig /var/cache/man" +
		" /run/systemd/resolve /run/resolvconf /run/current-system /etc/resolv.conf /etc/localtime" +
		" /System/Library /System/Cryptexes /Library /Applications /var/db/timezone /var/db/dyld /var/select"
	// rootsSecrets are closed to other users by their modes. Root owns them, and needs no capability to read them.
	rootsSecrets = "/etc/shadow /etc/shadow- /etc/gshadow /etc/gshadow- /etc/ssh /etc/ssl/private /etc/sudoers /etc/sudoers.d /etc/krb5.keytab" +
		" /etc/NetworkManager /etc/wireguard /etc/openvpn /etc/letsencrypt /etc/kubernetes /etc/rancher /etc/credstore /etc/apt/auth.conf /etc/apt/auth.conf.d"
)

// grants are the real paths that a policy opens, each with all beneath it.
type grants struct {
	write, read []string
	// list holds directories whose names may be read, but not their files.
	list []string

	// closed paths are left out of any directory that holds them.
	closed []string
	// witnesses show when the grants no longer fit: the kernel ties a rule to a file, not to its name.
	witnesses []witness
}

type witness struct {
	path string
	// content says that a change to it counts too, not only its replacement.
	content bool
	stamp   [2]uint64
}

func (w witness) look() (stamp [2]uint64) {
	var stat unix.Stat_t
	if unix.Stat(w.path, &stat) == nil {
		if stamp[0] = stat.Ino; w.content {
			stamp[1] = uint64(stat.Mtim.Nano())
		}
	}
	return stamp
}

func (g *grants) watch(path string, content bool) {
	w := witness{path: path, content: content}
	w.stamp = w.look()
	g.witnesses = append(g.witnesses, w)
}

func (g *grants) stale() bool {
	return slices.ContainsFunc(g.witnesses, func(w witness) bool { return w.look() != w.stamp })
}

func grantsFor(policy Policy, temp, cache string) *grants {
	g := &grants{}
	for _, path := range []string{policy.UserHome, policy.State} {
		if real, err := workspace.RealPath(path); err == nil {
			g.closed = append(g.closed, real)
		}
	}
	if os.Geteuid() == 0 {
		g.closed = append(g.closed, strings.Fields(rootsSecrets)...)
	}
	for _, path := range append([]string{policy.Workspace, temp, cache}, policy.Writable...) {
		g.allowWrite(path)
	}
	g.allowRepository(policy.Workspace)
	for path := range strings.FieldsSeq(systemPaths) {
		g.allowRead(path)
	}
	g.watch("/etc/resolv.conf", false)
	for _, path := range policy.Readable {
		g.allowRead(path)
		g.watch(path, false)
	}
	g.allowGitConfig(policy)
	g.allowToolchains(policy)
	g.allowSettings(policy)
	return g
}

func under(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return workspace.Contains(dir, path) })
}

// resolve finds an existing path's real one. It fails for a path that passes
// through what commands can write, where they could have laid a link to anything.
func (g *grants) resolve(path string) (real string, ok bool) {
	if !filepath.IsAbs(path) || unix.Access(path, unix.F_OK) != nil {
		return "", false
	}
	real = "/"
	for rest, links := path, 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(real, part)
		if next == real {
			continue
		}
		if under(g.write, next) {
			return "", false
		}
		target, err := os.Readlink(next)
		if err != nil {
			real = next
			continue
		}
		if links++; links > 40 {
			return "", false
		}
		if rest = target + "/" + rest; filepath.IsAbs(target) {
			real = "/"
		}
	}
	return real, true
}

func (g *grants) holdsClosed(dir string) bool {
	return slices.ContainsFunc(g.closed, func(closed string) bool { return workspace.Contains(dir, closed) })
}

func (g *grants) allowWrite(path string) {
	if real, ok := g.resolve(path); ok && !g.holdsClosed(real) {
		g.write = append(g.write, real)
	}
	g.watch(path, false)
}

func (g *grants) allowRead(path string) {
	if real, ok := g.resolve(path); ok && !under(g.read, real) {
		g.carve(real)
	}
}

// carve opens a real path, except for the closed paths in it.
func (g *grants) carve(path string) {
	if !g.holdsClosed(path) {
		g.read = append(g.read, path)
		return
	}
	if slices.Contains(g.closed, path) {
		return
	}
	if path == "/etc" {
		g.list = append(g.list, path)
	}
	g.watch(path, true)
	entries, _ := os.ReadDir(path) // what cannot be listed stays closed
	for _, entry := range entries {
		if entry.Type()&os.ModeSymlink == 0 {
			g.carve(filepath.Join(path, entry.Name()))
		}
	}
}
