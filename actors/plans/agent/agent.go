// Package agent is the side of a plan's worker that talks to DSH. It sends a task its prompts through the task
// actors, follows them, and puts the session away. Every step can be cut off and done again.
package agent

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"

	"dshmcp/actors"
	"dshmcp/actors/alarm"
	"dshmcp/actors/command"
	"dshmcp/actors/plans"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/dsh/prices"
	"dshmcp/internal/plan"
	"dshmcp/logtail"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

type assignment = plans.Assignment

// Tasks is the tree of task actors.
type Tasks interface {
	Send(command.Send) (command.Sent, error)
	Cancel(context.Context, command.Cancel) (command.Cancelled, error)
	RequestUnder(ctx context.Context, key string) (*persistence.Request, error)
	Observe(ctx context.Context, ids []string, look func(*alarm.Alarm, []*actors.Snapshot) bool) ([]*actors.Snapshot, error)
	Snapshot(ctx context.Context, sessionID string) (*actors.Snapshot, error)
	Plugin() bridge.Plugin
	PatientPlugin() bridge.Plugin
}

// Models finds a model by name or, with none, the saved preference.
type Models interface {
	ForNewTask(ctx context.Context, model, effort string) (*logtail.Route, error)
	// CheckPriced refuses a model that has no price. A nil route stands for DSH's default.
	CheckPriced(ctx context.Context, route *logtail.Route, own prices.Table) error
}

// Starter starts DSH if it may, and says why there is none if it may not.
type Starter interface {
	NeedDSH(ctx context.Context) error
}

// Sessions serves the tasks of all the plans of one home.
type Sessions struct {
	Starter
	Tasks  Tasks
	Models Models
	Store  *persistence.Store
	// Plans are the home's own or, on a pool's machine, its copy of the hub's.
	Plans *planstore.Store
	// MaxRunning gives the present setting.
	MaxRunning func() int
}

// NoSandbox is the plugin's refusal to run a command unconfined.
const NoSandbox = "no-sandbox"

// hostRefusals are the plugin's refusals that say nothing about the call.
var hostRefusals = []string{NoSandbox, "protocol", "unknown-method", "unloading", "held-elsewhere"}

// IsHostFault reports whether an error is DSH's, and no fault of the work that met it.
func IsHostFault(err error) bool {
	refusedWith := func(code string) bool { return bridge.Refused(err, code) }
	return errors.Is(err, bridge.ErrNoHost) || errors.Is(err, bridge.ErrInDoubt) ||
		slices.ContainsFunc(hostRefusals, refusedWith)
}

// Probe asks DSH for something that costs nothing.
func (s *Sessions) Probe(ctx context.Context) error {
	_, err := s.CountDelegated(ctx)
	return err
}

// CountDelegated counts the tasks of no plan that are at work.
func (s *Sessions) CountDelegated(ctx context.Context) (int, error) {
	return s.Tasks.Plugin().CountDelegated(ctx, s.MaxRunning())
}

// SettingOf is what the commands of some work have in the sandbox. It holds no secret.
func SettingOf(a assignment) bridge.Setting {
	env, _ := a.Terms.SplitVariables()
	setting := bridge.Setting{PlanID: a.PlanID, Scratch: a.PlanID, Env: env, Toolchain: a.Terms.Toolchain}
	if a.IsOfTask() {
		setting.Frozen = a.Task.Frozen
		setting.Scratch = path.Join(a.PlanID, strconv.Itoa(a.Position))
		setting.Env[plan.ItemVariable] = a.Task.Item
	}
	return setting
}

func secretNames(a assignment) []string {
	_, secrets := a.Terms.SplitVariables()
	return slices.Sorted(maps.Keys(secrets))
}
