package codex

import (
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOnlyASignOfLeavingHoldsAWakeUpBack(t *testing.T) {
	// Codex's socket is a link too, since a socket's own path must be short.
	short, err := os.MkdirTemp("", "a b")
	must(t, err)
	defer os.RemoveAll(short)
	socket, home := filepath.Join(short, "s"), t.TempDir()
	daemon, err := net.Listen("unix", socket)
	must(t, err)
	defer daemon.Close()
	must(t, os.Mkdir(filepath.Join(home, "app-server-control"), 0o700))
	must(t, os.Symlink(socket, filepath.Join(home, "app-server-control", "app-server-control.sock")))
	openWindow := func() (quit func()) {
		window, err := net.Dial("unix", socket)
		must(t, err)
		accepted, err := daemon.Accept()
		must(t, err)
		return func() { _, _ = window.Close(), accepted.Close() }
	}

	client := &Client{}
	client.NoteThreadStart()
	quit := openWindow()
	thread := &Thread{client: client, signs: signsIn(home)}
	expect := func(after string, isHeldBack bool) {
		t.Helper()
		if doubt := thread.Doubt(); doubt > 0 != isHeldBack || doubt > lingerTime {
			t.Errorf("after %s, the doubt is %v", after, doubt.Round(time.Second))
		}
	}
	expect("the thread's own start", false)
	defer openWindow()()
	expect("another connection", false)
	quit()
	expect("a quit", true)
	expect("that was waited out", false)
	client.NoteThreadStart()
	expect("a new thread", true)
	expect("that was waited out", false)
}
