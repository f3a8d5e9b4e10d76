package update

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/text"
)

const trialTime = 30 * time.Second

// ErrCurrent says that the release is no newer than what runs. An older one is never installed, though it is signed.
var ErrCurrent = errors.New("there is no newer release")

// Install puts the latest release in place of this process's binary, and returns its version.
// It is on probation until the gateway has restarted and stayed up. On an error nothing has changed.
func Install(ctx context.Context, cfg *config.Config, running string, copyState func(dir string) error) (string, error) {
	from := source{cfg.Gateway.Update, rest.New(cfg.Getenv)}
	latest, err := from.latest(ctx)
	if err != nil {
		return "", err
	}
	if semver.Compare("v"+strings.TrimPrefix(latest.version, "v"), "v"+strings.TrimPrefix(running, "v")) <= 0 {
		return latest.version, ErrCurrent
	}
	binary, err := os.Executable()
	if err == nil {
		binary, err = filepath.EvalSymlinks(binary)
	}
	if err != nil {
		return "", err
	}
	staging, err := os.MkdirTemp(filepath.Dir(binary), ".chela-update-")
	if err != nil {
		return "", fmt.Errorf("cannot write beside %s; update it the way it was installed: %w", binary, err)
	}
	defer os.RemoveAll(staging)
	staged, err := os.OpenFile(filepath.Join(staging, "chela"), os.O_CREATE|os.O_WRONLY, 0o755)
	if err != nil {
		return "", err
	}
	if err := errors.Join(from.download(ctx, latest, staged), staged.Sync(), staged.Close()); err != nil {
		return "", err
	}
	if err := try(ctx, cfg, staged.Name(), copyState); err != nil {
		return "", fmt.Errorf("chela %s does not come up: %w", latest.version, err)
	}
	return latest.version, swap(cfg.Home, &Probation{Binary: binary, Version: latest.version}, staged.Name())
}

// try starts a binary as a gateway with the real config and a copy of the state, and waits until it answers.
func try(ctx context.Context, cfg *config.Config, binary string, copyState func(dir string) error) error {
	home, err := os.MkdirTemp(cfg.Home, "trial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	if err := errors.Join(copyState(home), os.Symlink(filepath.Join(cfg.Home, ".env"), filepath.Join(home, ".env"))); err != nil {
		return err
	}
	ctx, stop := context.WithTimeoutCause(ctx, trialTime, fmt.Errorf("it did not answer within %s", trialTime))
	defer stop()
	trial := exec.CommandContext(ctx, binary, "gateway", "--trial", "--port", "0")
	if _, err := os.Stat(cfg.Path); err == nil {
		trial.Args = append(trial.Args, "--config", cfg.Path)
	}
	trial.Env, trial.WaitDelay = append(append(trial.Env, cfg.Environ...), "CHELA_HOME="+home), time.Second
	var ending error
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		output, err := trial.CombinedOutput()
		ending = fmt.Errorf("%w: %s", cmp.Or(context.Cause(ctx), err, errors.New("it ended at once")), text.Tail(strings.TrimSpace(string(output)), 500))
	}()
	for {
		select {
		case <-exited:
			return ending
		case <-time.After(20 * time.Millisecond):
		}
		if record, running := daemon.Find(home); running {
			if _, err := record.Status(ctx, daemon.OpStatus); err == nil {
				stop()
				<-exited
				return nil
			}
		}
	}
}
