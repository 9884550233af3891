package web

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"dshmcp/actors"
	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/internal/base/paths"
	"dshmcp/internal/config"
	"dshmcp/internal/reply"
	"dshmcp/internal/service"
)

// consentPatience keeps a silent DSH from holding up a task's panel. The page warns of that silence by itself.
const consentPatience = 3 * time.Second

// card is what a task waits for: one asking of some questions, or its approvals.
type card struct {
	Kind    string      `json:"kind"`
	WaitID  string      `json:"waitId,omitempty"`
	Late    bool        `json:"late,omitempty"`
	GUIOnly bool        `json:"guiOnly,omitempty"`
	Asks    []reply.Ask `json:"asks"`
}

func cardOf(snapshot *actors.Snapshot) *card {
	open := snapshot.OpenAsks()
	waiting := reply.WaitingOf(open)
	if waiting == nil {
		return nil
	}
	return &card{Kind: waiting.Kind, WaitID: waiting.ID, Late: waiting.Late, GUIOnly: open[0].GUIOnly, Asks: waiting.Asks()}
}

func (s *Server) answer(r *http.Request, answers service.Answers) (any, error) {
	answers.ByPerson, answers.Consented = true, s.person.vouchesFor(r)
	return s.service.Answer(r.Context(), news.TerminalCaller, answers)
}

type decision struct {
	SessionID, ApprovalID string
	Allow                 bool
}

func (s *Server) decide(r *http.Request, decision decision) (any, error) {
	approval := service.Approval{SessionID: decision.SessionID, ApprovalID: decision.ApprovalID, Decision: "reject"}
	if decision.Allow {
		approval.Decision, approval.Consented = "allow", s.person.vouchesFor(r)
	}
	return s.service.Approve(r.Context(), approval)
}

// allowing is whether the page can do what takes a person's word.
type allowing struct {
	// CannotAllow says why not. It is empty if it can, or if nothing asks.
	CannotAllow string `json:"cannotAllow,omitempty"`
	// CodeHelps is set when a code from the terminal is all that it lacks.
	CodeHelps bool `json:"codeHelps,omitempty"`
}

func (s *Server) allowingOf(r *http.Request, snapshot *actors.Snapshot) allowing {
	if snapshot.Live == nil || !slices.ContainsFunc(snapshot.Live.Asks, asksPermission) {
		return allowing{}
	}
	// The setting does not count for an agent that could write it.
	if file, isOn := s.allowsClients(); isOn && !paths.Within(snapshot.Live.Cwd, file) {
		return allowing{}
	}
	ctx, cancel := context.WithTimeout(r.Context(), consentPatience)
	defer cancel()
	if err := s.service.WhyNoConsent(ctx, snapshot.Task.SessionID); err != nil && ctx.Err() == nil {
		return allowing{CannotAllow: "This page cannot allow it: " + err.Error() + "."}
	}
	return s.byProof(r, "allow it", "Decide in DSH")
}

// instructing is whether the page can give an agent or a sandbox a text of its own to act on. With only
// the token, which it may find, a confined agent could otherwise set another to work.
func (s *Server) instructing(r *http.Request) allowing {
	if _, isOn := s.allowsClients(); isOn {
		return allowing{}
	}
	return s.byProof(r, "send instructions", "Use the command line")
}

func (s *Server) needPerson(r *http.Request) error {
	if why := s.instructing(r).CannotAllow; why != "" {
		return errors.New(why)
	}
	return nil
}

// allowsClients reads the setting afresh, and names its file.
func (s *Server) allowsClients() (file string, isOn bool) {
	current, err := config.Load(s.service.Config().Home, os.Getenv)
	if err != nil {
		return "", false
	}
	return current.File(), current.AllowClient
}

func (s *Server) byProof(r *http.Request, deed, otherWay string) allowing {
	if s.person.vouchesFor(r) {
		return allowing{}
	}
	why := "This page cannot " + deed + ", because its address proves a person only the first time that it is opened. "
	if s.options.AddressIsOnDisk {
		why = "This page cannot " + deed + ", because dshmcp ui wrote its address to a file, which an agent could read. "
	}
	if s.options.ShowCode == nil {
		return allowing{CannotAllow: why + otherWay + ", or start dshmcp ui again in a terminal."}
	}
	return allowing{CannotAllow: why + "Unlock it with a code from the terminal.", CodeHelps: true}
}

// asksPermission is true of an approval, and of a question such as the review of an agent's plan.
func asksPermission(wait status.Ask) bool {
	return wait.Kind == reply.ApprovalWait || slices.ContainsFunc(wait.Detail, func(question json.RawMessage) bool {
		intent := gjson.GetBytes(question, "intent.kind").Str
		return intent == "plan-review" || intent == "approval"
	})
}
