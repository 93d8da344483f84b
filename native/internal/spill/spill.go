// Package spill keeps blocks of bytes for the length of one call: in memory while there is room, and then on disk.
package spill

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"basalticred/native/internal/fault"
	"basalticred/native/internal/mem"
)

// A Block is bytes that were put into an Area. One of a shared area can be sent to another process as JSON.
type Block struct {
	// File is empty unless the area is shared.
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Size   int64  `json:"size"`

	held *held
}

type held struct{ data []byte }

// An Area is one call's scratch space. Any number of workers may use it at once.
type Area struct {
	root string

	lending sync.Once
	lent    string // the directory of the files that are lent
	lentErr error

	sharing sync.Mutex   // held while the shared directory is made
	writing sync.RWMutex // read-locked by each Put, so that Flush does not close the file under one

	mu       sync.Mutex
	room     int64 // bytes that may still stay in memory
	shared   string
	out      *os.File
	outSize  int64
	files    map[string]*os.File // by Block.File
	cleanups []func()
}

// NewArea returns an area that keeps so many bytes in memory, and the rest under the directory root.
// It touches the disk only once it has to.
func NewArea(root string, room int64) *Area { return &Area{root: root, room: room} }

// Another returns an empty area with the room that this one has left, for work that ends before the call does.
func (a *Area) Another() *Area {
	a.mu.Lock()
	defer a.mu.Unlock()
	return NewArea(a.root, a.room)
}

// Put takes over data, which is a block of package mem.
func (a *Area) Put(data []byte) (Block, error) {
	a.writing.RLock()
	defer a.writing.RUnlock()
	block, file, err := a.place(data)
	if block.held != nil {
		return block, nil
	}
	defer mem.Put(data)
	if err == nil {
		_, err = file.WriteAt(data, block.Offset)
	}
	return block, a.failure("write to", err)
}

func (a *Area) place(data []byte) (block Block, file *os.File, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	block.Size = int64(len(data))
	if a.shared == "" && block.Size <= a.room {
		a.room -= block.Size
		block.held = &held{data}
		a.cleanups = append(a.cleanups, func() { mem.Put(block.held.data) })
		return block, nil, nil
	}

	if a.out == nil {
		if err := a.create(); err != nil {
			return block, nil, err
		}
	}
	if a.shared != "" {
		block.File = a.out.Name()
	}
	block.Offset = a.outSize
	a.outSize += block.Size
	return block, a.out, nil
}

// create starts the file that this process writes. Unless others need it, it has no name, so that not even
// a kill leaves it behind.
func (a *Area) create() (err error) {
	if a.shared != "" {
		a.out, err = os.CreateTemp(a.shared, "")
	} else if a.out, err = os.CreateTemp(a.root, prefix); err == nil {
		err = os.Remove(a.out.Name())
	}
	return err
}

// Read returns size bytes of a block. They must not be changed, and last until buffer is used again.
// buffer holds a block of package mem, or nil, and is the caller's to free.
func (a *Area) Read(block Block, from, size int64, buffer *[]byte) ([]byte, error) {
	if block.held != nil {
		return block.held.data[from : from+size], nil
	}
	file, err := a.open(block.File)
	*buffer = mem.Resize(*buffer, int(size))
	if err == nil {
		_, err = file.ReadAt(*buffer, block.Offset+from)
	}
	return *buffer, a.failure("read from", err)
}

func (a *Area) open(name string) (file *os.File, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if name == "" {
		return a.out, nil
	}
	if file = a.files[name]; file == nil {
		if file, err = os.Open(name); err != nil {
			return nil, err
		}
		if a.files == nil {
			a.files = map[string]*os.File{}
		}
		a.files[name] = file
	}
	return file, nil
}

// Free gives back the memory of blocks that nobody will read again.
func (a *Area) Free(blocks ...Block) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, block := range blocks {
		if block.held != nil {
			a.room += int64(len(block.held.data))
			mem.Put(block.held.data)
			block.held.data = nil
		}
	}
}

// Flush makes what was put so far readable from other machines.
func (a *Area) Flush() error {
	a.writing.Lock()
	defer a.writing.Unlock()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shared == "" || a.out == nil {
		return nil
	}
	// A network file system sends a file's bytes, and tells of a full disk, when it is closed.
	err := a.out.Close()
	a.out, a.outSize = nil, 0
	return a.failure("write to", err)
}

// OnClose has Close call cleanup.
func (a *Area) OnClose(cleanup func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cleanups = append(a.cleanups, cleanup)
}

// Close frees everything. Nobody may be using the area.
func (a *Area) Close() {
	for _, file := range a.files {
		_ = file.Close() // It was only read.
	}
	if a.out != nil {
		_ = a.out.Close() // Nothing will read it.
	}
	for _, cleanup := range a.cleanups {
		cleanup()
	}
	a.files, a.out, a.cleanups = nil, nil, nil
}

func (a *Area) failure(action string, err error) error {
	if err == nil {
		return nil
	}
	errno, isSystem := errors.AsType[syscall.Errno](err)
	if !isSystem && !errors.Is(err, io.EOF) {
		return err
	}
	if !isSystem {
		errno = syscall.EIO
	}
	return fault.Refuse(errno, a.root, "cannot %s the scratch directory %s: %v. Rules across rows keep their keys "+
		"there, and Python's readers their copies of remote files. Set BASALTIC_RED_SCRATCH_DIR to a directory with "+
		"room, which any workers share", action, a.root, errno)
}
