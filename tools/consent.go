package tools

import (
	"context"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"dshmcp/internal/service"
	"dshmcp/internal/service/listing"
	"dshmcp/tools/transport"
)

var errStillPending = errors.New("the person did not answer the form, so the approval is still pending. " +
	"They can decide in DSH or in dshmcp ui. Do not ask again unless they say so")

// approve decides an approval. Where the settings do not let a client allow it, it asks the person with a form.
// The client then repeats the call with their answer, in a part of the request that its model cannot write.
func (s *Server) approve(ctx context.Context, c *call, args service.Approval) (any, error) {
	mayAsk := args.Decision == "allow" && args.Mode != "auto-approve" && transport.ShowsForms(ctx)
	if response := server.ElicitationResponse(c.request.Params.InputResponses, formID); mayAsk && response != nil {
		// An answer counts once, and only to a form that this process sent.
		if _, asked := s.openForms.LoadAndDelete(args); asked {
			return s.decideAsChosen(ctx, args, response)
		}
	}
	state, err := s.service.Approve(ctx, args)
	if mayAsk && service.NeedsConsent(err) {
		return s.askPerson(ctx, args)
	}
	return state, err
}

func (s *Server) askPerson(ctx context.Context, args service.Approval) (any, error) {
	snapshot, err := s.service.Look(ctx, args.SessionID)
	if err != nil {
		return nil, err
	}
	task := listing.RowOf(snapshot)
	ask, err := service.PendingApproval(snapshot, args.ApprovalID)
	if err != nil {
		return nil, err
	}
	form, err := consentForm(task, ask, clientName(ctx))
	if err != nil {
		return nil, err
	}
	if err := s.service.WhyNoConsent(ctx, task.SessionID); err != nil {
		return nil, err
	}
	s.openForms.Store(args, true)
	return server.NewInputRequestBuilder("").Elicit(formID, form).ToolResult(), nil
}

// decideAsChosen acts only on the field's value. A form that was declined may have been a policy's doing.
func (s *Server) decideAsChosen(
	ctx context.Context, args service.Approval, response *mcp.ElicitationResult,
) (any, error) {
	fields, _ := response.Content.(map[string]any)
	chosen, _ := fields[formField].(string)
	if response.Action != mcp.ElicitationResponseActionAccept || (chosen != "allow" && chosen != "reject") {
		return nil, errStillPending
	}
	args.Decision, args.Consented = chosen, true
	return s.service.Approve(ctx, args)
}
