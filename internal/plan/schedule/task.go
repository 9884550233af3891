package schedule

// Cause is why a task's session is sent a prompt.
type Cause string

const (
	// Start sends the instruction.
	Start Cause = "start"
	// CarryOn follows a turn that a restart of DSH or a pause cut off.
	CarryOn Cause = "carry-on"
	// Mend follows a fault of the task's own work. It counts against the plan's repairs.
	Mend Cause = "mend"
	// Clash follows a fault that another task's merge caused. It has a bound of its own.
	Clash Cause = "clash"
	// Slip follows a turn that a slip of the model ended. It has a bound of its own.
	Slip Cause = "slip"
	// Ask is the one question to a task that changed nothing.
	Ask Cause = "ask"
	// Review has another session judge the task's diff.
	Review Cause = "review"
	// Request sends only what callers have asked of the task.
	Request Cause = "request"
)

const (
	// MaxClashes bounds the repairs of one task that other tasks' merges cause.
	MaxClashes = 10
	// MaxRestarts bounds how often one task carries on after DSH died under it, since the task may be the cause.
	MaxRestarts = 25
	// MaxSlips bounds how often one task is told to carry on after a slip of the model.
	MaxSlips = 6
	// maxHiccups is how often one task carries on after an error of the provider, before the plan pauses for it.
	maxHiccups = 3
)

// Fault says what went wrong.
type Fault struct {
	Reason string `json:"reason,omitempty"`
	// Tail is the end of a command's output.
	Tail string `json:"tail,omitempty"`
	// Files are those in conflict.
	Files []string `json:"files,omitempty"`
	// Others are the positions of the tasks whose merged work it clashes with.
	Others []int `json:"others,omitempty"`
	// OfReview is set when Tail holds a reviewer's objections.
	OfReview bool `json:"ofReview,omitempty"`
}

// Change is work as two commits or trees.
type Change struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Order is its place among all that have landed on the plan's head, from 1.
	Order int `json:"order,omitempty"`
}

// Group is a task as it was submitted, before its items were spread. It makes one task, or one for each of its items.
type Group struct {
	Name     string   `json:"name"`
	Needs    []string `json:"needs,omitempty"`
	Worktree bool     `json:"worktree,omitempty"`
	ReadOnly bool     `json:"readOnly,omitempty"`
	// Reviewed and Escalates are set if it has such a rule of its own.
	Reviewed  bool `json:"reviewed,omitempty"`
	Escalates bool `json:"escalates,omitempty"`
	// Rounds is how often it may look for items. Source and Field say in whose results, unless a command lists them.
	Rounds int    `json:"rounds,omitempty"`
	Source string `json:"source,omitempty"`
	Field  string `json:"field,omitempty"`
}

