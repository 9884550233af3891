package hub

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"dshmcp/actors/plans/errand"
	"dshmcp/internal/base/atomicfile"
)

// maxMirrorBytes bounds what one machine can make the hub store of one session.
const maxMirrorBytes = 4 << 30

const maxLogName = 200

var logName = regexp.MustCompile(`^\w[\w~-]*/session[\w.]*$`)

// mirrorFiles are the hub's copies of one session's logs and reports.
type mirrorFiles struct{ dir, mailbox string }

func (f mirrorFiles) pathOf(name string) string {
	if name == errand.Mailbox {
		return f.mailbox
	}
	return filepath.Join(f.dir, filepath.FromSlash(name))
}

func (f mirrorFiles) extents() (map[string]errand.Extent, error) {
	names, err := fs.Glob(os.DirFS(f.dir), "*/*")
	extents := map[string]errand.Extent{}
	var total int64
	for _, name := range append(names, errand.Mailbox) {
		file, openErr := os.Open(f.pathOf(name))
		if openErr != nil {
			continue // It is sent afresh.
		}
		size, seekErr := file.Seek(0, io.SeekEnd)
		extent, readErr := errand.ExtentOf(file, size)
		extents[name], total, err = extent, total+size, errors.Join(err, seekErr, readErr, file.Close())
	}
	if total > maxMirrorBytes {
		return nil, unfit{fmt.Errorf("a session's logs are over %d GiB", maxMirrorBytes>>30)}
	}
	return extents, err
}

func (f mirrorFiles) write(piece errand.Piece) error {
	isLog := logName.MatchString(piece.Name) && len(piece.Name) <= maxLogName
	if piece.Name != errand.Mailbox && !isLog {
		return unfit{fmt.Errorf("it sent the file %.100q as a log", piece.Name)}
	}
	path := f.pathOf(piece.Name)
	if piece.Afresh {
		return atomicfile.Write(path, piece.Data, 0o600)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		return unfit{fmt.Errorf("it added to the file %q, which it never sent", piece.Name)}
	}
	if err != nil {
		return err
	}
	_, err = file.Write(piece.Data)
	return errors.Join(err, file.Close())
}
