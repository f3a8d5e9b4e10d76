package media

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/chela/chela/internal/rest"
	"github.com/chela/chela/internal/store"
	"github.com/chela/chela/internal/text"
	"github.com/chela/chela/tool"
)

const (
	firstPoll   = 250 * time.Millisecond
	slowestPoll = 10 * time.Second
	// Providers keep a result for about a day.
	giveUpAfter = 24 * time.Hour
	resumeEvery = time.Minute
	// submitGrace is how long closing waits for the reply to a submission, without which what was paid for is lost.
	submitGrace = time.Minute
)

// progress is a provider's answer about a job: its id there, how it stands, or its files.
type progress struct {
	remoteID, state, words string
	files                  []file
}

func (a account) finished(ctx context.Context, address string) (progress, error) {
	video, err := a.download(ctx, address)
	return progress{files: []file{video}}, err
}

func submit(ctx context.Context, kind string, c candidate, o order) (progress, error) {
	if kind == "music" {
		return lyria(ctx, c, o)
	}
	return map[string]func(context.Context, candidate, order) (progress, error){"google": submitOmni, "xai": submitGrok, "minimax": submitMiniMax}[c.name](ctx, c, o)
}

func (s *Service) poll(ctx context.Context, j *job) (progress, error) {
	a, _ := accountOf(s.Config(), j.Provider) // without its key, the poll says so
	return map[string]func(context.Context, candidate, string) (progress, error){"google": pollOmni, "xai": pollGrok, "minimax": pollMiniMax}[a.name](ctx, candidate{a, j.Model}, j.RemoteID)
}

// claim makes this process the one that follows a job, until it calls release or dies.
func (s *Service) claim(id string) (release func(), err error) {
	path := filepath.Join(s.Home, "locks", "media-"+id)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return func() {
		if j, err := s.byID(id); err != nil || j.ended() {
			os.Remove(path)
		}
		lock.Close()
	}, nil
}

// start stores a new job and sets it going. It returns the job's id.
func (s *Service) start(j *job, found []candidate, images []file, hints object) (string, error) {
	j.ID, j.Started, j.Status, j.Provider, j.Model = strings.ToLower(rand.Text()[:8]), time.Now(), "submitting", found[0].name, found[0].model
	release, err := s.claim(j.ID)
	if err != nil {
		return "", err
	}
	if err := s.store(j); err != nil {
		release()
		return "", err
	}
	id := j.ID
	s.background(j, release, func() {
		submitting, submitted := s.withGrace(j)
		var answer progress
		var asked order
		winner, attempts, err := firstOf(s.Life, found, func(c candidate) (err error) {
			asked = newOrder(j.Prompt, images, hints)
			switch answer, err = submit(submitting, j.Kind, c, asked); {
			case mayHaveArrived(err):
				return unsure{fmt.Errorf("%w; it may have been charged, so it was not sent again", err)}
			case err == nil && answer.remoteID == "" && answer.files == nil:
				return errors.New("the reply named no job")
			}
			return err
		})
		submitted()
		if j.Attempts = attempts; err == nil {
			j.Status, j.Provider, j.Model, j.RemoteID, j.Ignored = "running", winner.name, winner.model, answer.remoteID, asked.ignored()
			j.Notes = notHonoured(j.Ignored) + afterFailures(attempts)
		}
		s.follow(j, answer, err)
	})
	return id, nil
}

// background works on a claimed job.
func (s *Service) background(j *job, release, work func()) {
	if j.wakes() {
		s.owed.Store(j.ID, j.Caller.Session)
	}
	s.following.Go(func() {
		defer release()
		defer s.owed.Delete(j.ID)
		work()
	})
}

// Owes reports whether a session has yet to hear of a job that this process started.
func (s *Service) Owes(session string) (owes bool) {
	s.owed.Range(func(_, each any) bool {
		owes = each == session
		return !owes
	})
	return owes
}

// withGrace returns a context that ends a while after Life does.
func (s *Service) withGrace(j *job) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(s.Life))
	stop := context.AfterFunc(s.Life, func() {
		s.Warn(fmt.Sprintf("waiting up to %s for the reply to %s job %s, which is paid for", submitGrace, j.Kind, j.ID))
		time.AfterFunc(submitGrace, func() { cancel(context.Cause(s.Life)) })
	})
	return ctx, func() { stop(); cancel(nil) }
}

