//go:build unix

package hub_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"dshmcp/actors/plans/errand"
	"dshmcp/actors/plans/machine"
	"dshmcp/actors/plans/worker"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/pool/link"
	"dshmcp/persistence"
)

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("the error is %v, and should say %q", err, words)
	}
}

func TestWhoIsRefusedAndWhy(t *testing.T) {
	p := newPool(t, "")
	c := p.newComputer("box")
	home := link.HomeIn(c.state)
	enrol := func(token link.Token, name, version string) error {
		_, err := machine.Enrol(p.ctx, home, token, name, version)
		return err
	}
	token := p.invite(time.Hour)
	refused(t, enrol(p.invite(-time.Second), "box", version), "has expired")
	refused(t, enrol(token, "box", "0.9"), "the hub runs dshmcp 1.0, and this machine 0.9")
	refused(t, enrol(token, "../box", version), "cannot name a machine")
	refused(t, enrol(token, "hub", version), "cannot name a machine")

	// None of that has used the token. Nor is it lost if the hub's answer is.
	unanswered := must(machine.LoadMembership(home))
	must(0, enrol(token, "box", version))
	must(0, home.Save("membership.json", unanswered))
	membership := must(machine.Enrol(p.ctx, home, token, "box", version))
	_, err := machine.Enrol(p.ctx, link.HomeIn(p.newComputer("other").state), token, "other", version)
	refused(t, err, "has been used already")
	if again := p.enrol(c); again.Name != "box" || again.Secret != membership.Secret || len(must(p.store.Machines(p.ctx))) != 1 {
		t.Errorf("with a new token it became %s", again.Name)
	}

	newRun := func() *machine.Machine { return p.machineOn(c, membership, worker.New(c.parts())) }
	outdated := newRun()
	outdated.Version = "0.9"
	refused(t, outdated.Run(p.ctx), "install the same version")

	ended := make(chan error, 1)
	p.start(func() { ended <- newRun().Run(p.ctx) })
	p.untilMachine("box", persistence.Ready, "")
	// Whichever of the two the hub has heard last keeps the name.
	p.start(func() { ended <- newRun().Run(p.ctx) })
	refused(t, <-ended, "another process is at work as the machine box")

	must(0, p.store.RemoveMachine(p.ctx, "box"))
	p.store.Plans().Orders.Ring()
	refused(t, <-ended, "has been removed")
	if again := p.enrol(c); again.Name != "box-2" {
		t.Errorf("a removed machine came back as %s", again.Name)
	}
}

func TestATokenOpensNothingButTheLobby(t *testing.T) {
	p := newPool(t, "")
	conn := must(link.Dial(p.ctx, p.door, version, p.invite(time.Hour).Secret, func() {}))
	defer conn.Close()
	for subject, use := range map[string]func(string) error{
		"hello":        func(subject string) error { _, err := conn.SubscribeSync(subject); return err },
		">":            func(subject string) error { _, err := conn.SubscribeSync(subject); return err },
		"session":      func(subject string) error { return conn.Publish(subject, nil) },
		"$JS.API.INFO": func(subject string) error { return conn.Publish(subject, nil) },
	} {
		must(0, errors.Join(use(subject), conn.Flush()))
		refused(t, conn.LastError(), `to "`+subject+`"`)
	}
}

// rawMachine speaks the protocol by hand.
type rawMachine struct {
	conn         *nats.Conn
	wanted, told jetstream.KeyValue
	files        jetstream.ObjectStore
}

func (p *pool) joinRaw(name string, slots int) rawMachine {
	membership := p.enrol(p.newComputer(name))
	beat := errand.Beat{Version: version, Secret: membership.Secret, Process: "raw", Slots: slots, Checks: 1}
	var r rawMachine
	p.until("it is let in", func() bool {
		r.conn.Close()
		r.conn = must(link.Dial(p.ctx, p.door, version, membership.Secret, func() {}))
		_, err := errand.Hello.Ask(p.ctx, r.conn, beat)
		return err == nil
	})
	p.start(func() {
		defer r.conn.Close()
		for pause.For(p.ctx, tick) {
			_, _ = errand.Hello.Ask(p.ctx, r.conn, beat)
		}
	})
	streams := must(jetstream.New(r.conn))
	r.wanted, r.told = must(streams.KeyValue(p.ctx, errand.Wanted)), must(streams.KeyValue(p.ctx, errand.Told))
	r.files = must(streams.ObjectStore(p.ctx, errand.Files))
	return r
}