// Task is one piece of a plan, with a session of its own.
type Task struct {
	// Position is its index in the plan. A task that replaces another has a new one.
	Position int    `json:"position"`
	Name     string `json:"name"`
	Item     string `json:"item,omitempty"`
	// Group is the index of its Group. Family is the name under which it is needed with its fellow items.
	Group  int    `json:"group"`
	Family string `json:"family"`
	Status Status `json:"status"`
	// Earlier is the attempt whose place it took, and Escalated is set if that is why it exists.
	Earlier   *Attempt `json:"earlier,omitempty"`
	Escalated bool     `json:"escalated,omitempty"`
	// Replaced is set when other tasks have taken its place.
	Replaced bool `json:"replaced,omitempty"`

	// Finds is set for a finder, which has no session: it stands for its group's items until they are all known.
	Finds bool `json:"finds,omitempty"`
	// Listed is a finder's last list.
	Listed Listing `json:"listed,omitzero"`
	// Detail is the key under which a found item's detail is stored. It is empty if there is none.
	Detail string `json:"detail,omitempty"`

	// Round counts its prompts from 1. A round's prompt is sent once, under a key made of Position and Round.
	Round int   `json:"round,omitempty"`
	Cause Cause `json:"cause,omitempty"`
	// Fault is what the round is to mend, or why the task did not complete.
	Fault    Fault `json:"fault,omitzero"`
	Mends    int   `json:"mends,omitempty"`
	Clashes  int   `json:"clashes,omitempty"`
	Restarts int   `json:"restarts,omitempty"`
	Hiccups  int   `json:"hiccups,omitempty"`
	Slips    int   `json:"slips,omitempty"`
	// LastSlip says what the model did wrong.
	LastSlip string `json:"lastSlip,omitempty"`
	// Asked is set once it has been asked why it changed nothing, and Unchanged if it completed so.
	Asked     bool `json:"asked,omitempty"`
	Unchanged bool `json:"unchanged,omitempty"`
	// Blocker is its agent's last report, if that was one.
	Blocker string `json:"blocker,omitempty"`

	// Requests counts those that callers have sent it, and Heard those that its earlier rounds passed on.
	Requests int `json:"requests,omitempty"`
	Heard    int `json:"heard,omitempty"`

	// ReviewRound is the round that made the session of its reviewer, while there is one.
	ReviewRound int `json:"reviewRound,omitempty"`
	// Reminders counts the times that this reviewer was asked again for a verdict.
	Reminders int `json:"reminders,omitempty"`
	// Review is the last verdict on it.
	Review *Reviewed `json:"review,omitempty"`

	// Unprepared is set while its folder has yet to be made, or brought onto the head.
	Unprepared bool `json:"unprepared,omitempty"`
	// Worktree is the record of its own, once that has been made.
	Worktree string `json:"worktree,omitempty"`
	// Machine has its session. Unless that is the Hub, RemoteWorktree is that machine's record of its folder, and
	// Worktree is at most a Copy.
	Machine         string `json:"machine,omitempty"`
	RemoteWorktree  string `json:"remoteWorktree,omitempty"`
	CopyFingerprint string `json:"copyFingerprint,omitempty"`
	// Losses are its earlier sessions. Unplaced is set from the last of them until it has another machine.
	Losses   []Loss `json:"losses,omitempty"`
	Unplaced bool   `json:"unplaced,omitempty"`
	// Onto is the head that its worktree was last brought onto.
	Onto string `json:"onto,omitempty"`
	// OntoOrder is the Order of the last work on that head. FormerOnto is kept until the worktree has moved.
	OntoOrder  int    `json:"ontoOrder,omitempty"`
	FormerOnto string `json:"formerOnto,omitempty"`
	// Baseline is how its folder was before its agent began, where that is not simply the head.
	Baseline string `json:"baseline,omitempty"`
	// Frozen are the protected files of the workspace that the sandbox keeps its agent from changing.
	Frozen []string `json:"frozen,omitempty"`
	// Tree is Onto with its work, as last judged.
	Tree string `json:"tree,omitempty"`
	// Judged has the trees between which that work lies, also for a task in the workspace.
	Judged Change `json:"judged,omitzero"`
	// Files are the first of those that it has changed, and MoreFiles counts the rest.
	Files     []string `json:"files,omitempty"`
	MoreFiles int      `json:"moreFiles,omitempty"`
	// Landed is its work on the head: a commit, and one more for each correction.
	Landed []Change `json:"landed,omitempty"`
	// NothingNew is set while all that its worktree holds has landed, so that the worktree may be reset.
	NothingNew bool `json:"nothingNew,omitempty"`
	// Unlanded is what a rebuilt head had to leave out of that. It is tried again once the tasks in After have ended.
	Unlanded []Change `json:"unlanded,omitempty"`
	After    []int    `json:"after,omitempty"`
	// BeforeDrop is its status until a drop, for as long as the drop may still be undone.
	BeforeDrop Status `json:"beforeDrop,omitempty"`
	// InStart is set once its work was applied, and a sync has made that part of the plan's start.
	InStart bool `json:"inStart,omitempty"`
	// Cleared is set while it waits to land and has passed the plan's check on the side. WasRed is set once it has not.
	Cleared bool `json:"cleared,omitempty"`
	WasRed  bool `json:"wasRed,omitempty"`
	// InDoubt is set while one of its Clashes may have been a fault of its own.
	InDoubt bool `json:"inDoubt,omitempty"`
	// LeftOut says what a stored task's tree lacks of its work. Today such a task does not complete.
	LeftOut string `json:"leftOut,omitempty"`
	// TestsChanged are the earlier tests that it changed, and that its work does not pass.
	TestsChanged []string `json:"testsChanged,omitempty"`
	// Artifacts are the ignored paths that its agent made in its worktree, and Presented the files that it delivered.
	Artifacts []string `json:"artifacts,omitempty"`
	Presented []string `json:"presented,omitempty"`
	// Contested are the files in which it has met a conflict.
	Contested []string `json:"contested,omitempty"`

	SessionID string `json:"sessionId,omitempty"`
	// Call names its agent's latest call for the caller, and Called is the plan's Calls at that time.
	Call   string `json:"call,omitempty"`
	Called int    `json:"called,omitempty"`
	// Asking is set while its agent waits for an answer or an approval.
	Asking bool `json:"asking,omitempty"`
	Silent bool `json:"silent,omitempty"`
	// Spend is its own session's, and Reviewer that of its present reviewer's.
	Spend
	Reviewer Spend `json:"reviewer,omitzero"`
	// TokensBefore were spent before a caller's request, and so do not count against its own maxTokens.
	TokensBefore int64 `json:"tokensBefore,omitempty"`
	// Raises is that of the plan's budget when its round began.
	Raises int `json:"raises,omitempty"`
	// News is the plan's News when the task failed or fell silent.
	News int `json:"news,omitempty"`
	// Untidy is set from its first start until its session has been stopped and unloaded.
	Untidy bool `json:"untidy,omitempty"`
	// Stopping is set while a task that was cancelled in mid-run may still be running, or while the work of one that
	// did not complete has yet to come from its machine.
	Stopping  bool  `json:"stopping,omitempty"`
	StartedAt int64 `json:"startedAt,omitempty"`
}

// HoldsSlot reports whether the task counts towards max_running.
func (t *Task) HoldsSlot() bool { return t.Status == Running && !t.Asking || t.Stopping }

// Attempt is a task that did not complete, as the one after it is told of it.
type Attempt struct {
	Position int   `json:"position"`
	Fault    Fault `json:"fault"`
}
