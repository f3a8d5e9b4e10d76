// Package terminal shows a program's terminal as a person would see it, and spells key presses for it.
package terminal

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"sync"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// The size of every terminal.
const (
	Columns = 120
	Rows    = 30
)

// piece bounds how many lines can scroll off before they are collected.
const piece = 2048

// Terminal renders what a program writes. It is safe for concurrent use.
type Terminal struct {
	mu         sync.Mutex
	emulator   *vt.Emulator
	scrollback io.Writer
	modes      Modes
}

// Modes is what the program has asked of the keyboard.
type Modes struct {
	ApplicationCursor bool
	BracketedPaste    bool
}

// New returns a terminal. Lines that scroll off its top go to scrollback, and its
// answers to the program's queries go to input.
func New(scrollback, input io.Writer) *Terminal {
	t := &Terminal{emulator: vt.NewEmulator(Columns, Rows), scrollback: scrollback}
	t.emulator.SetCallbacks(vt.Callbacks{
		EnableMode:  func(mode ansi.Mode) { t.setMode(mode, true) },
		DisableMode: func(mode ansi.Mode) { t.setMode(mode, false) },
	})
	// A program may erase the scrollback, but not what it has printed from the record.
	t.emulator.RegisterCsiHandler('J', func(params ansi.Params) bool {
		mode, _, _ := params.Param(0, 0)
		return mode == 3
	})
	// The emulator blocks until its answers are read, and a program may never read them.
	answers, emulator := make(chan []byte, 64), t.emulator
	go func() {
		defer close(answers)
		buffer := make([]byte, 256)
		for {
			size, err := emulator.Read(buffer)
			if err != nil {
				return
			}
			select {
			case answers <- bytes.Clone(buffer[:size]):
			default:
			}
		}
	}()
	go func() {
		for answer := range answers {
			_, _ = input.Write(answer) // the program may have ended
		}
	}()
	return t
}

func (t *Terminal) setMode(mode ansi.Mode, on bool) {
	switch mode {
	case ansi.ModeCursorKeys:
		t.modes.ApplicationCursor = on
	case ansi.ModeBracketedPaste:
		t.modes.BracketedPaste = on
	}
}

// Write feeds the program's output to the terminal.
func (t *Terminal) Write(p []byte) (int, error) {
	for part := range slices.Chunk(p, piece) {
		t.feed(part)
	}
	return len(p), nil
}

func (t *Terminal) feed(part []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer func() { _ = recover() }() // output that trips the emulator costs its own rendering, not chela
	if t.emulator != nil {
		_, _ = t.emulator.Write(part) // fails only once closed
		t.collect()
	}
}

func (t *Terminal) collect() {
	if t.emulator.ScrollbackLen() == 0 {
		return
	}
	var out []byte
	for _, line := range t.emulator.Scrollback().Lines() {
		out = append(appendCells(out, len(line), func(x int) *uv.Cell { return &line[x] }, 0), '\n')
	}
	t.emulator.ClearScrollback()
	_, _ = t.scrollback.Write(out) // a log never fails
}

// appendCells writes a row without the blanks at its end, except those before the column keep.
func appendCells(out []byte, width int, cellAt func(x int) *uv.Cell, keep int) []byte {
	end := len(out)
	for x := range width {
		cell := cellAt(x)
		if cell == nil || cell.Content == "" { // the second half of a wide character
			continue
		}
		if out = append(out, cell.Content...); cell.Content != " " || x < keep {
			end = len(out)
		}
	}
	return out[:end]
}

// Screen is what the terminal shows.
type Screen struct {
	Text string
	// Full says that a full-screen program has taken the terminal over.
	Full bool
	// Row and Column give the cursor, from 1.
	Row, Column int
	Modes
}

// Look calls see with the screen, while nothing can scroll.
func (t *Terminal) Look(see func(Screen)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	see(t.screen())
}

func (t *Terminal) screen() Screen {
	if t.emulator == nil {
		return Screen{}
	}
	cursor := t.emulator.CursorPosition()
	var out []byte
	for y := range Rows {
		keep := 0
		if y == cursor.Y { // a prompt ends in a space
			keep = cursor.X
		}
		out = append(appendCells(out, Columns, func(x int) *uv.Cell { return t.emulator.CellAt(x, y) }, keep), '\n')
	}
	return Screen{strings.TrimRight(string(out), "\n"), t.emulator.IsAltScreen(), cursor.Y + 1, cursor.X + 1, t.modes}
}

// Close moves what is on the screen to the scrollback, and frees the emulator.
func (t *Terminal) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.emulator == nil {
		return
	}
	if last := t.screen().Text; last != "" {
		_, _ = io.WriteString(t.scrollback, last+"\n") // a log never fails
	}
	t.emulator.Close()
	t.emulator = nil
}
