package actors

import (
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"dshmcp/actors/alarm"
	"dshmcp/actors/status"
	"dshmcp/persistence"
)

const (
	// An actor outlives its last use by a time that grows with what a new one would have to fold again.
	shortestRest, longestRest = 500 * time.Millisecond, 15 * time.Minute
	restPerLogByte            = 100 * time.Microsecond
	// tailerPatience is how many failures in a row are hidden from observers.
	tailerPatience = 5
)

// task owns one session: its sends, its status machine, its log and mailbox positions and its callers' cursors.
// Whatever may have changed the session leads to a read, and every read that reaches the end of the log
// to a judgement, so no snapshot is older than the news that caused it.
type task struct {
	system *System
	self   *actor.PID

	reading
	host    hostState
	sends   sender
	desk    desk
	cursors cursorQueue
	chores  chores

	tailer         *actor.PID // nil while a failed one is backing off
	tailerFailures backoff
	// abandonedLog is set by the root when folding the log keeps failing. Only the record is then read.
	abandonedLog error
	// reads counts those asked for. At most one is under way, and readAgain asks for another after it.
	reads                   int
	awaitingRead, readAgain bool

	// observers maps each to the first read that began after it came.
	observers map[observer]int
	// received counts the root's counted messages.
	received int
	usedAt   time.Time
	timer    *time.Timer
}

func newTask(system *System, sessionID string, streams linked) *task {
	return &task{
		system:    system,
		reading:   reading{sessionID: sessionID},
		host:      hostState{streams: streams},
		sends:     newSender(system, sessionID),
		chores:    newChores(),
		observers: map[observer]int{},
		usedAt:    time.Now(),
	}
}

func (t *task) Receive(ctx actor.Context) {
	message, count := unwrap(ctx.Message())
	t.received += count
	switch message := message.(type) {
	case *actor.Started:
		t.self, t.sends.self = ctx.Self(), ctx.Self()
		t.spawnTailer(ctx)
	case respawnTailer:
		t.spawnTailer(ctx)
		t.read()
	case *actor.Stopping:
		stopTimer(t.timer)
		t.tailer = nil
	case recordRead:
		t.recordErr = message.err
		if message.err == nil {
			t.record = &message.record
		}
	case logRead:
		t.takeRead(message)
	case unwatch:
		t.unwatch(message.observer)
	case order:
		t.usedAt = time.Now()
		t.takeOrder(message)
	case moved:
		t.sends.run(message.ticket, message.machine, message.effects)
	case stepDone:
		t.stepSend(message)
	default:
		t.takeChange(message)
	}
}

// takeChange handles the messages that call for a read.
func (t *task) takeChange(message any) {
	switch message := message.(type) {
	case watch:
		t.observers[message.observer] = t.nextReadNumber()
		t.host.retrySooner()
	case liveChanged:
		t.host.take(message.live)
	case linked:
		t.host.relink(message)
	case attachDone:
		t.host.attached(message, time.Now())
	case cancelDone:
		t.desk.cancels = append(t.desk.cancels, heldCancel{message, t.nextReadNumber()})
	case cursorWritten:
		t.finishCursorWrite(message.err)
	case fenceDone:
		t.chores.finishFence(message)
	case measureDone:
		t.chores.finishMeasure(message.requestID, t.nextReadNumber())
	case wake:
	default:
		return
	}
	// A new session has nothing to read until its first send has ended.
	if t.reads > 0 || len(t.observers) > 0 || len(t.sends.machines) == 0 || t.desk.busy() {
		t.read()
	}
}

func (t *task) spawnTailer(ctx actor.Context) {
	t.tailer = ctx.Spawn(t.system.props(&tailer{system: t.system, sessionID: t.sessionID}))
}

// nextReadNumber is that of the first read that will see all that has happened so far.
func (t *task) nextReadNumber() int { return t.reads + 1 }

func (t *task) read() {
	t.readAgain = t.awaitingRead || t.tailer == nil
	if t.readAgain {
		return
	}
	t.awaitingRead = true
	t.reads++
	t.system.send(t.tailer, t.nextRead(t.host.live))
}

