package logtail

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func read(t *testing.T, path string, from Cursor) Batch {
	t.Helper()
	batch, err := Read(path, from, Full)
	must(t, err)
	return batch
}

func TestLogCutAtEveryByte(t *testing.T) {
	eachEncoding(t, func(t *testing.T, e encoding) {
		lines := fixture(t, "v0.jsonl")
		path, log := e.file(t, lines...), e.join(lines...)
		whole := read(t, path, Cursor{}).Events
		// counts[n] is the number of events in the first n batches, and ends[n] is where those end.
		counts, ends := []int{0}, []int{0}
		for n := range lines {
			ends = append(ends, len(e.join(lines[:n+1]...)))
			counts = append(counts, len(read(t, e.file(t, lines[:n+1]...), Cursor{}).Events))
		}

		file, err := os.Create(path)
		must(t, err)
		defer file.Close()
		var cursor Cursor
		followed := []Event{}
		for cut := 1; cut <= len(log); cut++ {
			_, err := file.Write(log[cut-1 : cut])
			must(t, err)
			known := cut
			if e.suffix == plain.suffix {
				known++ // a line is whole without its newline
			}
			batches, _ := slices.BinarySearch(ends, known+1)
			want := whole[:counts[batches-1]]
			next := read(t, path, cursor)
			cursor, followed = next.Cursor, append(followed, next.Events...)
			if fresh := read(t, path, Cursor{}).Events; next.Restarted || len(fresh) != len(want) || !reflect.DeepEqual(followed, want) {
				t.Fatalf("at byte %d a follower has %d events and a new reader %d, want %d", cut, len(followed), len(fresh), len(want))
			}
		}
	})
}

func TestNoFlippedBitGivesAWrongEvent(t *testing.T) {
	lines := []string{header(4, ""), title(0, "one"), title(1, "two")}
	path, log := compressed.file(t, lines...), compressed.join(lines...)
	whole := describe(read(t, path, Cursor{}).Events)
	for bit := range len(log) * 8 {
		damaged := bytes.Clone(log)
		damaged[bit/8] ^= 1 << (bit % 8)
		batch, err := Read(write(t, path, damaged), Cursor{}, Full)
		if got := describe(batch.Events); !strings.HasPrefix(whole, got) || err != nil && !errors.As(err, new(*CorruptError)) {
			t.Fatalf("bit %d gives %q and %v", bit, got, err)
		}
	}
}

func TestLogThatShrinksOrIsRepaired(t *testing.T) {
	eachEncoding(t, func(t *testing.T, e encoding) {
		start := []string{header(4, ""), title(0, "kept")}
		after := func(t *testing.T, tail []byte, replacement ...string) Batch {
			t.Helper()
			path := write(t, e.file(t), append(e.join(start...), tail...))
			cursor := read(t, path, Cursor{}).Cursor
			return read(t, write(t, path, e.join(slices.Concat(start, replacement)...)), cursor)
		}
		lost := e.encode(title(1, "lost"))
		for name, test := range map[string]struct {
			tail        []byte
			replacement []string
			restarted   bool
			want        string
		}{
			"a torn frame is repaired":            {lost[:len(lost)-3], []string{title(1, "mended")}, false, "mended"},
			"a torn frame is dropped":             {lost[:len(lost)-3], nil, false, ""},
			"a whole frame is rolled back":        {lost, nil, true, "kept"},
			"a frame is replaced by one as long":  {lost, []string{title(1, "last")}, true, "kept last"},
			"a frame is replaced by a longer one": {lost, []string{title(1, "other"), title(2, "more")}, true, "kept other more"},
		} {
			t.Run(name, func(t *testing.T) {
				batch := after(t, test.tail, test.replacement...)
				expectTitles(t, batch, test.want)
				if batch.Restarted != test.restarted {
					t.Errorf("Restarted is %v", batch.Restarted)
				}
			})
		}
	})
}

func TestAnotherGenerationRestartsTheReader(t *testing.T) {
	cursor := read(t, compressed.file(t, header(0, ""), title(0, "old")), Cursor{}).Cursor
	batch := read(t, compressed.file(t, header(4, ""), title(0, "new")), cursor)
	expectTitles(t, batch, "new")
	if !batch.Restarted || batch.Cursor.Header.Version != 4 {
		t.Errorf("the batch is %+v", batch)
	}
}

