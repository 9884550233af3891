package logtail

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"dshmcp/internal/base/sharedfile"
)

const (
	// windowBytes is read at once, and doubled for a frame that does not fit.
	windowBytes = 1 << 20
	// batchBytes of decoded rows end a batch, which keeps memory flat.
	batchBytes = 4 << 20
	sealBytes  = 16
)

// Cursor is a position just past a whole, verified frame. The zero value is
// the start of any log.
type Cursor struct {
	Path   string
	Offset int64
	rowState
	// seal holds the bytes before Offset, a frame's checksum among them. If the
	// file no longer has them there, it was cut or rewritten.
	seal string
}

// Batch is what one Read found.
type Batch struct {
	Events []Event
	Cursor Cursor
	// Restarted means that earlier batches are void: this one begins the log again.
	Restarted bool
	// More means that Read stopped before the end of the file.
	More bool
	// Size is the file's length, which passes Cursor.Offset when the tail is torn.
	Size int64
}

// CorruptError is damage that waiting will not mend.
type CorruptError struct {
	Path   string
	Offset int64
	Cause  error
}

func (e *CorruptError) Error() string {
	return fmt.Sprintf("the session log %s is damaged at byte %d: %v", e.Path, e.Offset, e.Cause)
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// release lets go of a buffer that one large frame has swollen, and keeps any other.
func release(buffer *[]byte) {
	if cap(*buffer) <= batchBytes {
		buffers.Put(buffer)
	}
}

// Read returns the events of the log at path that follow from. There are three
// outcomes besides events: a torn tail is no error, and means wait; damage is a
// *CorruptError; anything else is a failed read, fs.ErrNotExist included. With an
// error the batch still holds all that came before it.
func Read(path string, from Cursor, detail Detail) (Batch, error) {
	file, err := sharedfile.Open(path)
	if err != nil {
		return Batch{Cursor: from}, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return Batch{Cursor: from}, err
	}
	if info.IsDir() { // on Windows its size is 0, so it would pass for an empty log
		return Batch{Cursor: from}, fmt.Errorf("%s is a folder, and no session log", path)
	}
	batch := Batch{Cursor: from, Size: info.Size()}
	if holds, err := from.holdsIn(path, file); err != nil {
		return batch, err
	} else if !holds {
		batch.Cursor, batch.Restarted = Cursor{Path: path}, from.Offset > 0
	}
	start, buffer := batch.Cursor.Offset, buffers.Get().(*[]byte)
	defer release(buffer)
	for window := int64(windowBytes); start < batch.Size; window *= 2 {
		size := int(min(window, batch.Size-start))
		*buffer = slices.Grow((*buffer)[:0], size)
		data := (*buffer)[:size]
		n, err := file.ReadAt(data, start)
		if err != nil && !errors.Is(err, io.EOF) {
			return batch, err
		}
		err = batch.consume(data[:n], detail)
		atEnd := start+window >= batch.Size
		if err == nil && batch.Cursor.Offset == start && !atEnd {
			if window < MaxFrameBytes {
				continue
			}
			err = errTooLarge
		}
		if err != nil {
			return batch, &CorruptError{Path: path, Offset: batch.Cursor.Offset, Cause: err}
		}
		batch.More = batch.More || !atEnd
		break
	}
	return batch, nil
}

func (c Cursor) holdsIn(path string, file io.ReaderAt) (bool, error) {
	if c.Path != path {
		return false, nil
	}
	seal := make([]byte, len(c.seal))
	if _, err := file.ReadAt(seal, c.Offset-int64(len(seal))); errors.Is(err, io.EOF) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return string(seal) == c.seal, nil
}

func framingOf(path string) framing {
	if isCompressed(path) {
		return nextFrame
	}
	return nextLine
}

// consume takes whole frames off data. A frame counts wholly or not at all.
func (b *Batch) consume(data []byte, detail Detail) error {
	next := framingOf(b.Cursor.Path)
	if isCompressed(b.Cursor.Path) && len(data) >= aheadFrom {
		ahead := startLookahead(data)
		defer ahead.stop()
		next = ahead.next
	}
	scratch, used := buffers.Get().(*[]byte), 0
	defer release(scratch)
	defer func() {
		if used > 0 {
			b.Cursor.Offset += int64(used)
			b.Cursor.seal = string(data[max(0, used-sealBytes):used])
		}
	}()
	for decoded := 0; used < len(data); {
		b.More = decoded >= batchBytes
		if b.More {
			break
		}
		lines, size, err := next(data[used:], scratch)
		if err != nil || size == 0 {
			return err
		}
		rows := b.Cursor.rowState
		events, err := rows.appendRows(b.Events, lines, detail)
		if err != nil {
			return err
		}
		b.Events, b.Cursor.rowState = events, rows
		used, decoded = used+size, decoded+len(lines)
	}
	return nil
}

// Scan passes every event of the log at path to visit, and returns where it stopped.
func Scan(path string, detail Detail, visit func(Event)) (Cursor, error) {
	var cursor Cursor
	for {
		batch, err := Read(path, cursor, detail)
		if batch.Restarted {
			return cursor, fmt.Errorf("the session log %s was rewritten while it was read; try again", path)
		}
		for _, event := range batch.Events {
			visit(event)
		}
		cursor = batch.Cursor
		if err == nil && cursor.Header == nil && !batch.More {
			err = fmt.Errorf("%s holds no DSH session header", path)
		}
		if err != nil || !batch.More {
			return cursor, err
		}
	}
}

func isCompressed(path string) bool {
	return strings.HasSuffix(path, ".zstd") || strings.HasSuffix(path, ".zst")
}