func (t *task) takeRead(result logRead) {
	t.awaitingRead, t.tailerFailures = false, 0
	if t.abandonedLog != nil {
		result = logRead{logErr: t.abandonedLog, mailbox: result.mailbox, outcomes: result.outcomes}
	}
	t.fold(result)
	if !result.more() {
		t.judge()
	}
	if result.more() || t.readAgain {
		t.read()
	}
}

func (t *task) unwatch(observer observer) {
	delete(t.observers, observer)
	t.usedAt = time.Now()
	if len(t.observers) == 0 && !t.awaitingRead && t.reads > 0 {
		t.judge()
	}
}

// judge starts whatever the task's state calls for and, unless that would soon
// change the answer, shows the observers a snapshot.
func (t *task) judge() {
	clock := &alarm.Alarm{Now: time.Now()}
	snapshot := t.snapshot(t.host.live, t.evidence(clock))
	snapshot.heard = t.host.heard()
	for _, request := range snapshot.Requests {
		if request.MoreUntil > 0 {
			clock.Add(time.UnixMilli(request.MoreUntil))
		}
	}

	t.attachIfDue(t.needsLoading(snapshot), clock)
	t.startChores(snapshot, clock)
	if !t.host.awaited(clock.Now) {
		t.serveHeldOrders(snapshot)
	}
	measuring := t.chores.awaitMeasure(t.reads, clock.Now)
	if !t.host.awaited(clock.Now) && !measuring && t.cursors.showIn(t.reads) {
		t.show(snapshot, clock)
	}
	if !measuring && t.unneeded(snapshot) {
		t.rest(clock)
	}
	stopTimer(t.timer)
	if !clock.At.IsZero() {
		t.timer = t.system.sendAfter(time.Until(clock.At), t.self, wake{})
	}
}

func (t *task) show(snapshot *Snapshot, clock *alarm.Alarm) {
	if t.record != nil && len(t.observers) > 0 {
		if snapshot.awaitsVerdict(t.record.verdict) {
			clock.Add(clock.Now.Add(verdictInterval))
		}
		snapshot = snapshot.withVerdict(t.record.verdict)
	}
	for observer, firstRead := range t.observers {
		if t.reads >= firstRead {
			observer.show(snapshot)
		}
	}
}

// needsLoading reports whether DSH has to load the session for a request's status to be known.
func (t *task) needsLoading(snapshot *Snapshot) bool {
	// Loading would make any session a task.
	if snapshot.Task.Origin == "" {
		return false
	}
	for _, request := range snapshot.Requests {
		// Loading cannot help a log that is damaged, but a new session has none before its first prompt.
		if !request.Over() && (t.logFault == "" || request.Record.State == persistence.Sending) {
			return true
		}
	}
	return false
}

// unneeded is false for a running task even if nobody watches, so that its changes are measured as it ends.
func (t *task) unneeded(snapshot *Snapshot) bool {
	for _, request := range snapshot.Requests {
		if request.MoreComing || !request.Status.Final() && request.Status != status.Unknown {
			return false
		}
	}
	return len(t.observers) == 0 && len(t.sends.machines) == 0 && !t.desk.busy() && len(t.cursors.writes) == 0
}

// rest offers the actor for dropping once it has gone unused for long enough.
func (t *task) rest(clock *alarm.Alarm) {
	restAt := t.usedAt.Add(min(shortestRest+restPerLogByte*time.Duration(t.logSize), longestRest))
	clock.Add(restAt)
	if !clock.Now.Before(restAt) {
		t.system.send(t.system.root, resting{taskAt(t.sessionID), t.received})
	}
}

// HandleFailure replaces a failed tailer after a capped backoff of this task's own.
// protoactor's delayed restart is not used: it can revive an actor that is stopping.
func (t *task) HandleFailure(
	_ *actor.ActorSystem, supervisor actor.Supervisor, failed *actor.PID, _ *actor.RestartStatistics, reason, _ any,
) {
	supervisor.StopChildren(failed)
	if t.tailer == nil {
		return
	}
	t.tailer, t.awaitingRead = nil, false
	t.system.sendAfter(t.tailerFailures.next(), t.self, respawnTailer{})
	if t.tailerFailures >= tailerPatience {
		t.logFault = fmt.Sprintf("reading the session log keeps failing: %v", reason)
		t.judge()
	}
}
