package update

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/chela/chela/internal/atomicfile"
)

// ProbationTime is how long a new binary must stay up as the gateway.
const ProbationTime = 10 * time.Second

// Probation is an update that can still be taken back. It is a file in the state directory.
type Probation struct {
	Binary  string `json:"binary"`
	Version string `json:"version"`
	// Started says that the new binary has begun to start the gateway.
	Started bool `json:"started"`

	path    string
	settled atomic.Bool
}

func probationPath(home string) string { return filepath.Join(home, "update.probation") }

func (p *Probation) previous() string { return p.Binary + ".previous" }

func (p *Probation) save() error {
	data, _ := json.Marshal(p) // plain values always encode
	return atomicfile.Write(p.path, data, 0o600)
}

// swap keeps the old binary under a second name, and renames the staged one over it.
func swap(home string, p *Probation, staged string) error {
	p.path = probationPath(home)
	// Claiming the file keeps a second update from saving the first one's binary as the good one.
	claim, err := os.OpenFile(p.path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, os.ErrExist) {
		return errors.New("another update is still under way")
	} else if err != nil {
		return err
	}
	claim.Close()
	os.Remove(p.previous())
	if err = errors.Join(os.Link(p.Binary, p.previous()), p.save()); err == nil {
		err = os.Rename(staged, p.Binary)
	}
	if err != nil {
		p.Pass()
	}
	return err
}

// OnProbation returns the update that a starting gateway must prove, or nil. If
// failed is set, an earlier start has ended without passing: it has crashed.
func OnProbation(home string) (p *Probation, failed bool) {
	p = &Probation{path: probationPath(home)}
	data, err := os.ReadFile(p.path)
	if err != nil {
		return nil, false
	}
	if json.Unmarshal(data, p) != nil {
		p.Pass() // the swap never began
		return nil, false
	}
	failed, p.Started = p.Started, true
	return p, failed || p.save() != nil
}

// Pass keeps the new binary.
func (p *Probation) Pass() { p.settle() }

// settle ends the probation once, so that it never removes the file of a later update.
func (p *Probation) settle() bool { return !p.settled.Swap(true) && os.Remove(p.path) == nil }

// RollBack puts the previous binary back, and reports whether it did. After Pass it does nothing.
func (p *Probation) RollBack() bool {
	return p.settle() && os.Rename(p.previous(), p.Binary) == nil
}
