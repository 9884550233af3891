package tools

import (
	"context"
	"encoding/base64"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/reply"
	"dshmcp/tools/direct"
	"dshmcp/tools/transport"
)

func (s *Server) addOptionalTools() {
	addStructured(s, "dsh_info", "Say which tools this DSH can serve and why not the others, with its presets, "+
		"providers and limits.", reads, s.info)
	s.addWorkspaceTools()
	s.addSessionTools()
	s.addFileTools()
	s.addShellTools()

	agent := group{s, "agentTools", "tools"}
	offer(agent, "dsh_tool_list", "List the tools of a session's agent that dsh_tool_call may run, with their "+
		"schemas.", reads, s.driver.ListAgentTools)
	offer(agent, "dsh_tool_call", "Run one of a session's own tools under its sandbox, with no model call.", drives,
		s.driver.CallAgentTool)

	offer(group{s, "usage", "tokenUsage"}, "session_usage",
		"Report exact tokens by session, model and turn, and money if DSH has a cost plugin. Do not bill from a "+
			"partial report.", reads, s.driver.ReportUsage)
}

func (s *Server) addWorkspaceTools() {
	g, d := group{s, "workspace", "workspaceRegistry"}, s.driver
	offer(g, "workspace_create", "Register a directory as a DSH workspace, or return its registration.", adds,
		d.CreateWorkspace)
	offer(g, "workspace_list", "List DSH's workspaces.", reads, d.ListWorkspaces)
	offer(g, "workspace_delete", "Unregister a workspace. Its files and session logs stay.", overwrites,
		d.DeleteWorkspace)
}

func (s *Server) addSessionTools() {
	g, d := group{s, "session", "sessionController"}, s.driver
	offer(g, "session_create", "Create a session to prompt. Check the reply for modelSelectionError and "+
		"worktreeError: the session exists despite them.", adds, d.CreateSession)
	if g.list("session_prompt") {
		addStructured(s, "session_prompt", "Send a session a message and, by default, wait for its turn. "+
			"turn.failure or turn.timedOut means that it did not finish.", drives, s.prompt)
		s.addTurnResource()
	}
	offer(g, "session_status", "Say whether a session is running and how its last turn ended. Use waitMs rather "+
		"than polling.", reads, d.Status)
	offer(g, "session_messages", "Read the newest rows of a session's transcript, oldest first.", reads, d.ReadMessages)
	offer(g, "session_tool_result", "Read what one of a session's tool calls returned.", reads, d.ReadToolResult)
	offer(g, "session_list", "List DSH's sessions, latest first.", reads, d.ListSessions)
	offer(g, "session_search", "Find the sessions whose prompts or replies contain some words.", reads, d.Search)
	offer(g, "session_queue", "List a session's queued messages, or remove, edit or steer one.", drives, d.UpdateQueue)
	offer(g, "session_cancel", "Stop a session's current turn. Its queue is kept.", stops, d.CancelTurn)
	offer(g, "session_fork", "Branch a session into a new one that inherits its conversation.", adds, d.ForkSession)
	offer(g, "session_rename", "Set a session's title.", overwrites, d.RenameSession)
	offer(g, "session_set_model",
		"Choose the model for a session's later calls. dsh_info with includeModels lists them.", adds, d.SetModel)
	offer(g, "worktree_restore", "Check out a session's worktree again after its folder was removed. Uncommitted "+
		"changes do not return.", adds, d.RestoreWorktree)

	g.needs = "worktrees"
	offer(g, "worktree_create", "Move an idle session into a new Git worktree. Keep the reply for worktree_restore.",
		adds, d.CreateWorktree)
	g.needs = "sessionArchive"
	offer(g, "session_archive", "Hide a session in DSH's GUI and refuse it further prompts. Its log stays. An older "+
		"DSH cannot undo this.", overwrites, d.ArchiveSession)
	g.needs = "sessionUnarchive"
	offer(g, "session_unarchive", "Bring back an archived session.", adds, d.UnarchiveSession)
	g.needs = "sessionPin"
	offer(g, "session_pin", "Pin a session to the top of DSH's GUI.", adds, d.PinSession)
	offer(g, "session_unpin", "Unpin a session.", adds, d.UnpinSession)
}

func (s *Server) prompt(ctx context.Context, c *call, args direct.Prompt) (direct.Prompted, error) {
	exchange := transport.ExchangeOf(ctx)
	caller := direct.Caller{ID: c.caller, WantsUsage: s.serves("usage"), Withdrew: exchange.Withdrawn}
	if meta := c.request.Params.Meta; meta != nil && meta.ProgressToken != nil {
		caller.Progress = func(elapsed time.Duration, message string) {
			params := object{"progressToken": meta.ProgressToken, "progress": elapsed.Seconds(), "message": message}
			_ = exchange.Notify("notifications/progress", params)
		}
	}
	return s.driver.SendPrompt(ctx, caller, args)
}

func (s *Server) addFileTools() {
	g, d := group{s, "files", "fs"}, s.driver
	offer(g, "file_read", "Read a UTF-8 file through DSH. While truncated, go on from nextOffset.", reads, d.ReadFile)
	if g.list("file_read_image") {
		addTool(s, "file_read_image", "Look at a png, jpeg, gif, webp or bmp file of up to 8 MiB.", reads,
			func(ctx context.Context, _ *call, place direct.Place) (any, error) {
				image, err := d.ReadImage(ctx, place)
				return mcp.NewToolResultImage(string(reply.Encode(image)), base64.StdEncoding.EncodeToString(image.Data),
					image.MimeType), err
			})
	}
	offer(g, "file_write", "Create or replace a text file, inside DSH's sandbox.", overwrites, d.WriteFile)
	offer(g, "file_edit", "Replace literal text in a file, inside DSH's sandbox.", overwrites, d.EditFile)
	offer(g, "file_list", "List a directory through DSH.", reads, d.ListDirectory)
}

func (s *Server) addShellTools() {
	g, d := group{s, "shell", "shell"}, s.driver
	offer(g, "shell_run", "Run a command in DSH's sandbox and wait for it.", drives, d.RunCommand)
	offer(g, "shell_start", "Start a background command in DSH's sandbox. At most 16 run at once.", drives, d.StartJob)
	if g.list("shell_output") {
		addStructured(s, "shell_output",
			"Take a job's new output; each byte comes once. truncated means that some was lost.",
			adds, func(ctx context.Context, _ *call, args direct.Collect) (bridge.Output, error) {
				return d.JobOutput(ctx, args, transport.ExchangeOf(ctx).OnLost)
			})
	}
	offer(g, "shell_kill", "Stop a job. Its output can still be read.", overwrites, d.KillJob)
	offer(g, "shell_list", "List the background jobs, newest first.", reads, d.ListJobs)
}
