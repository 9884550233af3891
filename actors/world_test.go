package actors

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	zaplogs "go.uber.org/zap/zaptest/observer"

	"dshmcp/actors/command"
	"dshmcp/actors/news"
	"dshmcp/persistence"
)

const testCallTimeout = time.Second

// world is one home in a bubble of fake time.
type world struct {
	*testing.T
	state   string
	dsh     *fakeDSH
	reports map[string]int
}

func inWorld(t *testing.T, test func(*world)) {
	synctest.Test(t, func(t *testing.T) {
		home := t.TempDir()
		// Calls that are under way when their process closes must end before the bubble does.
		t.Cleanup(func() { time.Sleep(time.Hour) })
		test(&world{t, filepath.Join(home, "state"), newFakeDSH(filepath.Join(home, "sessions")), map[string]int{}})
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) report(sessionID, message string) {
	w.reports[sessionID]++
	mailbox := filepath.Join(w.state, "reports", fmt.Sprintf("%x.jsonl", sha256.Sum256([]byte(sessionID))))
	appendLine(mailbox, fmt.Sprintf(`{"seq":%d,"kind":"finding","message":%q}`, w.reports[sessionID], message))
	w.dsh.act(sessionID, func(s *fakeSession) { s.write("step/start", `"step":1`) })
}

// process is one dshmcp of the home, and so one connection of the caller "me".
type process struct {
	*System
	w      *world
	errors *zaplogs.ObservedLogs
}

func (w *world) start() *process {
	time.Sleep(time.Millisecond) // connections are told apart by their age
	core, logged := zaplogs.New(zap.ErrorLevel)
	store := persistence.New(w.state)
	system := Start(Options{
		SessionsDir: w.dsh.dir, Store: store, Log: zap.New(core), CallTimeout: testCallTimeout,
	})
	system.hosts, system.notifier, system.checkouts = w.dsh, w.dsh, noGit{}
	p := &process{system, w, logged}
	w.Cleanup(p.exit)
	return p
}

func (p *process) exit() {
	select {
	case <-p.stopping:
	default:
		p.Close()
		synctest.Wait()
		p.w.must(p.options.Store.Close())
	}
}

// send does what the service does around a delegation.
func (p *process) send(sessionID, key string) (sent command.Sent, err error) {
	ended := p.Announce("me", sessionID != "")
	defer func() { ended(sent.Task.SessionID) }()
	task := persistence.Task{SessionID: sessionID, Origin: persistence.Created}
	return p.Send(command.Send{Caller: "me", Task: task, Key: key, Delegation: &command.Delegation{}})
}

// delegate starts a task, and returns its id.
func (p *process) delegate() string {
	p.w.Helper()
	sent, err := p.send("", "")
	p.w.must(err)
	return sent.Task.SessionID
}

// told is a wait's reply in words, such as "s1 completed done; 0 remain".
type told struct {
	text     string
	tellings []persistence.Telling
}

// startWait opens a wait of a minute on the caller's own tasks, and returns once that is at rest.
func (p *process) startWait(ctx context.Context) <-chan told {
	defer synctest.Wait()
	return p.openWait(ctx)
}

func (p *process) openWait(ctx context.Context) <-chan told { return p.openWaitAs(ctx, "me") }

func (p *process) openWaitAs(ctx context.Context, caller string) <-chan told {
	result := make(chan told, 1)
	go func() {
		updates, tellings, err := p.Await(ctx, news.Query{Caller: caller, Timeout: time.Minute, Room: 30_000})
		var text strings.Builder
		for _, update := range updates.Tasks {
			words := []string{update.SessionID, string(update.Status), update.TerminationReason, update.Text(), update.Reason}
			for _, report := range update.Messages {
				words = append(words, "#"+report.Message)
			}
			if update.Repeated {
				words = append(words, "repeated")
			}
			fmt.Fprint(&text, strings.Join(strings.Fields(strings.Join(words, " ")), " "), "; ")
		}
		fmt.Fprint(&text, updates.Remaining, " remain")
		if err != nil {
			text.WriteString(": " + err.Error())
		}
		result <- told{text.String(), tellings}
	}()
	return result
}

func (p *process) wait() told { return <-p.startWait(p.w.Context()) }

func (w *world) expect(got told, want string) told {
	w.Helper()
	if got.text != want {
		w.Fatalf("told %q, want %q", got.text, want)
	}
	return got
}

func (w *world) expectWords(got any, words ...string) {
	w.Helper()
	for _, word := range words {
		if !strings.Contains(fmt.Sprint(got), word) {
			w.Fatalf("%q is missing from: %v", word, got)
		}
	}
}

// noGit is for tasks outside any repository.
type noGit struct{ checkouts }

func (noGit) DiscardWorktree(context.Context, persistence.Task)         {}
func (noGit) Close()                                                    {}
func (noGit) Prepare(context.Context, persistence.Task) (string, error) { return "", nil }
func (noGit) BeginCapture(persistence.Task, string, string)             {}
func (noGit) KeepCapture(string)                                        {}
func (noGit) DropCapture(string)                                        {}
