package sharedfile

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// Open opens a file for reading, and leaves its owner free to rename or remove it meanwhile, as os.Open does not.
func Open(path string) (*os.File, error) {
	handle, err := open(path, windows.GENERIC_READ)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// IsHeld reports whether another program has a file open in a way that keeps it from being replaced or removed.
func IsHeld(path string) bool {
	handle, err := open(path, windows.DELETE)
	if err == nil {
		_ = windows.CloseHandle(handle)
	}
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}

func open(path string, access uint32) (handle windows.Handle, err error) {
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	const foldersToo = windows.FILE_FLAG_BACKUP_SEMANTICS
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return 0, err
	}
	err = Retry(func() (err error) {
		handle, err = windows.CreateFile(name, access, shareAll, nil, windows.OPEN_EXISTING, foldersToo, 0)
		return err
	})
	return handle, err
}

// isInUse counts a denial, which is also what Windows says of replacing an open file.
func isInUse(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
}
