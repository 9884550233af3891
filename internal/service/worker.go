package service

import (
	"context"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/alarm"
	"dshmcp/actors/command"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/logtail"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// What the plans' worker still takes from the service.

func (s *Service) Plans() *planstore.Store                          { return s.store.Plans() }
func (s *Service) Dispatch(send command.Send) (command.Sent, error) { return s.actors.Send(send) }
func (s *Service) RequestUnder(ctx context.Context, key string) (*persistence.Request, error) {
	return s.actors.RequestUnder(ctx, key)
}
func (s *Service) Stop(ctx context.Context, cancel command.Cancel) (command.Cancelled, error) {
	return s.actors.Cancel(ctx, cancel)
}
func (s *Service) Observe(ctx context.Context, ids []string, look func(*alarm.Alarm, []*actors.Snapshot) bool) ([]*actors.Snapshot, error) {
	return s.actors.Observe(ctx, ids, look)
}
func (s *Service) Snapshot(ctx context.Context, id string) (*actors.Snapshot, error) {
	return s.actors.Snapshot(ctx, id)
}
func (s *Service) Resolve(ctx context.Context, id string) (persistence.Task, error) {
	return s.store.Resolve(ctx, id)
}
func (s *Service) NeedDSH(ctx context.Context) error { return s.starter.NeedDSH(ctx) }
func (s *Service) PatientPlugin() bridge.Plugin      { return s.actors.PatientPlugin() }
func (s *Service) ModelForNewTask(ctx context.Context, model string) (*logtail.Route, error) {
	return s.Models.ForNewTask(ctx, model)
}
func FindRequest(snapshot *actors.Snapshot, id string, seq *int64) (actors.Request, error) {
	return snapshot.News().Find(id, seq)
}

// NewPlanTask is the row of a plan's task, before DSH has made its session. worktree is empty without one.
func (s *Service) NewPlanTask(name, worktree string, terms planstore.Terms) persistence.Task {
	return persistence.Task{
		Name: s.taskName(name), Workspace: terms.Workspace, Worktree: worktree,
		Origin: persistence.Created, Takeover: terms.HoldMs > 0, CreatedAt: time.Now().UnixMilli(),
	}
}
