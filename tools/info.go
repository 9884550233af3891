package tools

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"dshmcp/tools/direct"
)

type object = map[string]any

type infoArgs struct {
	IncludeModels bool `json:"includeModels" doc:"Add each provider's models."`
	ProbeSearch   bool `json:"probeSearch" doc:"Also try a search."`
}

type info struct {
	Endpoint              string          `json:"endpoint"`
	Version               string          `json:"version"`
	UptimeMs              int64           `json:"uptimeMs"`
	Listening             bool            `json:"listening"`
	MountedOnDshWebServer bool            `json:"mountedOnDshWebServer"`
	TokenSource           string          `json:"tokenSource"`
	TokenFile             string          `json:"tokenFile"`
	EnabledToolGroups     map[string]bool `json:"enabledToolGroups"`
	Config                object          `json:"config"`
	direct.Host
	ToolAvailability availability `json:"toolAvailability"`
	Usage            object       `json:"usage"`
	Search           object       `json:"search,omitempty"`
	Notes            []string     `json:"notes"`
}

type availability struct {
	Available      int      `json:"available"`
	AvailableTools []string `json:"availableTools"`
	Unavailable    []object `json:"unavailable"`
}

func (s *Server) info(ctx context.Context, _ *call, args infoArgs) (info, error) {
	cfg, host := s.service.Config(), s.driver.Describe(ctx, args.IncludeModels)
	reply := info{
		Endpoint: cmp.Or(s.endpoint, "stdio"), Listening: s.endpoint != "",
		TokenSource: cmp.Or(s.tokenSource, "none on stdio"), TokenFile: cfg.TokenFile(),
		Version: s.version, UptimeMs: time.Since(s.startedAt).Milliseconds(), Host: host,
		ToolAvailability: s.availability(host), Notes: []string{},
		EnabledToolGroups: map[string]bool{"delegate": s.serves("delegate")},
		Usage: object{
			"reported": s.serves("usage"), "tool": nil, "tokensReadable": true, "costAvailable": host.Services["costMeter"],
		},
	}
	for _, toolset := range optionalToolsets {
		reply.EnabledToolGroups[toolset] = s.serves(toolset)
	}
	reply.Config = object{
		"tools":    reply.EnabledToolGroups,
		"approval": cfg.ApprovalPolicy,
		"session": object{
			"scope": cfg.SessionScope, "agentPreset": cfg.SessionPreset, "provider": cfg.SessionProvider,
			"model": cfg.SessionModel,
		},
		"limits": object{
			"maxReadBytes": cfg.MaxReadBytes, "shellTimeoutMs": cfg.ShellTimeoutMs,
			"agentToolTimeoutMs": cfg.AgentToolTimeoutMs, "promptTimeoutMs": cfg.PromptTimeoutMs,
		},
	}
	if s.serves("usage") {
		reply.Usage["tool"] = "session_usage"
	}
	if cfg.ApprovalPolicy == "allow" && !cfg.AllowClient {
		reply.Notes = append(reply.Notes, `approval.policy = "allow" has no effect without approvals.allow_client = true`)
	}
	if args.ProbeSearch {
		// Nearly every session has this letter, so the search stops early.
		_, err := s.driver.Search(ctx, direct.Query{Query: "e", Limit: 1})
		if reply.Search = (object{"available": err == nil}); err != nil {
			reply.Search["reason"] = err.Error()
		}
	}
	return reply, nil
}

func (s *Server) availability(host direct.Host) availability {
	a := availability{Unavailable: []object{}}
	reasons := map[string]string{}
	for _, tool := range s.offers {
		switch {
		case !s.serves(tool.toolset):
			reasons[tool.name] = "the toolset " + tool.toolset + " is off; see serve --toolsets"
		case host.Services[tool.needs]:
			continue
		case host.HostError != "":
			reasons[tool.name] = "see hostError"
		default:
			reasons[tool.name] = "this DSH has no " + tool.needs + " service"
		}
		a.Unavailable = append(a.Unavailable, object{"tool": tool.name, "reason": reasons[tool.name]})
	}
	for _, name := range slices.Sorted(maps.Keys(s.mcp.ListTools())) {
		if reasons[name] == "" {
			a.AvailableTools = append(a.AvailableTools, name)
		}
	}
	a.Available = len(a.AvailableTools)
	return a
}
