package outbox

import (
	"context"
	"errors"
	"fmt"

	"github.com/chela/chela/channel"
	"github.com/chela/chela/internal/rest"
)

// A service that is down may leave every send in doubt, and a part in doubt is given up. So
// that an outage does not use up the queue, nothing more is risked until a harmless request works.

// checker is a Sender that has a harmless request.
type checker interface {
	Check(context.Context) (name string, err error)
}

// suspectOutage notes an HTTP service that has left a send in doubt.
func (o *Outbox) suspectOutage(l lane, failure *channel.Error) {
	_, answered := errors.AsType[*rest.StatusError](failure)
	_, lost := errors.AsType[*rest.TransportError](failure)
	if failure.Outcome == channel.Unknown && (answered || lost) {
		o.suspects.Store(l.wholeAccount(), true)
	}
}

// outage returns why a send must wait for a suspect service, or nil. A part that is already in doubt has nothing to lose.
func (o *Outbox) outage(route Route, l lane, p progress) *channel.Error {
	service, checks := route.Sender.(checker)
	if _, suspect := o.suspects.Load(l.wholeAccount()); !suspect || !checks || p.doubtMs != 0 {
		return nil
	}
	if _, failure := Try(o.stopping, service.Check); failure != nil && (failure.Outcome == channel.Later || failure.Outcome == channel.Unknown) {
		return &channel.Error{Outcome: channel.Later, Err: fmt.Errorf("the service is down: %w", failure), Wait: failure.Wait}
	}
	o.suspects.Delete(l.wholeAccount())
	return nil
}