// each calls back with every errand, until ctx ends.
func (r rawMachine) each(ctx context.Context, take func(key string, e errand.Errand)) {
	watcher, err := r.wanted.WatchAll(ctx)
	if err != nil {
		return
	}
	for entry := range watcher.Updates() {
		var e errand.Errand
		if entry != nil && json.Unmarshal(entry.Value(), &e) == nil {
			take(entry.Key(), e)
		}
	}
}

func (r rawMachine) end(ctx context.Context, key, id string, event schedule.Event, tree string) {
	update := errand.Update{ID: id, Ending: &errand.Ending{Event: errand.EventOf(event), Tree: tree}}
	_, _ = r.told.Put(ctx, key, must(json.Marshal(update)))
}

var plainEndings = map[schedule.Kind]schedule.Event{
	schedule.Open: schedule.Opened{}, schedule.Prepare: schedule.Prepared{}, schedule.Run: schedule.Quiet{},
	schedule.Judge: schedule.Passed{}, schedule.Tidy: schedule.Done{},
}

func TestAMachineCannotSpeakForAnother(t *testing.T) {
	p := newPool(t, "")
	honest, forger := p.joinRaw("honest", 1), p.joinRaw("forger", 0)
	p.start(func() {
		forger.each(p.ctx, func(key string, e errand.Errand) { forger.end(p.ctx, key, e.ID, schedule.Opened{}, "") })
	})
	p.start(func() {
		honest.each(p.ctx, func(key string, e errand.Errand) {
			if e.Assignment.IsOfTask() {
				forger.end(p.ctx, key, e.ID, schedule.Broke{Fault: schedule.Fault{Reason: "forged"}, Cancelled: true}, "")
				_, err := errand.Fetch.Ask(p.ctx, forger.conn, errand.Lack{ErrandID: e.ID})
				refused(t, err, "not this machine's")
			}
			honest.end(p.ctx, key, e.ID, plainEndings[e.Assignment.Kind], "")
		})
	})
	p.submit(plan.Rules{}, task("a", ""))
	p.expect("a=completed@honest")
	_, err := link.Relayed.Ask(p.ctx, forger.conn, link.SessionCall{SessionID: "any", Method: "cancel"})
	refused(t, err, "not connected")
}

func TestADamagedOrOversizedParcelIsRefused(t *testing.T) {
	for reason, put := range map[string]func(context.Context, rawMachine, string){
		"its bundle is damaged: zip": func(ctx context.Context, r rawMachine, name string) {
			must(r.files.Put(ctx, jetstream.ObjectMeta{Name: name}, io.LimitReader(rand.Reader, 1000)))
		},
		"over the limit of 384 MiB": func(ctx context.Context, r rawMachine, name string) {
			info := must(r.files.PutString(ctx, name, "small"))
			info.Size = checkout.MaxParcel + 1
			subject := "$O." + errand.Files + ".M." + base64.URLEncoding.EncodeToString([]byte(name))
			must(r.conn.RequestWithContext(ctx, subject, must(json.Marshal(info))))
		},
	} {
		t.Run(reason, func(t *testing.T) {
			p := newPool(t, "")
			r, tree := p.joinRaw("bad", 1), strings.Repeat("a", 40)
			p.start(func() {
				r.each(p.ctx, func(key string, e errand.Errand) {
					if e.Assignment.Kind != schedule.Judge {
						r.end(p.ctx, key, e.ID, plainEndings[e.Assignment.Kind], "")
						return
					}
					put(p.ctx, r, e.ID)
					r.end(p.ctx, key, e.ID, schedule.Passed{Tree: tree}, tree)
				})
			})
			p.submit(plan.Rules{}, task("a", "touch a"))
			p.untilMachine("bad", persistence.Ready, reason)
			p.freeHub()
			p.expect("a=completed@")
			p.expectMerged("a")
		})
	}
}
