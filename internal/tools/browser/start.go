package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/launch"
	"github.com/chela/chela/internal/netguard"
	"github.com/chela/chela/internal/netproxy"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/internal/tools/browser/cdp"
	"github.com/chela/chela/tool"
)

const (
	closePatience = 3 * time.Second
	windowWidth   = 1280
)

// switches leave the proxy as the only way out, and stop Chromium's own traffic and prompts.
// Services that have no off switch are pointed at what Chromium itself refuses to fetch, such as port 9.
const switches = `--remote-debugging-pipe --no-startup-window --no-first-run --no-default-browser-check
	--proxy-bypass-list=<-loopback> --disable-quic --force-webrtc-ip-handling-policy=disable_non_proxied_udp
	--webrtc-ip-handling-policy=disable_non_proxied_udp --disable-background-networking --disable-component-update --disable-sync
	--disable-default-apps --disable-extensions --disable-component-extensions-with-background-pages --disable-breakpad
	--disable-domain-reliability --no-pings --disable-popup-blocking --disable-dev-shm-usage --disable-back-forward-cache
	--disable-background-timer-throttling --disable-backgrounding-occluded-windows --disable-renderer-backgrounding
	--component-updater=url-source=about:blank --gaia-url=https://localhost:9 --gcm-checkin-url=about:blank
	--password-store=basic --use-mock-keychain --mute-audio --hide-crash-restore-bubble --allow-pre-commit-input
	--disable-features=Translate,OptimizationHints,MediaRouter,AutofillServerCommunication,NetworkTimeServiceQuerying,HttpsUpgrades,PaintHolding,AimEnabled,PreconnectToSearch,InitialWebUI,WebUIOmniboxPopup,WebUIOmniboxAimPopup`

// Executable finds the browser to start. It is never downloaded.
func Executable(cfg *config.Config) (string, error) {
	if cfg.Browser.ExecutablePath != "" {
		path, err := exec.LookPath(cfg.Abs(cfg.Browser.ExecutablePath))
		if err != nil {
			return "", fmt.Errorf("browser.executablePath is no program: %w", err)
		}
		return path, nil
	}
	if path := cfg.LookPath("chromium", "google-chrome", "chromium-browser", "microsoft-edge", "brave-browser"); path != "" {
		return path, nil
	}
	for _, name := range []string{"Google Chrome", "Chromium", "Microsoft Edge", "Brave Browser"} {
		if path := "/Applications/" + name + ".app/Contents/MacOS/" + name; unix.Access(path, unix.X_OK) == nil {
			return path, nil
		}
	}
	return "", errors.New("no Chromium or Chrome is on PATH; install one, or set browser.executablePath")
}

func (s *Service) start(ctx context.Context, cfg *config.Config, p profile) (_ *instance, err error) {
	b := &instance{service: s, settings: cfg.Browser, guard: s.guard(cfg, p.agent), attached: p.cdpURL != "", sessions: map[string]*tab{}, lastUsed: map[string]*tab{}}
	defer func() {
		if err != nil {
			b.close()
			err = tool.Errorf(tool.Unavailable, "the browser did not start: %w", err)
		}
	}()
	dir := filepath.Join(cfg.Home, "browser", p.agent, p.name)
	if dir, err = b.claim(dir); err != nil {
		return nil, err
	}
	if b.attached {
		b.conn, err = attach(ctx, cfg, p.cdpURL)
	} else {
		err = b.launch(cfg, dir)
	}
	if err != nil {
		return nil, err
	}
	go b.conn.Listen(b.handle)
	if err := b.conn.Call(ctx, "", "Target.setAutoAttach", autoAttach("page"), nil); err != nil {
		complaint, _ := os.ReadFile(filepath.Join(b.scratch, "log"))
		return nil, errors.New(cmp.Or(strings.TrimSpace(text.Tail(string(complaint), 600)), err.Error()))
	}
	b.conn.Send("", "Target.setDiscoverTargets", cdp.Params{"discover": true, "filter": []cdp.Params{{"type": "page"}}})
	if !b.attached {
		b.conn.Send("", "Browser.setDownloadBehavior", cdp.Params{"behavior": "allowAndName", "downloadPath": b.scratch, "eventsEnabled": true})
		b.restoreCookies(ctx, filepath.Join(dir, "cookies.json"))
	}
	return b, nil
}

