package tools

import (
	"context"

	"go.uber.org/zap"

	"dshmcp/actors/news"
	"dshmcp/internal/service"
	"dshmcp/tools/transport"
	"dshmcp/tools/wake"
)

type waitArgs struct {
	service.WaitArgs
	Wake bool `json:"wake" doc:"Return now; news wakes you. A later dsh_wait disarms it."`
}

func (s *Server) addWaitTool() {
	addTool(s, "dsh_wait", "Wait on all your tasks in one call. Returns those with news, each as dsh_poll would. "+
		"Call again while remaining is above 0. elsewhere counts earlier conversations' tasks: list them, and name "+
		"their ids to take them over.",
		reads, s.wait)
}

func (s *Server) wait(ctx context.Context, c *call, args waitArgs) (value any, err error) {
	// The wake of a shared caller may be another conversation's.
	if c.sharing == news.NotShared {
		s.waker.Replace(ctx, c.caller, args.WaitArgs)
	}
	var bell wake.Bell
	canWake := false
	if args.Wake {
		bell, canWake = s.wayToWake(ctx, c)
	}
	if canWake {
		updates, delivery, err := s.service.WaitOrDetach(ctx, c.caller, args.WaitArgs)
		c.delivery = delivery
		if !updates.WillWake {
			return updates, err
		}
		if err = s.arm(ctx, c, args.WaitArgs, bell); err == nil {
			return updates, nil
		}
		s.service.Log().Warn("a wake could not be armed, so its wait holds", zap.Error(err))
	}
	value, c.delivery, err = s.service.Wait(ctx, c.caller, args.WaitArgs)
	return value, err
}

// wayToWake returns no bell for a client with MCP Tasks, which asks after its wake by itself.
func (s *Server) wayToWake(ctx context.Context, c *call) (_ wake.Bell, canWake bool) {
	if declaresTasks(c.meta) {
		return nil, true
	}
	if s.endpoint != "" {
		return nil, false // the Codex that a command would reach need not be this client
	}
	thread, err := s.codex.Thread(ctx, c.turn)
	if err != nil {
		s.service.Log().Info("the conversation cannot be woken, so its wait holds", zap.Error(err))
		return nil, false
	}
	return thread, true
}

func (s *Server) arm(ctx context.Context, c *call, wait service.WaitArgs, bell wake.Bell) error {
	armed, err := s.waker.Arm(ctx, c.caller, wait, bell)
	if err != nil {
		return err
	}
	exchange := transport.ExchangeOf(ctx)
	// A model that never sees this reply expects no wake.
	exchange.OnLost(func() { _ = s.waker.Disarm(context.WithoutCancel(ctx), armed.ID) })
	if bell == nil {
		exchange.AnswerWith(taskOf(armed, "task"))
	}
	return nil
}
