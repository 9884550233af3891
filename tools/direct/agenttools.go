package direct

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dshmcp/internal/dsh/bridge"
)

const defaultResultChars = 20000

// defaultAgentTools end with their call. None runs another tool by name, loads
// code into DSH, reaches the person at the keyboard or starts an agent.
var defaultAgentTools = []string{
	"bash", "edit", "glob", "grep", "job_kill", "job_list", "job_output", "pwsh", "read",
	"read_image", "skill", "str_replace_editor", "todo_write", "web_fetch", "web_search", "write",
}

func (d *Driver) permits(tool string) bool {
	allowed := d.config.AllowedAgentTools
	if len(allowed) == 0 {
		allowed = defaultAgentTools
	}
	named := func(name string) bool { return strings.EqualFold(strings.TrimSpace(name), tool) }
	return slices.ContainsFunc(allowed, named) && !slices.ContainsFunc(d.config.DeniedAgentTools, named)
}

// AgentTools are those of a session that will run, and that the settings permit.
type AgentTools struct {
	SessionID string             `json:"sessionId"`
	Tools     []bridge.AgentTool `json:"tools"`
	// Note says why there are none.
	Note string `json:"note,omitempty"`
}

// ListAgentTools needs a session, because DSH gives tools only to an agent.
func (d *Driver) ListAgentTools(ctx context.Context, s SessionRef) (AgentTools, error) {
	id, err := d.service.SessionID(ctx, s.SessionID)
	if err != nil {
		return AgentTools{}, err
	}
	callable, err := d.plugin.AgentTools(ctx, id)
	if err != nil {
		return AgentTools{}, err
	}
	tools := slices.DeleteFunc(callable.Tools, func(tool bridge.AgentTool) bool { return !d.permits(tool.Name) })
	slices.SortFunc(tools, func(a, b bridge.AgentTool) int { return cmp.Compare(a.Name, b.Name) })
	reply := AgentTools{SessionID: id, Tools: tools}
	if callable.OnlyRunCode && len(tools) == 0 {
		reply.Note = "this session's preset runs tools only through run_code, which agent_tools.allow does not " +
			"permit; use a session with another preset"
	}
	return reply, nil
}

// Invocation is a call of an agent's tool.
type Invocation struct {
	SessionRef
	Name           string         `json:"name" required:"yes" trim:"yes" doc:"From dsh_tool_list."`
	Args           map[string]any `json:"args"`
	TimeoutMs      int64          `json:"timeoutMs" min:"1" max:"600000" doc:"Default: the setting limits.agent_tool_timeout_ms."`
	MaxResultChars int            `json:"maxResultChars" min:"1" max:"200000" doc:"Default 20000."`
}

func (i Invocation) encodedArgs() (json.RawMessage, error) {
	if i.Args == nil {
		return json.RawMessage("{}"), nil
	}
	return json.Marshal(i.Args)
}

// Invoked is a tool's result. Value is left out when Text is cut.
type Invoked struct {
	Name        string          `json:"name"`
	OK          bool            `json:"ok"`
	Value       json.RawMessage `json:"value,omitempty" anyOf:"object,array,string,number,boolean,null"`
	Text        string          `json:"text"`
	ResultBytes int             `json:"resultBytes"`
	Truncated   bool            `json:"truncated,omitempty"`
	Error       string          `json:"error,omitempty"`
}

// Failed reports whether the tool ran and failed.
func (i Invoked) Failed() bool { return !i.OK }

// CallAgentTool runs a tool under the session's sandbox, guards and approvals.
func (d *Driver) CallAgentTool(ctx context.Context, i Invocation) (Invoked, error) {
	if !d.permits(i.Name) {
		return Invoked{}, fmt.Errorf("the tool %.100q is not permitted; dsh_tool_list shows those that are, "+
			"and the user can change them with agent_tools.allow and agent_tools.deny", i.Name)
	}
	id, err := d.service.SessionID(ctx, i.SessionID)
	if err != nil {
		return Invoked{}, err
	}
	args, err := i.encodedArgs()
	if err != nil {
		return Invoked{}, err
	}
	timeout := milliseconds(cmp.Or(i.TimeoutMs, d.config.AgentToolTimeoutMs))
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, err := d.plugin.CallAgentTool(ctx, bridge.AgentToolCall{SessionID: id, Name: i.Name, Args: args}, timeout)
	if errors.Is(err, context.DeadlineExceeded) {
		const aborted = "the call was aborted when timeoutMs (%d) ran out, and may have taken effect in part"
		return Invoked{Name: i.Name, Error: fmt.Sprintf(aborted, timeout.Milliseconds())}, nil
	}
	return i.replyTo(result), err
}

func (i Invocation) replyTo(result bridge.AgentToolResult) Invoked {
	var blocks []string
	for _, block := range result.Content {
		if block.Type != "text" {
			block.Text = "[" + block.Type + "]"
		}
		blocks = append(blocks, block.Text)
	}
	text, limit := strings.Join(blocks, "\n"), cmp.Or(i.MaxResultChars, defaultResultChars)
	reply := Invoked{Name: i.Name, OK: !result.IsError, ResultBytes: len(text)}
	reply.Text, reply.Truncated = head(text, limit)
	switch {
	case result.IsError:
		reply.Error, _ = head(cmp.Or(result.Error.Message, text), limit)
	case !reply.Truncated:
		reply.Value = result.Value
	}
	return reply
}
