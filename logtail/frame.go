package logtail

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// MaxFrameBytes bounds one frame, compressed and decompressed, and one plain line.
const MaxFrameBytes = 128 << 20

const (
	blockHeaderSize = 3
	checksumSize    = 4
	maxBlockSize    = 128 << 10
	blockRLE        = 1
	blockReserved   = 3
)

var errTooLarge = fmt.Errorf("a frame is over the limit of %d MiB", MaxFrameBytes>>20)

var decoder = sync.OnceValue(func() *zstd.Decoder {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxFrameBytes)) // fails only for a bad option
	return decoder
})

// A framing takes the first whole unit off data and returns its lines in
// scratch, where they may be changed. A size of 0 means that the unit is not whole yet.
type framing func(data []byte, scratch *[]byte) (lines []byte, size int, err error)

func nextFrame(data []byte, scratch *[]byte) ([]byte, int, error) {
	size, blocks, err := frameSize(data)
	if size == 0 {
		return nil, 0, err
	}
	// Growing the buffer block by block would copy a large frame many times over.
	if most := min(blocks, MaxFrameBytes/maxBlockSize+2) * maxBlockSize; most > batchBytes {
		*scratch = make([]byte, 0, most)
	}
	// Only whole frames are decoded: a torn one can yield partial output.
	lines, err := decoder().DecodeAll(data[:size], (*scratch)[:0])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || errors.Is(err, zstd.ErrWindowSizeExceeded) {
		err = errTooLarge
	}
	*scratch = lines
	return lines, size, err
}

// frameSize walks a zstd frame's block headers without decoding it.
func frameSize(data []byte) (size, blocks int, err error) {
	var header zstd.Header
	if err := header.Decode(data); errors.Is(err, io.ErrUnexpectedEOF) {
		return 0, 0, nil
	} else if err != nil {
		return 0, 0, err
	}
	size = header.HeaderSize + int(header.SkippableSize)
	for last := header.Skippable; !last; blocks++ {
		if len(data) < size+blockHeaderSize {
			return 0, 0, nil
		}
		block := int(data[size]) | int(data[size+1])<<8 | int(data[size+2])<<16
		kind, body := block>>1&3, block>>3
		if kind == blockReserved || body > maxBlockSize {
			return 0, 0, errors.New("a zstd block header is invalid")
		}
		if kind == blockRLE {
			body = 1
		}
		size, last = size+blockHeaderSize+body, block&1 == 1
	}
	if header.HasCheckSum {
		size += checksumSize
	}
	if len(data) < size {
		return 0, 0, nil
	}
	return size, blocks, nil
}

// nextLine frames a plain log. It has no checksum, so each line is validated.
func nextLine(data []byte, scratch *[]byte) ([]byte, int, error) {
	line, _, ended := bytes.Cut(data, []byte("\n"))
	line = append((*scratch)[:0], line...)
	*scratch = line
	row := trimLine(line)
	switch valid := (ended || bytes.HasSuffix(row, []byte("}"))) && json.Valid(row); {
	case ended && (valid || len(row) == 0):
		return line, len(line) + 1, nil
	case ended:
		return nil, 0, errors.New("a line is not JSON")
	case valid && row[0] == '{':
		return line, len(line), nil
	}
	return nil, 0, nil
}
