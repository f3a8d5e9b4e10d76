package service_test

import (
	"encoding/xml"
	"os"
	"runtime"
	"slices"
	"testing"

	. "github.com/chela/chela/internal/apptest"
	"github.com/chela/chela/internal/clitest"
	"github.com/chela/chela/internal/gateway/service"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func TestOddPathsStayText(t *testing.T) {
	spec := service.Spec{Command: []string{"/opt/my apps/chela", "gateway", `/a "b" 100% $HOME <&>`}, Env: []string{"PATH=/x y:%h"}}
	Contains(t, service.For("linux", "/h", "").Define(spec),
		`ExecStart="/opt/my apps/chela" "gateway" "/a \"b\" 100%% $$HOME <&>"`+"\n", `Environment="PATH=/x y:%%h"`)

	var agent struct {
		Command []string `xml:"dict>array>string"`
	}
	Check(t, xml.Unmarshal([]byte(service.For("darwin", "/h", "").Define(spec)), &agent))
	if !slices.Equal(agent.Command, spec.Command) {
		t.Errorf("launchd would run %q", agent.Command)
	}
}

// systemctl runs the unit's own command in its own environment, and refuses whatever else it is told.
const systemctl = `#!/bin/sh
unit="$HOME/.config/systemd/user/chela-gateway.service"
case "$*" in
"--user daemon-reload") ;;
"--user enable chela-gateway.service") grep -q WantedBy "$unit" ;;
"--user restart chela-gateway.service")
  eval "set -- $(sed -n 's/^ExecStart=//p' "$unit")"; shift
  eval "env -i HOME=$HOME $(sed -n 's/^Environment=//p' "$unit") $BINARY \"\$@\" >/dev/null 2>&1 &"
  echo $! >"$HOME/pid" ;;
"--user disable --now chela-gateway.service") kill "$(cat "$HOME/pid")" ;;
*) exit 1 ;;
esac
`

func TestInstallStartsTheGateway(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the fake is systemd's")
	}
	bin := t.TempDir()
	Check(t, os.WriteFile(bin+"/systemctl", []byte(systemctl), 0o755))
	u := clitest.New(t, "", "PATH="+bin+":"+os.Getenv("PATH"), "OPENAI_API_KEY=not-for-the-unit")
	u.Env = append(u.Env, "BINARY="+u.Binary)
	unit := u.UserHome + "/.config/systemd/user/chela-gateway.service"
	t.Cleanup(func() {
		u.OK("gateway", "uninstall")
		Eventually(t, "the gateway has stopped", func() bool {
			_, err := os.Stat(u.Home + "/gateway.record")
			return err != nil
		})
		if _, err := os.Stat(unit); err == nil {
			t.Error("the unit is still there")
		}
	})
	Contains(t, u.OK("gateway", "install", "--port", "0"), "enable-linger", "The gateway is running")
	Lacks(t, u.Get(unit), "not-for-the-unit")
}