// revive takes a failed job up again if its provider still has it: the fault may have been a key, a setting or the disk.
func (s *Service) revive(ctx context.Context, id string) {
	release, err := s.claim(id)
	if err != nil { // it is being followed
		return
	}
	if j, err := s.byID(id); err == nil && j.Status == "failed" && j.RemoteID != "" {
		if answer, err := s.poll(ctx, j); err == nil {
			j.Status, j.Outcome, j.Revivals = "running", "", j.Revivals+1
			s.warn(s.store(j))
			s.background(j, release, func() { s.follow(j, answer, nil) })
			return
		}
	}
	release()
}

// follow polls a job from the provider's last answer to its end, then tells its session.
func (s *Service) follow(j *job, answer progress, err error) {
	for pause := firstPoll; err == nil && answer.files == nil; pause = min(2*pause, slowestPoll) {
		if j.Progress != answer.state || answer.remoteID != "" {
			j.Progress = answer.state
			s.warn(s.store(j))
		}
		select {
		case <-time.After(pause):
		case <-s.Life.Done():
			return
		}
		if answer, err = s.poll(s.Life, j); s.Life.Err() != nil {
			return
		}
		if rest.Temporary(err) {
			answer, err = progress{state: j.Progress}, nil
		}
		if err == nil && answer.files == nil && time.Since(j.Started) > giveUpAfter {
			err = errors.New("the provider did not finish it within a day")
		}
	}
	if err == nil {
		err = j.keep(answer)
	}
	if j.Status = "completed"; err != nil {
		j.Status, j.Outcome = "failed", err.Error()
		if j.RemoteID != "" {
			j.Outcome += "\nIf that can be put right, action=status then fetches it at no new cost."
		}
	}
	s.warn(s.store(j))
	s.announce(j)
}

func (j *job) keep(answer progress) error {
	saved, err := save(tool.WithCaller(context.Background(), j.Caller), j.Kind, j.Filename, answer.files)
	for _, path := range saved {
		j.Paths, j.Outcome = append(j.Paths, path.Real), j.Outcome+fmt.Sprintf("%s/%s made %s.", j.Provider, j.Model, path)
	}
	if answer.words != "" {
		j.Outcome += "\n" + text.Shorten(answer.words, 2000)
	}
	return err
}

func (s *Service) announce(j *job) {
	var err error
	if j.wakes() {
		err = s.Wake(j.Caller, fmt.Sprintf("media:%s:%d", j.ID, j.Revivals), j.news())
	}
	if err == nil {
		_, err = s.Store.Exec("UPDATE media_jobs SET closed = 1 WHERE id = ?", j.ID)
	}
	if s.Life.Err() == nil { // otherwise the next process tells it
		s.warn(err)
	}
}

func (s *Service) warn(err error) {
	if err != nil {
		s.Warn("a media job: " + err.Error())
	}
}

// Resume takes up the jobs that no process follows. It never submits one again.
func (s *Service) Resume() {
	s.Store.Later("DELETE FROM media_jobs WHERE closed AND at_ms < ?", time.Now().Add(-jobsKeptFor).UnixMilli())
	open, err := store.All(s.Store, func(id *string) []any { return []any{id} }, "SELECT id FROM media_jobs WHERE NOT closed")
	s.warn(err)
	for _, id := range open {
		release, err := s.claim(id)
		if err != nil {
			continue
		}
		s.following.Go(func() {
			defer release()
			switch j, err := s.byID(id); {
			case err != nil:
				s.warn(err)
			case j.ended():
				s.announce(j)
			case j.RemoteID == "":
				s.follow(j, progress{}, errors.New("chela stopped while it was being submitted; it may have been charged, so it was not sent again"))
			default:
				s.follow(j, progress{state: j.Progress}, nil)
			}
		})
	}
}

// Serve keeps taking up jobs that other processes leave behind.
func (s *Service) Serve(ctx context.Context) {
	for ctx.Err() == nil {
		s.Resume()
		select {
		case <-time.After(resumeEvery):
		case <-ctx.Done():
		}
	}
}

// Close waits until each job has stored where it stands. Life must have ended.
func (s *Service) Close() error {
	s.following.Wait()
	return nil
}