func autoAttach(kind string) cdp.Params {
	return cdp.Params{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": []cdp.Params{{"type": kind}}}
}

// claim locks a profile's directory. While another chela uses it, this one gets an empty stand-in.
func (b *instance) claim(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	b.cleanUps = append(b.cleanUps, func() { lock.Close() })
	if unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil {
		os.RemoveAll(filepath.Join(dir, "scratch"))            // what a killed chela left
		os.Remove(filepath.Join(dir, "data", "SingletonLock")) // it names a host and a pid, which a container changes
	} else {
		if dir, err = os.MkdirTemp(filepath.Dir(dir), ".stand-in-"); err != nil {
			return "", err
		}
		b.cleanUps = append(b.cleanUps, func() { os.RemoveAll(dir) })
		if !b.attached {
			b.tell("Another chela is using this profile, so this browser has none of its logins.")
		}
	}
	b.scratch = filepath.Join(dir, "scratch")
	b.cleanUps = append(b.cleanUps, func() { os.RemoveAll(b.scratch) })
	return dir, os.Mkdir(b.scratch, 0o700)
}

// launch talks to the browser over a pipe, so there is no port for a command to reach.
func (b *instance) launch(cfg *config.Config, dir string) error {
	path, err := Executable(cfg)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	proxy := netproxy.Serve(b.guard, listener, func(refused *netguard.Refused) { b.refused(refused) })
	b.cleanUps = append(b.cleanUps, func() { proxy.Close() })
	spec := launch.Spec{Path: path, Dir: b.scratch, Args: append([]string{path}, strings.Fields(switches)...)}
	spec.Args = append(spec.Args, fmt.Sprintf("--window-size=%d,900", windowWidth))
	spec.Args = append(spec.Args, "--user-data-dir="+filepath.Join(dir, "data"), "--proxy-server="+proxy.URL(), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if config.Or(cfg.Browser.Headless, true) {
		spec.Args = append(spec.Args, "--headless", "--disable-gpu", "--hide-scrollbars")
	}
	if os.Geteuid() == 0 { // Chromium refuses to start as root with its sandbox
		spec.Args = append(spec.Args, "--no-sandbox")
	}
	for name := range strings.FieldsSeq("HOME PATH LANG LC_ALL TZ DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR") {
		if value := cfg.Getenv(name); value != "" {
			spec.Env = append(spec.Env, name+"="+value)
		}
	}
	nothing, noInput := os.Open(os.DevNull)
	log, noLog := os.Create(filepath.Join(b.scratch, "log"))
	commands, send, noCommands := os.Pipe()
	receive, replies, noReplies := os.Pipe()
	b.conn = cdp.OverPipe(send, receive)
	files := []*os.File{nothing, log, log, commands, replies}
	if err = errors.Join(noInput, noLog, noCommands, noReplies); err == nil {
		b.process, err = b.service.Launcher.Start(spec, files...)
	}
	for _, file := range files {
		file.Close()
	}
	return err
}

func attach(ctx context.Context, cfg *config.Config, address string) (*cdp.Conn, error) {
	client := rest.New(cfg.Getenv)
	if endpoint, err := url.Parse(address); err == nil && strings.HasPrefix(endpoint.Scheme, "http") {
		var version struct {
			Socket string `json:"webSocketDebuggerUrl"`
		}
		if err := client.Do(ctx, rest.Request{URL: endpoint.JoinPath("json/version").String()}, &version); err != nil {
			return nil, fmt.Errorf("nothing answers at its cdpUrl: %w", err)
		}
		address = version.Socket
	}
	return cdp.Dial(ctx, client.HTTP, address)
}

// close lets a browser that chela started save its profile, then ends whatever is left of it.
func (b *instance) close() {
	if b == nil {
		return
	}
	if b.process != nil {
		b.conn.Send("", "Browser.close", nil)
		force := time.AfterFunc(closePatience, b.process.Kill)
		b.process.Wait()
		force.Stop()
		b.process.Kill()
	}
	if b.conn != nil {
		b.conn.Close()
	}
	for _, cleanUp := range b.cleanUps {
		cleanUp()
	}
}
