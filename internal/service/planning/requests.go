package planning

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dshmcp/actors/command"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// sendPatience is how long a request waits for its plan to pass it on. Its folder may first need a long setup.
const sendPatience = 40 * time.Second

// ErrNotInPlan is for a request whose work no plan would merge.
var ErrNotInPlan = errors.New("no plan takes requests for this task")

// Request gives one to a plan's task through its plan, which brings the task onto the head, sends the request,
// and judges and merges what comes of it. The result has no request if the plan has yet to send it.
func (p *Planner) Request(ctx context.Context, send command.Send) (command.Sent, error) {
	message := command.Send{Text: send.Text, Images: send.Images, Mode: send.Mode, Model: send.Model, Delegation: send.Delegation}
	stored, err := p.Store.Request(context.WithoutCancel(ctx), planstore.Request{
		Caller: send.Caller, SessionID: send.Task.SessionID, Key: send.Key, Fingerprint: send.Fingerprint,
		Message: string(reply.Encode(message)), Now: time.Now().UnixMilli(),
	})
	sent := command.Sent{Task: send.Task, Replayed: stored.Replayed}
	switch {
	case err != nil:
		return sent, err
	case stored.PlanID == "":
		return sent, ErrNotInPlan
	case stored.Number == 0:
		sent.Notes = []string{fmt.Sprintf("the task is no longer part of %s, which will not merge this work", stored.PlanID)}
		return sent, ErrNotInPlan
	}
	sent.Notes = []string{fmt.Sprintf("%s will check and merge this work; wait for that plan", stored.PlanID)}
	if err := p.Summoner.Summon(ctx); err != nil {
		sent.Notes = append(sent.Notes, err.Error())
	}
	if request := p.awaitSending(ctx, stored); request != nil {
		sent.Request = *request
	} else {
		sent.Notes = append(sent.Notes, "the plan has stored the request, and sends it once the task's folder is ready")
	}
	return sent, nil
}

// awaitSending returns nil if the request was not sent in time, whatever the cause. Its plan tells of that.
func (p *Planner) awaitSending(ctx context.Context, stored planstore.Requested) (request *persistence.Request) {
	ctx, cancel := context.WithTimeout(ctx, sendPatience)
	defer cancel()
	_, _ = p.Actors.ObservePlan(ctx, stored.PlanID, func(planstore.Record) (done bool) {
		task, err := p.Store.Task(ctx, stored.PlanID, stored.Position)
		for round := task.Round; round > 0 && request == nil && err == nil; round-- {
			request, err = p.Actors.RequestUnder(ctx, planstore.RequestKey(stored.PlanID, task.Position, round, stored.Number))
		}
		if request != nil && request.State != persistence.Sent {
			request = nil
		}
		return request != nil || err != nil || task.Status.Final()
	})
	return request
}
