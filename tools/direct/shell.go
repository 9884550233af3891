package direct

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/dsh/bridge"
)

const (
	defaultOutputBytes = 64 << 10
	defaultKillWaitMs  = 2000
	giveBackPatience   = time.Second
)

// Command is a shell command line.
type Command struct {
	Command   string `json:"command" required:"yes"`
	Cwd       string `json:"cwd,omitempty" doc:"Absolute. Default: DSH's own directory."`
	TimeoutMs int64  `json:"timeoutMs" min:"1" max:"2147483647" doc:"Kill it after this long. Default: a setting for shell_run, never for shell_start."`
}

// resolved has the real path of the directory.
func (c Command) resolved() (command bridge.Command, err error) {
	command = bridge.Command(c)
	if c.Cwd != "" {
		command.Cwd, err = paths.Directory("cwd", c.Cwd)
	}
	return command, err
}

// RunCommand waits for a command. If ctx ends first, DSH kills it.
func (d *Driver) RunCommand(ctx context.Context, c Command) (bridge.Run, error) {
	command, err := c.resolved()
	if err != nil {
		return bridge.Run{}, err
	}
	command.TimeoutMs = cmp.Or(command.TimeoutMs, d.config.ShellTimeoutMs)
	return d.plugin.RunCommand(ctx, command)
}

// StartJob starts a command that DSH keeps, so that it outlives this process.
func (d *Driver) StartJob(ctx context.Context, c Command) (bridge.Job, error) {
	command, err := c.resolved()
	if err != nil {
		return bridge.Job{}, err
	}
	return d.plugin.StartJob(ctx, command)
}

// Collect asks for a job's new output.
type Collect struct {
	JobID    string `json:"jobId" required:"yes" trim:"yes"`
	MaxBytes int    `json:"maxBytes" min:"1" max:"1048576" doc:"Default 65536."`
}

// JobOutput hands over each byte once. It gives onLost what leaves them for the next call,
// which is to be run if the reply does not reach the client.
func (d *Driver) JobOutput(ctx context.Context, c Collect, onLost func(undo func())) (bridge.Output, error) {
	take := bridge.Take{JobID: c.JobID, TakeID: rand.Text(), MaxBytes: cmp.Or(c.MaxBytes, defaultOutputBytes)}
	giveBack := func() { d.giveBack(context.WithoutCancel(ctx), take) }
	onLost(giveBack)
	output, err := d.plugin.TakeOutput(ctx, take)
	if errors.Is(err, bridge.ErrInDoubt) {
		giveBack()
	}
	return output, err
}

// giveBack returns when the bytes are back, so that the client's next call has them, unless DSH is slow.
func (d *Driver) giveBack(ctx context.Context, take bridge.Take) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = d.plugin.GiveBack(ctx, take) // a DSH that is gone has lost the job too
	}()
	select {
	case <-done:
	case <-time.After(giveBackPatience):
	}
}

// Kill stops a job.
type Kill struct {
	JobID  string `json:"jobId" required:"yes" trim:"yes"`
	WaitMs *int64 `json:"waitMs" max:"30000" doc:"How long to wait for its exit. Default 2000, cap 30000."`
}

// KillJob is safe to repeat.
func (d *Driver) KillJob(ctx context.Context, k Kill) (bridge.Killed, error) {
	waitMs := cmp.Or(k.WaitMs, new(int64(defaultKillWaitMs)))
	return d.plugin.KillJob(ctx, k.JobID, milliseconds(*waitMs))
}

// JobFilter narrows a listing.
type JobFilter struct {
	Running *bool `json:"running" doc:"Only running jobs, or only ended ones."`
}

// Jobs are newest first.
type Jobs struct {
	Jobs []bridge.Job `json:"jobs"`
}

// ListJobs lists the jobs that DSH still has.
func (d *Driver) ListJobs(ctx context.Context, f JobFilter) (Jobs, error) {
	jobs, err := d.plugin.Jobs(ctx)
	if f.Running != nil {
		jobs = slices.DeleteFunc(jobs, func(job bridge.Job) bool { return *f.Running != (job.Status == "running") })
	}
	return Jobs{jobs}, err
}
