// Package gateway is the daemon: its life, its HTTP doors and its private socket.
package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/chela/chela/internal/app"
	"github.com/chela/chela/internal/config"
	"github.com/chela/chela/internal/daemon"
	"github.com/chela/chela/internal/tools/admin/update"
	"github.com/chela/chela/internal/version"
)

// drainFor is how long calls in flight may go on after the gateway is told to stop.
const drainFor = 15 * time.Second

var (
	errRestart  = errors.New("the gateway is restarting")
	errListener = errors.New("cannot take connections")
)

// Options says how to run the gateway.
type Options struct {
	app.Options
	// Port, unless it is negative, overrides the config's.
	Port int
	// Trial opens the doors and the database but does no feature's work, so it can run beside the real gateway.
	Trial bool
	// Ready hears that every door is open.
	Ready func(*app.App, daemon.Record)
}

type gateway struct {
	app    *app.App
	record daemon.Record
	trial  bool
	// startedWith holds the settings that the port was opened with.
	startedWith config.Gateway
	// onNetwork says that other machines can connect.
	onNetwork   bool
	certificate *certificate
	// draining ends when the gateway takes no more requests.
	draining context.Context
}

// Run serves until the context ends or a restart is due, then drains. For a restart,
// also one after a failed update, it returns the binary that is to take this process's place.
func Run(ctx context.Context, options Options) (next string, err error) {
	binary, err := os.Executable()
	if err != nil {
		return "", err
	}
	if options.Origin, err = options.Resolved(); err != nil {
		return "", err
	}
	claim, err := daemon.NewClaim(options.Home)
	if err != nil {
		return "", err
	}
	defer claim.Close()
	probation, crashed := update.OnProbation(options.Home)
	if probation != nil {
		defer time.AfterFunc(update.ProbationTime, probation.Pass).Stop()
		defer probation.Pass()
	}
	if err = errors.New("it crashed at its last start"); !crashed {
		err = run(ctx, claim, options)
	}
	switch {
	case errors.Is(err, errRestart):
		return binary, nil
	case err != nil && probation != nil && probation.RollBack():
		fmt.Fprintf(os.Stderr, "chela: going back to the previous binary, since %s does not come up: %v\n", probation.Version, err)
		return probation.Binary, nil
	}
	return "", err
}

func run(ctx context.Context, claim *daemon.Claim, options Options) error {
	options.Daemon = true
	opened, err := app.Open(options.Options)
	if err != nil {
		return err
	}
	defer opened.Close()
	if options.Trial {
		if _, err := opened.Log.Last(1, 0); err != nil { // this migrates the database
			return err
		}
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	g := &gateway{app: opened, draining: ctx, trial: options.Trial, startedWith: opened.Config().Gateway}
	g.record = daemon.Record{PID: os.Getpid(), Version: version.String(), Config: options.Path, Started: time.Now(), Key: rand.Text()}
	web, err := g.listen(options.Port)
	if err != nil {
		return err
	}
	defer web.Close()
	private, err := claim.Listen()
	if err != nil {
		return fmt.Errorf("cannot open the private socket: %w", err)
	}
	defer private.Close()
	opened.KeepConfig()
	if err := claim.Publish(g.record); err != nil {
		return err
	}
	options.Ready(opened, g.record)
	g.serve(web, private, stop)
	if cause := context.Cause(ctx); errors.Is(cause, errRestart) || errors.Is(cause, errListener) {
		return cause
	}
	return nil
}

// serve does all the gateway's work, and returns when it has drained.
func (g *gateway) serve(web, private net.Listener, stop context.CancelCauseFunc) {
	server := &http.Server{
		Handler: g.handler(), ErrorLog: log.New(warnings(g.app.Warn), "", 0),
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 32 << 10,
	}
	working, stopWork := context.WithCancel(context.Background())
	var doors, features sync.WaitGroup
	doors.Go(func() { stop(fmt.Errorf("%w: %w", errListener, server.Serve(web))) })
	doors.Go(func() { daemon.Serve(private, g.record.Key, g.answerPrivate) })
	doors.Go(func() { g.app.WatchConfig(g.draining) })
	if !g.trial {
		features.Go(func() { g.app.Serve(working) })
	}

	select {
	case <-g.draining.Done():
	case delay := <-g.app.Restarts():
		select {
		case <-g.draining.Done():
		case <-time.After(delay):
			stop(errRestart)
		}
	}

	patience, cancel := context.WithTimeout(context.Background(), drainFor)
	defer cancel()
	private.Close()
	_ = server.Shutdown(patience) // what is left when patience ends is stopped below
	for g.app.Busy() && patience.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	stopWork()
	features.Wait()
	if err := g.app.Close(); err != nil {
		g.app.Warn(err.Error())
	}
	server.Close()
	doors.Wait()
}

// warnings passes on what net/http logs, less what any port scan can cause.
type warnings func(string)

func (warn warnings) Write(line []byte) (int, error) {
	if message := strings.TrimSpace(string(line)); !strings.Contains(message, "TLS handshake error") {
		warn(message)
	}
	return len(line), nil
}