func TestDamageKeepsWhatCameBefore(t *testing.T) {
	eachEncoding(t, func(t *testing.T, e encoding) {
		sound := e.join(header(4, ""), title(0, "sound"))
		for name, damage := range map[string][]byte{
			"foreign bytes":  []byte("neither zstd nor JSON\n"),
			"not an event":   e.encode("[1]\n"),
			"a row, no type": e.encode(`{"seq":1}` + "\n"),
		} {
			batch, err := Read(write(t, e.file(t), slices.Concat(sound, damage, e.encode(title(2, "beyond")))), Cursor{}, Brief)
			expectTitles(t, batch, "sound")
			if corrupt := new(CorruptError); !errors.As(err, &corrupt) || corrupt.Offset != int64(len(sound)) {
				t.Errorf("%s gives %v", name, err)
			}
		}
		if _, err := Read(e.file(t, title(0, "no header")), Cursor{}, Brief); !errors.As(err, new(*CorruptError)) {
			t.Errorf("a log without a header gives %v", err)
		}
	})
}

func TestFailedReadIsNotDamage(t *testing.T) {
	from := Cursor{Path: "earlier", Offset: 9}
	if batch, err := Read(filepath.Join(t.TempDir(), "session.jsonl"), from, Brief); !errors.Is(err, fs.ErrNotExist) || batch.Cursor != from {
		t.Errorf("a missing log gives %+v and %v", batch, err)
	}
	if _, err := Read(t.TempDir(), Cursor{}, Brief); err == nil || errors.As(err, new(*CorruptError)) {
		t.Errorf("a folder gives %v", err)
	}
	if _, err := Scan(plain.file(t), Brief, func(Event) {}); err == nil {
		t.Error("an empty file passed for a log")
	}
}

func TestLongLogComesInBatches(t *testing.T) {
	eachEncoding(t, func(t *testing.T, e encoding) {
		random := rand.New(rand.NewPCG(1, 2))
		noise := make([]byte, 3*windowBytes)
		for i := range noise {
			noise[i] = byte('a' + random.IntN(26))
		}
		batches := []string{header(4, ""), title(0, string(noise))}
		for seq := range 6 {
			batches = append(batches, title(seq+1, strings.Repeat("x", batchBytes/4)))
		}
		path := e.file(t, batches...)
		if first := read(t, path, Cursor{}); !first.More {
			t.Errorf("one read took all %d events", len(first.Events))
		}
		if events := scan(t, path, Brief); len(events) != 7 || events[0].Data != Title(noise) {
			t.Errorf("read %d events", len(events))
		}
	})
}

// bomb is a frame of run-length blocks: four bytes for each 128 KiB.
func bomb(frameHeader []byte, blocks int) []byte {
	const block = maxBlockSize<<3 | blockRLE<<1
	frame := append([]byte{0x28, 0xb5, 0x2f, 0xfd}, frameHeader...)
	frame = append(frame, bytes.Repeat([]byte{block & 0xff, block >> 8 & 0xff, block >> 16, 'x'}, blocks)...)
	frame[len(frame)-4] |= 1
	return frame
}

func TestOversizedInputIsRefused(t *testing.T) {
	const blocks = 8 << 30 / maxBlockSize
	start := compressed.encode(header(4, ""))
	line := plain.file(t, header(4, ""), `{"type":"`)
	must(t, os.Truncate(line, 2*MaxFrameBytes))
	for name, path := range map[string]string{
		"8 GiB, unannounced": write(t, compressed.file(t), append(bytes.Clone(start), bomb([]byte{0, 0x58}, blocks)...)),
		"8 GiB, announced":   write(t, compressed.file(t), append(bytes.Clone(start), bomb([]byte{0xc0, 0x58, 0, 0, 0, 0, 2, 0, 0, 0}, blocks)...)),
		"a 1 GiB window":     write(t, compressed.file(t), append(bytes.Clone(start), bomb([]byte{0, 0xa0}, 1)...)),
		"an endless line":    line,
	} {
		_, err := Scan(path, Brief, func(Event) {})
		if corrupt := new(CorruptError); !errors.As(err, &corrupt) || !errors.Is(corrupt.Cause, errTooLarge) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func BenchmarkRefuseABomb(b *testing.B) {
	frame := bomb([]byte{0, 0x58}, 8<<30/maxBlockSize)
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := nextFrame(frame, new([]byte)); !errors.Is(err, errTooLarge) {
			b.Fatal(err)
		}
	}
}
