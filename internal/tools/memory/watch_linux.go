package memory

import (
	"encoding/binary"

	"golang.org/x/sys/unix"
)

// watcher learns which notes changed. The kernel queues an event before the write returns,
// and the queue is read at each search, so nothing is late. A nil watcher knows nothing.
type watcher struct {
	descriptor int
	dirs       map[int]string
	// blind says that some directory could not be watched.
	blind bool
}

func newWatcher() *watcher {
	descriptor, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return nil // each search then scans
	}
	return &watcher{descriptor: descriptor, dirs: map[int]string{}}
}

func (w *watcher) add(dir string) {
	if w == nil {
		return
	}
	const events = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB | unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MOVE_SELF
	if id, err := unix.InotifyAddWatch(w.descriptor, dir, events|unix.IN_DONT_FOLLOW); err == nil {
		w.dirs[id] = dir
	} else {
		w.blind = true
	}
}

// changes names the notes that changed since it was last asked, and reports whether that is all that did.
func (w *watcher) changes() (notes []string, complete bool) {
	if w == nil {
		return nil, false
	}
	complete = !w.blind
	buffer := make([]byte, 16<<10)
	for {
		size, err := unix.Read(w.descriptor, buffer)
		if err != nil {
			break
		}
		for rest := buffer[:size]; len(rest) > 0; {
			var event unix.InotifyEvent
			header, err := binary.Decode(rest, binary.NativeEndian, &event)
			if err != nil {
				return nil, false
			}
			name := unix.ByteSliceToString(rest[header:][:event.Len])
			rest = rest[header+int(event.Len):]
			if dir, known := w.dirs[int(event.Wd)]; name == "" || event.Mask&unix.IN_ISDIR != 0 && known {
				complete = false // a directory changed, or the queue overflowed
			} else if known && isNote(name) {
				notes = append(notes, dir+"/"+name)
			}
		}
	}
	if !complete {
		clear(w.dirs) // the scan that follows adds those that remain
		w.blind = false
	}
	return notes, complete
}

func (w *watcher) close() {
	if w != nil {
		unix.Close(w.descriptor)
	}
}
