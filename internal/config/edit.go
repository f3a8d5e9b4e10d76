package config

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/chela/chela/internal/atomicfile"
	"github.com/chela/chela/internal/text"
)

// Draft is a change to the config file that is not saved yet. Whatever it does not
// change stays byte for byte: comments, layout, ${VAR} references and the encoding.
// Included files are never changed.
type Draft struct {
	// Lenient accepts new keys that chela lacks and new references to unset variables.
	Lenient bool

	origin         Origin
	encoding       text.Encoding
	original, text string
	// before and now are the whole trees, with includes expanded.
	before, now *Node
	// valid is what Validate last gave for this text. Building it again would run secrets' programs again.
	valid *Config
}

// Edit lets change draft a change, validates it, and replaces the file in one step, with mode 0600.
// On any error the file is unchanged. Edits by other chela processes wait their turn.
func Edit(origin Origin, change func(*Draft) error) (*Config, error) {
	origin, err := origin.Resolved()
	if err != nil {
		return nil, err
	}
	lock, err := lockEdits(origin.Home)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	d, err := NewDraft(origin)
	if err == nil {
		err = change(d)
	}
	if err != nil {
		return nil, err
	}
	cfg, err := d.Validate()
	if err != nil || d.text == d.original {
		return cfg, err
	}
	encoded, err := d.encoding.Encode(d.text)
	if err != nil {
		return nil, err
	}
	return cfg, atomicfile.Write(origin.Path, []byte(d.encoding.BOM+encoded), 0o600)
}

func lockEdits(home string) (*os.File, error) {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(home, "config.lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// NewDraft reads the file, which may be absent, for a look or a trial. Only Edit saves.
func NewDraft(origin Origin) (*Draft, error) {
	origin, err := origin.Resolved()
	if err != nil {
		return nil, err
	}
	data, err := readLimited(os.Open(origin.Path))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	d := &Draft{origin: origin}
	d.encoding, _ = text.Detect(data, "") // only a label can be wrong
	d.original = d.encoding.Decode(data)
	d.before, _, err = parseWhole(origin.Path, d.original)
	d.text, d.now = d.original, d.before
	return d, err
}

// Get returns the value at a path as it is written, or nil. The node encodes as JSON.
func (d *Draft) Get(path Path) *Node { return d.now.At(path) }

// Set puts a value at a path, making the objects on the way; a nil value removes the key.
// The value is a *Node or anything that encodes as JSON.
func (d *Draft) Set(path Path, value any) (err error) {
	node, isNode := value.(*Node)
	if !isNode && value != nil {
		encoded, err := json.Marshal(value)
		if err != nil {
			return err
		}
		if node, err = Parse(path.String(), string(encoded)); err != nil {
			return err
		}
	}
	return d.change(func(root *Node) (*Node, error) { return root.with(nil, path, node) })
}

// Patch applies a merge patch in JSON5: objects merge, null removes a key, and lists
// are replaced, except that lists of objects with an id merge by it.
func (d *Draft) Patch(patch string) error {
	node, err := Parse("the patch", patch)
	if err != nil {
		return err
	}
	return d.change(func(root *Node) (*Node, error) { return root.patched(nil, node), nil })
}

// Replace makes the config say what a JSON5 text says. Comments on what stays are kept.
func (d *Draft) Replace(whole string) error {
	node, err := Parse("the new config", whole)
	if err != nil {
		return err
	}
	return d.change(func(*Node) (*Node, error) { return node, nil })
}

// change makes the whole tree what apply returns for it, by rewriting the file alone.
func (d *Draft) change(apply func(root *Node) (*Node, error)) error {
	want, err := apply(d.now)
	if err != nil {
		return err
	}
	if !want.isObject() {
		return errors.New("the config must be an object")
	}
	if want, err = unredact(want, d.now, nil); err != nil || equal(d.now, want) {
		return err
	}
	own, _ := Parse(d.origin.Path, d.text) // it has been parsed before
	changed := rewrite(own, carryOver(own, d.now, want))
	got, _, err := parseWhole(d.origin.Path, changed)
	if err != nil {
		return err
	}
	if wrong := differences(got, want, nil); len(wrong) > 0 {
		return fmt.Errorf("%s depends on an included file; change it there", wrong[0])
	}
	d.text, d.now, d.valid = changed, got, nil
	return nil
}

// carryOver does to a value of the file's own what turns the same value with includes expanded, whole, into want.
func carryOver(own, whole, want *Node) *Node {
	switch {
	case equal(whole, want):
		return own
	case own.isList() && len(own.items()) == len(whole.items()) && want.isList():
		return want.mapped(func(_ int, item Member) *Node {
			return carryOver(own.At(Path{item.Key}), whole.At(Path{item.Key}), item.Node)
		})
	case !whole.isObject() || !want.isObject():
		return want
	}
	for _, member := range whole.Members() {
		own = own.withMember(member.Key, carryOver(own.Member(member.Key), member.Node, want.Member(member.Key)))
	}
	for _, member := range want.Members() {
		if whole.Member(member.Key) == nil {
			own = own.withMember(member.Key, member.Node)
		}
	}
	return own
}

// Before returns the value that stood at a path when the file was read, or nil.
func (d *Draft) Before(path Path) *Node { return d.before.At(path) }

// Text returns the file as it would be saved.
func (d *Draft) Text() string { return d.text }

// Hash names the file as it was read, so that a later edit can tell whether it has changed.
func (d *Draft) Hash() string {
	sum := sha256.Sum256([]byte(d.original))
	return hex.EncodeToString(sum[:16])
}

// Changes lists each single value that the draft adds, removes or alters.
func (d *Draft) Changes() []Path { return differences(d.before, d.now, nil) }

// Validate builds the config that the draft would give. A change that would have no effect is an error.
func (d *Draft) Validate() (*Config, error) {
	if d.valid != nil {
		return d.valid, nil
	}
	cfg, err := FromText(d.origin, d.text)
	if err != nil || d.Lenient {
		return cfg, err
	}
	for _, path := range d.Changes() {
		for _, skip := range cfg.skipped {
			if rest, under := strings.CutPrefix(path.String(), skip.key); under && d.Get(path) != nil && strings.ContainsAny((rest + ".")[:1], ".[") {
				return nil, skip.why
			}
		}
	}
	d.valid = cfg
	return cfg, nil
}
