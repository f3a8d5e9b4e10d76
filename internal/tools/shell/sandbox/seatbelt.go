package sandbox

import (
	"fmt"
	"strings"
)

const seatbeltBase = `(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata ipc-posix-sem ipc-posix-shm pseudo-tty user-preference-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow signal process-info* (target same-sandbox))
(allow file-read* (literal "/") (literal "/dev/random") (literal "/dev/urandom"))
(allow file-read* file-write-data file-ioctl
  (literal "/dev/null") (literal "/dev/zero") (literal "/dev/tty") (literal "/dev/ptmx") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow file-read* file-write* file-ioctl (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.system.notification_center") (global-name "com.apple.system.logger")
  (global-name "com.apple.logd") (global-name "com.apple.FSEvents") (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration"))
(allow system-socket (socket-domain AF_UNIX))
`

// seatbelt returns the arguments of sandbox-exec on macOS. Paths go as parameters, so that none is ever read as part of the profile.
func seatbelt(g *grants, network string, ownPorts []uint16, terminal string) (args []string) {
	profile := []string{seatbeltBase}
	rule := func(format string, paths ...string) {
		for _, path := range paths {
			name := fmt.Sprintf("P%d", len(args)/2)
			args = append(args, "-D", name+"="+path)
			profile = append(profile, strings.ReplaceAll(format, "PATH", `(subpath (param "`+name+`"))`))
		}
	}
	rule("(allow file-read* file-map-executable PATH)", g.read...)
	rule("(allow file-read* (require-all PATH (vnode-type DIRECTORY)))", g.list...)
	rule("(allow file-read* file-write* file-map-executable PATH)\n(allow network-bind network-inbound (local unix-socket PATH))\n(allow network-outbound (remote unix-socket PATH))", g.write...)
	if terminal != "" {
		rule("(allow file-read* file-write* file-ioctl PATH)", terminal)
	}
	switch network {
	case "off":
	case "open":
		profile = append(profile, `(allow network-bind network-inbound (local ip "*:*"))`,
			`(allow network-outbound (remote ip "*:*") (remote unix-socket (path-literal "/private/var/run/mDNSResponder")))`)
	default:
		profile = append(profile, `(allow network-bind network-inbound (local ip "localhost:*"))`, `(allow network-outbound (remote ip "localhost:*"))`)
	}
	for _, port := range ownPorts { // the last rule that matches wins
		profile = append(profile, fmt.Sprintf(`(deny network-outbound (remote ip "localhost:%d"))`, port))
	}
	return append(args, "-p", strings.Join(profile, "\n"))
}
