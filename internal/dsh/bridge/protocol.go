// Package bridge is the client of the plugin that runs inside DSH.
package bridge

import (
	"errors"

	"dshmcp/actors/status"
)

// ProtocolVersion changes when a plugin and a dshmcp could misread each other.
const ProtocolVersion = 2

// Identity describes one load of the plugin in one DSH process.
type Identity struct {
	Protocol  int    `json:"protocol"`
	Instance  string `json:"instance"`
	PID       int    `json:"pid"`
	Plugin    string `json:"plugin"`
	Adapter   string `json:"adapter"`
	StartedAt int64  `json:"startedAt"`
	// WebPort is DSH's own GUI port, if it has one.
	WebPort int `json:"webPort"`
}

// Live is how a session stands in one host.
type Live struct {
	SessionID string `json:"sessionId"`
	Instance  string `json:"instance"`
	// Revision orders the states that one instance reports.
	Revision int64 `json:"revision"`
	// Loaded is false when the host does not have the session as a task; the rest is then empty.
	Loaded bool `json:"loaded"`
	status.Host
	ApprovalMode string `json:"approvalMode"`
	Cwd          string `json:"cwd"`
	Log          struct {
		Path string `json:"path"`
	} `json:"log"`
}

// Refusal is the plugin's answer that it did not do what was asked.
type Refusal struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	// Holder is the instance to ask instead.
	Holder string `json:"holder"`
}

func (r *Refusal) Error() string { return r.Message }

// Refused reports whether err is a Refusal with this code.
func Refused(err error, code string) bool {
	var refusal *Refusal
	return errors.As(err, &refusal) && refusal.Code == code
}

// ErrNoHost marks a call that reached no DSH, and so had no effect.
var ErrNoHost = errors.New("DSH is not reachable")

// ErrInDoubt marks a call that may or may not have taken effect.
var ErrInDoubt = errors.New("DSH did not confirm the call")
