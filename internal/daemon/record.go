// Package daemon is what the gateway shares with the rest of chela: the record by
// which other processes find it, its private socket, and its login.
package daemon

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	// recordFile does not end in .json, where it could be a file that the config includes.
	recordFile = "gateway.record"
	lockFile   = "gateway.lock"
)

// Record describes the gateway that runs on a state directory.
type Record struct {
	PID  int `json:"pid"`
	Port int `json:"port"`
	// URL reaches it from this machine, and NetworkURL from others; the latter is empty on loopback.
	URL        string    `json:"url"`
	NetworkURL string    `json:"networkUrl,omitempty"`
	Version    string    `json:"version"`
	Config     string    `json:"config"`
	Started    time.Time `json:"started"`
	// Key must come with each request on the socket. A sandbox can hide a file, but not always a socket.
	Key string `json:"key,omitempty"`

	home string
}

// Find returns the record of the gateway that runs on a state directory, if one does.
func Find(home string) (record Record, running bool) {
	data, err := os.ReadFile(filepath.Join(home, recordFile))
	if err != nil || json.Unmarshal(data, &record) != nil {
		return Record{}, false
	}
	lock, err := os.Open(filepath.Join(home, lockFile))
	if err != nil {
		return Record{}, false
	}
	defer lock.Close()
	if syscall.Flock(int(lock.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil {
		return Record{}, false // a killed gateway left the record behind
	}
	record.home = home
	return record, true
}

// Claim is the right to be a state directory's one gateway. It ends with the process, however that ends.
type Claim struct {
	home string
	lock *os.File
}

// NewClaim takes the state directory, or says who holds it.
func NewClaim(home string) (*Claim, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(home, lockFile), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	// Find holds the lock for an instant too, so one refusal proves nothing.
	for range 25 {
		if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); !errors.Is(err, syscall.EWOULDBLOCK) {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	if err == nil {
		claim := &Claim{home, lock}
		claim.Withdraw()
		return claim, nil
	}
	lock.Close()
	if holder, running := Find(home); running {
		return nil, fmt.Errorf("a gateway already runs on %s: pid %d at %s, since %s", home, holder.PID, holder.URL, holder.Started.Format(time.DateTime))
	}
	return nil, fmt.Errorf("another gateway is starting or stopping on %s: %w", home, err)
}

// Publish lets other processes find the gateway.
func (c *Claim) Publish(record Record) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	// Half a record reads as none, and none outlives a loss of power, so a plain write does.
	return os.WriteFile(filepath.Join(c.home, recordFile), data, 0o600)
}

// Withdraw takes the record away.
func (c *Claim) Withdraw() { os.Remove(filepath.Join(c.home, recordFile)) }

// Close withdraws the record and frees the state directory.
func (c *Claim) Close() error {
	c.Withdraw()
	return c.lock.Close()
}
