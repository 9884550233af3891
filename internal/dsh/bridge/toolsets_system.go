package bridge

import (
	"context"
	"encoding/json"
	"time"
)

// Place names a file or a directory. A relative Path starts at Cwd, or with none at DSH's own directory.
type Place struct {
	Path string `json:"path"`
	Cwd  string `json:"cwd"`
}

// File is a stretch of a file. Type is empty when nothing is at Path.
type File struct {
	Path string
	Type string
	Size int64
	// Version is DSH's own mark of the file's state, for WriteFile.
	Version json.RawMessage
	Data    []byte
}

// ReadFile returns at most length bytes, and none of anything but a regular file.
func (t *Toolsets) ReadFile(ctx context.Context, place Place, offset, length int64) (File, error) {
	params := struct {
		Place
		Offset int64 `json:"offset"`
		Length int64 `json:"length"`
	}{place, offset, length}
	return directCall[File](ctx, t, "fileRead", params)
}

// Written names a file, and says whether it was created or replaced.
type Written struct {
	Path      string `json:"path"`
	Operation string `json:"operation"`
}

// WriteFile writes atomically, inside DSH's sandbox. Given a version, it replaces only that one.
func (t *Toolsets) WriteFile(
	ctx context.Context, place Place, content string, version json.RawMessage,
) (Written, error) {
	params := struct {
		Place
		Content string          `json:"content"`
		Version json.RawMessage `json:"version"`
	}{place, content, version}
	return directCall[Written](ctx, t, "fileWrite", params)
}

// Directory is a listing. Its own Path and those of its entries are real and absolute.
type Directory struct {
	Path    string
	Entries []DirectoryEntry
}

// DirectoryEntry is a file or a directory.
type DirectoryEntry struct {
	Name, Type, Path string
	Size             *int64
}

// ListDirectory lists one level.
func (t *Toolsets) ListDirectory(ctx context.Context, place Place) (Directory, error) {
	return directCall[Directory](ctx, t, "fileList", place)
}

// Command is a shell command line. Cwd is a real path, since the sandbox's root is chosen by it.
type Command struct {
	Command   string `json:"command"`
	Cwd       string `json:"cwd,omitempty"`
	TimeoutMs int64  `json:"timeoutMs"`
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

// RunCommand waits for a command. If ctx ends first, DSH kills it.
func (t *Toolsets) RunCommand(ctx context.Context, command Command) (Run, error) {
	return slowDirectCall[Run](ctx, t, time.Duration(command.TimeoutMs)*time.Millisecond, "shellRun", command)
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
func (t *Toolsets) StartJob(ctx context.Context, command Command) (Job, error) {
	return directCall[Job](ctx, t, "shellStart", command)
}

// Jobs lists those that DSH still has, the newest first.
func (t *Toolsets) Jobs(ctx context.Context) ([]Job, error) {
	reply, err := directCall[struct{ Jobs []Job }](ctx, t, "shellList", nothing{})
	return reply.Jobs, err
}

// Take is one taking of a job's output. Its sender chooses the TakeID, with which it can give the bytes back.
type Take struct {
	JobID    string `json:"jobId"`
	TakeID   string `json:"takeId"`
	MaxBytes int    `json:"maxBytes"`
}

// Output is what a job wrote since the last Take.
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

// TakeOutput hands over each byte once.
func (t *Toolsets) TakeOutput(ctx context.Context, take Take) (Output, error) {
	return directCall[Output](ctx, t, "shellOutput", take)
}

// GiveBack undoes a Take, whether or not it has arrived. It is safe to repeat.
func (t *Toolsets) GiveBack(ctx context.Context, take Take) error {
	_, err := directCall[nothing](ctx, t, "shellGiveBack", take)
	return err
}

// Killed says whether the job was still running.
type Killed struct {
	JobState
	Killed bool `json:"killed"`
}

// KillJob waits so long for the job's exit. It is safe to repeat.
func (t *Toolsets) KillJob(ctx context.Context, jobID string, wait time.Duration) (Killed, error) {
	params := struct {
		JobID  string `json:"jobId"`
		WaitMs int64  `json:"waitMs"`
	}{jobID, wait.Milliseconds()}
	return slowDirectCall[Killed](ctx, t, wait, "shellKill", params)
}
