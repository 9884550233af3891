package errand

import (
	"hash/crc32"
	"io"
)

// Extent is the start of a file that only grows, unless it is repaired after a crash.
type Extent struct {
	Size int64
	// Sum is of its last bytes, which a repair would have changed.
	Sum uint32
}

// ExtentOf fails if the file is shorter.
func ExtentOf(file io.ReaderAt, size int64) (Extent, error) {
	const summed = 256
	tail := make([]byte, min(max(size, 0), summed))
	_, err := file.ReadAt(tail, size-int64(len(tail)))
	return Extent{Size: size, Sum: crc32.ChecksumIEEE(tail)}, err
}
