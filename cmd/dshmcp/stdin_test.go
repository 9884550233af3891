package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"dshmcp/internal/ui/display"
)

// noteTaker keeps what run says, and tells a test each time that it says something.
type noteTaker struct {
	mu   sync.Mutex
	text strings.Builder
	said chan struct{}
}

func (n *noteTaker) Write(note []byte) (int, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.said <- struct{}{}
	return n.text.Write(note)
}

func (n *noteTaker) holds(t *testing.T, words string) {
	t.Helper()
	n.mu.Lock()
	defer n.mu.Unlock()
	if !strings.Contains(n.text.String(), words) {
		t.Errorf("%q is missing from the notes: %s", words, &n.text)
	}
}

func reading(t *testing.T, stdin *os.File) (*instructions, *noteTaker) {
	t.Cleanup(func() { _ = stdin.Close() })
	notes := &noteTaker{said: make(chan struct{}, 10)}
	return &instructions{stdin: stdin, notes: display.NewScreen(notes)}, notes
}

func fromPipe(t *testing.T) (*instructions, *noteTaker, *os.File) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	input, notes := reading(t, reader)
	t.Cleanup(func() { _ = writer.Close() })
	return input, notes, writer
}

func composes(t *testing.T, input *instructions, want string, words ...string) {
	t.Helper()
	if got, err := input.compose(t.Context(), words, false); got != want || err != nil {
		t.Errorf("%q gave %q and %v, want %q", words, got, err, want)
	}
}

func send(writer *os.File, text string) {
	_, _ = io.WriteString(writer, text)
	_ = writer.Close()
}

func TestPipedTextFollowsTheInstruction(t *testing.T) {
	for piped, want := range map[string]string{
		"+ a line\n":               "Review this\n\n+ a line\n",
		"\ufeffafter a mark":       "Review this\n\nafter a mark",
		"\xff\xfeo\x00k\x00\n\x00": "Review this\n\nok\n",
		" \r\n":                    "Review this",
		"":                         "Review this",
	} {
		t.Run("", func(t *testing.T) {
			input, _, writer := fromPipe(t)
			send(writer, piped)
			composes(t, input, want, "Review", "this")
		})
	}
}

func TestASilentPipeIsGivenUpAloudAndLateTextIsNamed(t *testing.T) {
	input, notes, writer := fromPipe(t)
	composes(t, input, "Review this", "Review this")
	notes.holds(t, "goes without it")

	if err := input.allowForLateText(nil); err != nil {
		t.Errorf("a pipe that stayed silent gave %v", err)
	}

	send(writer, "too late")
	late := make(chan chunk, 1)
	late <- <-input.unheard
	input.unheard = late
	if err := input.allowForLateText(exitOK); !errors.Is(err, exitError) {
		t.Errorf("an answer that lacked the piped text gave %v", err)
	}
	notes.holds(t, "The agent never saw it")
}

func TestADashWaitsForASlowWriter(t *testing.T) {
	input, notes, writer := fromPipe(t)
	go func() {
		<-notes.said
		send(writer, "2 tests failed")
	}()
	composes(t, input, "Mend this\n\n2 tests failed", "Mend this", "-")
	notes.holds(t, "Waiting for the end of stdin")
}

func TestAWriterThatHasBegunIsHeardOut(t *testing.T) {
	input, notes, writer := fromPipe(t)
	_, _ = io.WriteString(writer, "building, ")
	go func() {
		<-notes.said
		send(writer, "failed")
	}()
	composes(t, input, "Why?\n\nbuilding, failed", "Why?")
}

func TestNoStdinLeavesThePipeUnread(t *testing.T) {
	input, _, writer := fromPipe(t)
	send(writer, "the next line")
	got, err := input.compose(t.Context(), []string{"Do this"}, true)
	if left, _ := io.ReadAll(input.stdin); got != "Do this" || err != nil || string(left) != "the next line" {
		t.Errorf("got %q and %v, and left %q", got, err, left)
	}
}

func TestAFileThatALoopIsReadingIsLeftToIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "list")
	if err := os.WriteFile(path, []byte("one\ntwo\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	input, notes := reading(t, file)
	composes(t, input, "Do these\n\none\ntwo\n", "Do these")

	if _, err := file.Seek(int64(len("one\n")), io.SeekStart); err != nil {
		t.Fatal(err)
	}
	composes(t, input, "one", "one")
	notes.holds(t, "Left stdin alone")
	composes(t, input, "one\n\ntwo\n", "one", "-")
}

func TestTextInAnotherEncodingIsNotGarbledInSilence(t *testing.T) {
	const helloInGBK = "\xc4\xe3\xba\xc3"
	t.Run("beside an instruction", func(t *testing.T) {
		input, notes, writer := fromPipe(t)
		go send(writer, helloInGBK)
		composes(t, input, "Review\n\n"+helloInGBK, "Review")
		notes.holds(t, "not UTF-8")
	})
	t.Run("as the instruction", func(t *testing.T) {
		input, _, writer := fromPipe(t)
		go send(writer, helloInGBK)
		if _, err := input.compose(t.Context(), nil, false); err == nil || !strings.Contains(err.Error(), "not UTF-8") {
			t.Errorf("the error is %v", err)
		}
	})
}
