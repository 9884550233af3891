package actors

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"dshmcp/internal/dsh/bridge"
)

var errCallTimeout = errors.New("within call_timeout_ms")

// Plugin is the plugin's typed calls, each made by Call.
func (s *System) Plugin() bridge.Plugin { return bridge.Plugin{Carrier: s} }

// Call runs a plugin method and decodes its value into out, unless that is nil.
// A watcher opened afterwards sees the call's effect.
func (s *System) Call(ctx context.Context, method string, params, out any) error {
	bounded, cancel := context.WithTimeout(ctx, s.options.CallTimeout)
	defer cancel()
	err := s.CallUntilDone(bounded, method, params, out)
	if errors.Is(err, bridge.ErrInDoubt) && bounded.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("%w %w (%d); it may be overloaded",
			bridge.ErrInDoubt, errCallTimeout, s.options.CallTimeout.Milliseconds())
	}
	return err
}

// CallUntilDone is Call for a method that may take long; only ctx bounds it.
func (s *System) CallUntilDone(ctx context.Context, method string, params, out any) error {
	value, err := s.hosts.Call(ctx, method, params)
	if err != nil {
		return err
	}
	// The task hears of the state before the caller has the reply, so a poll after an answer never sees the old wait.
	var carried struct {
		Live *bridge.Live `json:"live"`
	}
	if json.Unmarshal(value, &carried) == nil && carried.Live != nil && carried.Live.SessionID != "" {
		s.tell(liveChanged{carried.Live})
	}
	if out == nil {
		return nil
	}
	return json.Unmarshal(value, out)
}

// PatientPlugin is Plugin for calls that may take long. Only their context bounds them.
func (s *System) PatientPlugin() bridge.Plugin {
	return bridge.Plugin{Carrier: patientCarrier{s}}
}

type patientCarrier struct{ system *System }

func (c patientCarrier) Call(ctx context.Context, method string, params, out any) error {
	return c.system.CallUntilDone(ctx, method, params, out)
}
