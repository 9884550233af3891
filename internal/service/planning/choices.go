package planning

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan"
)

// hostPatience is how long a submission waits for DSH to vouch for its models. A plan does not need DSH to be stored.
const hostPatience = 5 * time.Second

// checkWithHost refuses a model or a permission that DSH would, if DSH can be asked.
func (p *Planner) checkWithHost(ctx context.Context, d *planDraft) error {
	ctx, cancel := context.WithTimeout(ctx, hostPatience)
	defer cancel()
	_, err := p.Actors.Plugin().CountDelegated(ctx, 0)
	if err == nil {
		err = p.checkChoices(ctx, d.toRun)
	}
	if errors.Is(err, bridge.ErrNoHost) || errors.Is(err, bridge.ErrInDoubt) ||
		errors.Is(err, context.DeadlineExceeded) {
		d.notes = append(d.notes, fmt.Sprintf("the plan waits for DSH, and its models are unchecked: %v", err))
		return nil
	}
	return err
}

func (p *Planner) checkChoices(ctx context.Context, spec plan.Spec) error {
	goodModels, goodPermissions := map[[2]string]bool{}, map[string]bool{"": true}
	for i, task := range spec.Tasks {
		var err error
		for _, escalated := range []bool{false, true} {
			model, effort := task.Choice(spec.Rules, escalated)
			if choice := [2]string{model, effort}; err == nil && !goodModels[choice] {
				err, goodModels[choice] = p.checkModel(ctx, model, effort, spec.MaxCost > 0), true
			}
		}
		if err == nil && !goodPermissions[task.Permissions] {
			err = p.Actors.Plugin().CheckPermissions(ctx, task.Permissions)
			goodPermissions[task.Permissions] = true
		}
		if err != nil {
			return fmt.Errorf("%s: %w", task.Label(i), err)
		}
	}
	return nil
}

func (p *Planner) checkModel(ctx context.Context, model, effort string, needsPrice bool) error {
	route, err := p.Models.ForNewTask(ctx, model, effort)
	if err != nil || !needsPrice {
		return err
	}
	return p.Models.CheckPriced(ctx, route, p.Config.Prices)
}
