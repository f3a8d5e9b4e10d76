package shell

import (
	"slices"
	"sync"
	"time"
)

func (js *Jobs) startedBy(sessions []string, since time.Time) []*job {
	return js.where(func(j *job, _ state) bool { return slices.Contains(sessions, j.session) && !j.started.Before(since) })
}

// AnyActive reports whether anything still runs of the commands that these sessions have started since a time.
func (js *Jobs) AnyActive(sessions []string, since time.Time) bool {
	return slices.ContainsFunc(js.startedBy(sessions, since), (*job).active)
}

// EndAll kills the commands that these sessions have started since a time, and whatever they left running.
func (js *Jobs) EndAll(sessions []string, since time.Time) {
	var killing sync.WaitGroup
	for _, j := range js.startedBy(sessions, since) {
		killing.Go(func() { j.kill(byRequest) })
	}
	killing.Wait()
}
