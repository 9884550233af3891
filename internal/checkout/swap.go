package checkout

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"dshmcp/internal/base/sharedfile"
	"dshmcp/internal/checkout/deps"
	"dshmcp/internal/checkout/gitwork"
)

// swap is the change of one file. Whether it has happened can be read from the staging folder: its staged file
// has left, or for a deletion its saved file has arrived.
type swap struct {
	Name    string
	Existed bool `json:",omitempty"`
	Deletes bool `json:",omitempty"`
	// Content is the digest of the new file, which tells whether anyone has edited it since.
	Content string `json:",omitempty"`

	edit           gitwork.Edit
	before, modeOf fs.FileInfo
	modeLimit      fs.FileMode
}

func (j *journal) staged(name string) string { return path.Join(j.Staging, "new", name) }
func (j *journal) saved(name string) string  { return path.Join(j.Staging, "old", name) }

func (j *journal) exists(name string) bool {
	_, err := j.root.Lstat(name)
	return err == nil
}

// ready saves the old file and brings the new one to the disk, with its mode.
func (j *journal) ready(s *swap) error {
	if s.Existed {
		// Found only at the swap, this would also keep the saved link from being removed.
		if s.before.Mode().IsRegular() && sharedfile.IsHeld(filepath.Join(j.Root, s.Name)) {
			return fmt.Errorf("%q is open in another program; close it there and try again", s.Name)
		}
		if err := j.root.MkdirAll(path.Dir(j.saved(s.Name)), 0o700); err != nil {
			return err
		}
	}
	if s.Deletes {
		return nil
	}
	// A hard link takes no space, and keeps whatever is written to the file up to the last moment.
	if s.Existed {
		err := j.root.Link(s.Name, j.saved(s.Name))
		if err != nil { // Not every file system has them.
			err = deps.CopyFile(j.root, j.saved(s.Name), filepath.Join(j.Root, s.Name), s.before)
		}
		if err != nil {
			return err
		}
	}
	staged := j.staged(s.Name)
	info, err := j.root.Lstat(staged)
	if err != nil {
		return err
	}
	if s.Content, err = j.digestOf(staged); err != nil || !info.Mode().IsRegular() {
		return err
	}
	file, err := j.root.OpenFile(staged, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	err = file.Sync()
	if mode := s.mode(info.Mode().Perm()); mode != info.Mode().Perm() {
		err = errors.Join(err, file.Chmod(mode))
	}
	return errors.Join(err, file.Close())
}

// mode gives the new file's permissions, where Git would give it fresh.
func (s *swap) mode(fresh fs.FileMode) fs.FileMode {
	if s.modeOf == nil || !s.modeOf.Mode().IsRegular() {
		return fresh & s.modeLimit
	}
	mode := s.modeOf.Mode().Perm()
	switch s.edit.New.Mode {
	case s.edit.Old.Mode:
		return mode
	case gitwork.ExecutableMode:
		return mode | mode&0o444>>2 // Whoever may read it may run it.
	}
	return mode &^ 0o111
}

// digestOf identifies the content of a file or link.
func (j *journal) digestOf(name string) (string, error) {
	info, err := j.root.Lstat(name)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		target, _ := j.root.Readlink(name)
		return digest(info.Mode().Type().String() + target), nil
	}
	file, err := j.root.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// swapAll does the deletions first, since a file may give way to a folder, or a folder to a file.
func (j *journal) swapAll() error {
	for _, deletions := range []bool{true, false} {
		for _, s := range j.Swaps {
			if s.Deletes != deletions {
				continue
			}
			j.m.step()
			// Each try looks at the file afresh, since whoever has it open may be writing to it.
			if err := sharedfile.Retry(func() error { return j.swap(s) }); err != nil {
				return err
			}
		}
	}
	j.m.step()
	// An editor that had a file open has written to the saved copy.
	for _, s := range j.Swaps {
		if s.Existed && s.before.Mode().IsRegular() && !j.unchanged(j.saved(s.Name), s.before) {
			return changedMeanwhile(s.Name)
		}
	}
	return nil
}

func changedMeanwhile(name string) error {
	return fmt.Errorf("%q changed while it was being merged; try again", name)
}

func (j *journal) unchanged(name string, before fs.FileInfo) bool {
	now, err := j.root.Lstat(name)
	return err == nil && now.Size() == before.Size() && now.ModTime().Equal(before.ModTime())
}

func (j *journal) swap(s *swap) error {
	if s.Existed && !j.unchanged(s.Name, s.before) {
		return changedMeanwhile(s.Name)
	}
	if s.Deletes {
		return j.root.Rename(s.Name, j.saved(s.Name))
	}
	if !s.Existed {
		if !j.makeWay(s.Name) {
			return changedMeanwhile(s.Name)
		}
		if err := j.root.MkdirAll(path.Dir(s.Name), 0o777); err != nil {
			return err
		}
	}
	return j.root.Rename(j.staged(s.Name), s.Name)
}

// makeWay removes a folder that holds only empty folders, and reports whether the name is now free.
func (j *journal) makeWay(name string) bool {
	info, err := j.root.Lstat(name)
	if err != nil {
		return true
	}
	if !info.IsDir() {
		return false
	}
	entries, _ := fs.ReadDir(j.root.FS(), name)
	for _, entry := range entries {
		j.makeWay(path.Join(name, entry.Name()))
	}
	return j.root.Remove(name) == nil
}

// unswap takes back a swap that has happened, unless someone has touched the file since. It is safe to repeat.
func (j *journal) unswap(s *swap) (touched bool, err error) {
	saved := j.saved(s.Name)
	switch {
	case s.Existed && !j.exists(saved), !s.Deletes && j.exists(j.staged(s.Name)):
		return false, nil
	case s.Deletes:
		if !j.makeWay(s.Name) || j.root.MkdirAll(path.Dir(s.Name), 0o777) != nil {
			return true, nil
		}
		return false, j.root.Rename(saved, s.Name)
	}
	info, err := j.root.Lstat(s.Name)
	if err != nil || info.IsDir() {
		return s.Existed, nil
	}
	content, err := j.digestOf(s.Name)
	switch {
	case err != nil:
		return false, err
	case content != s.Content:
		return true, nil
	case s.Existed:
		return false, j.root.Rename(saved, s.Name)
	}
	return false, j.root.Rename(s.Name, j.staged(s.Name))
}

// removeIfEmpty reports whether it removed a folder. It never removes a file.
func (j *journal) removeIfEmpty(folder string) bool {
	info, err := j.root.Lstat(folder)
	return err == nil && info.IsDir() && j.root.Remove(folder) == nil
}
