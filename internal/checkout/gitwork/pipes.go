package gitwork

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"
)

// ErrPipe means that one of the files of rules that Git reads is a named pipe, on which it would wait for ever.
var ErrPipe = errors.New("is a named pipe, which Git cannot read")

// pipePatience is how long a command runs before its folder is searched, which is slow in a large one.
const pipePatience = 5 * time.Second

// endOnPipe returns a context that ends with ErrPipe if such a file lies under dir.
func endOnPipe(ctx context.Context, dir string) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(pipePatience, func() {
		_ = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case entry.Name() == "node_modules" && entry.IsDir():
				return fs.SkipDir
			case strings.HasPrefix(entry.Name(), ".git") && entry.Type()&fs.ModeNamedPipe != 0:
				cancel(fmt.Errorf("%s %w", file, ErrPipe))
			}
			return ctx.Err()
		})
	})
	return ctx, func() {
		timer.Stop()
		cancel(nil)
	}
}
