package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dshmcp/internal/service"
	"dshmcp/internal/ui/display"
)

// pipePatience is how long a pipe may stay silent before run goes on without it.
// Many programs give their children a pipe that they never write to, nor close.
const pipePatience = 3 * time.Second

// instructions makes run's instruction of its arguments and its stdin.
type instructions struct {
	stdin *os.File
	notes *display.Screen
	// unheard is set once a silent pipe has been given up. It gets whatever comes first.
	unheard <-chan chunk
}

// chunk is the result of a read.
type chunk struct {
	bytes []byte
	err   error
}

// compose reads stdin to its end when there are no words, or the last is "-".
// Otherwise it adds what is piped in, if the writer begins soon.
func (in *instructions) compose(ctx context.Context, words []string, ignoreStdin bool) (string, error) {
	var piped string
	var err error
	switch {
	case len(words) == 0:
		piped, err = in.readAll(ctx, nil)
	case words[len(words)-1] == "-":
		words = words[:len(words)-1]
		piped, err = in.readAll(ctx, nil)
	case !ignoreStdin:
		piped, err = in.readIfOffered(ctx)
	}
	given := strings.Join(words, " ")
	switch {
	case err == nil && given == "" && !utf8.ValidString(piped):
		return "", errors.New("the instruction on stdin is not UTF-8, so the agent could not read it; convert it first")
	case err != nil || given == "":
		return piped, err
	case strings.TrimSpace(piped) == "":
		return given, nil
	}
	in.notes.Say("Added %d bytes from stdin to the instruction.", len(piped))
	if !utf8.ValidString(piped) {
		in.notes.Say("Warning: some of them are not UTF-8, and the agent sees \ufffd in their place.")
	}
	return given + "\n\n" + piped, nil
}

func (in *instructions) readIfOffered(ctx context.Context) (string, error) {
	info, err := in.stdin.Stat()
	if err != nil || info.Mode()&fs.ModeCharDevice != 0 || info.IsDir() {
		return "", nil // it is closed, a terminal or the null device
	}
	if info.Mode().IsRegular() {
		// In `while read line; do dshmcp run "$line"; done < list`, the rest of the list is the loop's.
		if offset, _ := in.stdin.Seek(0, io.SeekCurrent); offset > 0 {
			in.notes.Say("Left stdin alone, since another program has begun to read it. To add the rest, end with -")
			return "", nil
		}
		return in.readAll(ctx, nil)
	}
	first := readInBackground(io.LimitReader(in.stdin, 1))
	select {
	case read := <-first:
		if len(read.bytes) == 0 {
			return "", nil
		}
		return in.readAll(ctx, read.bytes)
	case <-time.After(pipePatience):
		in.unheard = first
		in.notes.Say("Nothing came on stdin in %s, so the instruction goes without it.\n"+
			"  To wait for a slow writer, end the command with -. To skip this wait, add --no-stdin.", pipePatience)
		return "", nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// readAll goes on from some bytes that were read already, and gives way to Ctrl-C.
func (in *instructions) readAll(ctx context.Context, start []byte) (string, error) {
	decoded := transform.NewReader(io.MultiReader(bytes.NewReader(start), in.stdin), unicode.BOMOverride(transform.Nop))
	whole := readInBackground(io.LimitReader(decoded, service.MaxInstructionBytes+1))
	slow := time.After(pipePatience)
	for {
		select {
		case read := <-whole:
			if len(read.bytes) > service.MaxInstructionBytes {
				return "", fmt.Errorf("the text on stdin is over the limit of %d bytes; "+
					"name the file in a short instruction instead", service.MaxInstructionBytes)
			}
			return string(read.bytes), read.err
		case <-slow:
			in.notes.Say("Waiting for the end of stdin.")
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// allowForLateText turns a success into a failure if the pipe that was given up has had text since.
// A script must not take an answer to half of its question for a good one.
func (in *instructions) allowForLateText(outcome error) error {
	select {
	case read := <-in.unheard:
		if len(read.bytes) == 0 {
			return outcome
		}
		in.notes.Say("Text came on stdin after the instruction was sent. The agent never saw it.\n" +
			"  To wait for a slow writer, end the command with -.")
		if outcome == nil || errors.Is(outcome, exitOK) {
			return exitError
		}
		return outcome
	default:
		return outcome
	}
}

// readInBackground is for stdin, whose reads nothing can interrupt.
func readInBackground(reader io.Reader) <-chan chunk {
	result := make(chan chunk, 1)
	go func() {
		read, err := io.ReadAll(reader)
		result <- chunk{read, err}
	}()
	return result
}
