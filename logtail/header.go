package logtail

import (
	"errors"
	"fmt"
	"io"

	"dshmcp/internal/base/sharedfile"
)

// headerBytes holds a header with the longest path that a system allows.
const headerBytes = 64 << 10

// ReadHeader returns the first line of the log at path, and decodes none of its events.
func ReadHeader(path string) (*Header, error) {
	file, err := sharedfile.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	start, err := io.ReadAll(io.LimitReader(file, headerBytes))
	if err != nil {
		return nil, err
	}
	lines, _, err := framingOf(path)(start, new([]byte))
	var rows rowState
	if err == nil {
		_, err = rows.appendRows(nil, lines, Brief)
	}
	if rows.Header == nil {
		return nil, errors.Join(fmt.Errorf("%s holds no DSH session header", path), err)
	}
	return rows.Header, nil
}
