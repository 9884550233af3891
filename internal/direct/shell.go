package direct

import (
	"cmp"
	"context"
	"slices"

	"dshmcp/internal/paths"
)

const (
	defaultOutputBytes = 64 << 10
	defaultKillWaitMs  = 2000
)

// Command is a shell command line.
type Command struct {
	Command   string `json:"command" required:"yes"`
	Cwd       string `json:"cwd,omitempty" doc:"Absolute. Default: DSH's own directory."`
	TimeoutMs int64  `json:"timeoutMs" min:"1" max:"2147483647" doc:"Kill it after this long. Default: a setting for shell_run, never for shell_start."`
}

// Exit is how a process ended; both are null while it runs.
type Exit struct {
	ExitCode *int    `json:"exitCode"`
	Signal   *string `json:"signal"`
}

// Run is a finished command.
type Run struct {
	Exit
	TimedOut        bool   `json:"timedOut"`
	Aborted         bool   `json:"aborted"`
	Stdout          string `json:"stdout"`
	Stderr          string `json:"stderr"`
	StdoutTruncated bool   `json:"stdoutTruncated"`
	StderrTruncated bool   `json:"stderrTruncated"`
	SandboxDenied   bool   `json:"sandboxDenied,omitempty"`
}

// resolveCwd makes the directory a real path, which is what the sandbox's root is chosen by.
func (c *Command) resolveCwd() (err error) {
	if c.Cwd != "" {
		c.Cwd, err = paths.Directory("cwd", c.Cwd)
	}
	return err
}

// RunCommand waits for a command. If ctx ends first, DSH kills it.
func (d *Driver) RunCommand(ctx context.Context, c Command) (run Run, err error) {
	if err := c.resolveCwd(); err != nil {
		return run, err
	}
	c.TimeoutMs = cmp.Or(c.TimeoutMs, d.config.ShellTimeoutMs)
	err = d.callFor(ctx, milliseconds(c.TimeoutMs), "shellRun", c, &run)
	return run, err
}

// JobState is what every reply says of a background command.
type JobState struct {
	JobID  string `json:"jobId"`
	Status string `json:"status"`
}

// Job is a background command.
type Job struct {
	JobState
	Exit
	Command      string `json:"command"`
	Cwd          string `json:"cwd,omitempty"`
	StartedAt    int64  `json:"startedAt"`
	FinishedAt   int64  `json:"finishedAt,omitempty"`
	PendingBytes int    `json:"pendingBytes"`
}

// StartJob starts a command that DSH keeps, so that it outlives this process.
func (d *Driver) StartJob(ctx context.Context, c Command) (job Job, err error) {
	if err := c.resolveCwd(); err != nil {
		return job, err
	}
	err = d.call(ctx, "shellStart", c, &job)
	return job, err
}

// Collect asks for a job's new output.
type Collect struct {
	JobID    string `json:"jobId" required:"yes" trim:"yes"`
	MaxBytes int    `json:"maxBytes" min:"1" max:"1048576" doc:"Default 65536."`
}

// Output is what a job wrote since the last Collect.
type Output struct {
	JobState
	Exit
	Done            bool   `json:"done"`
	Output          string `json:"output"`
	PendingBytes    int    `json:"pendingBytes"`
	Truncated       bool   `json:"truncated"`
	Lossy           bool   `json:"lossy"`
	StdoutSpillPath string `json:"stdoutSpillPath,omitempty"`
	StderrSpillPath string `json:"stderrSpillPath,omitempty"`
}

// JobOutput hands over each byte once.
func (d *Driver) JobOutput(ctx context.Context, c Collect) (output Output, err error) {
	c.MaxBytes = cmp.Or(c.MaxBytes, defaultOutputBytes)
	err = d.call(ctx, "shellOutput", c, &output)
	return output, err
}

// Kill stops a job.
type Kill struct {
	JobID  string `json:"jobId" required:"yes" trim:"yes"`
	WaitMs *int64 `json:"waitMs" max:"30000" doc:"How long to wait for its exit. Default 2000, cap 30000."`
}

// Killed says whether the job was still running.
type Killed struct {
	JobState
	Killed bool `json:"killed"`
}

// KillJob is safe to repeat.
func (d *Driver) KillJob(ctx context.Context, k Kill) (killed Killed, err error) {
	k.WaitMs = cmp.Or(k.WaitMs, new(int64(defaultKillWaitMs)))
	err = d.callFor(ctx, milliseconds(*k.WaitMs), "shellKill", k, &killed)
	return killed, err
}

// JobFilter narrows a listing.
type JobFilter struct {
	Running *bool `json:"running" doc:"Only running jobs, or only ended ones."`
}

// Jobs are newest first.
type Jobs struct {
	Jobs []Job `json:"jobs"`
}

// ListJobs lists the jobs that DSH still has.
func (d *Driver) ListJobs(ctx context.Context, f JobFilter) (reply Jobs, err error) {
	err = d.call(ctx, "shellList", nil, &reply)
	reply.Jobs = slices.DeleteFunc(reply.Jobs, func(job Job) bool { return f.Running != nil && *f.Running != (job.Status == "running") })
	return reply, err
}
