package worker

import (
	"context"
	"encoding/json"
	"fmt"

	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
)

// maxListBytes bounds what an itemsCommand may print.
const maxListBytes = 8 << 20

// find lists a finder's items.
func (w *Worker) find(ctx context.Context, a assignment) (schedule.Event, error) {
	task, err := w.Store.Submitted(ctx, a.PlanID, a.Task.Group)
	if err != nil {
		return nil, err
	}
	var list listing
	var fault *schedule.Fault
	if task.ItemsCommand != "" {
		fault, err = w.listByCommand(ctx, a, task.ItemsCommand, &list)
	} else {
		fault, err = w.listFromResults(ctx, a, &list)
	}
	if err != nil {
		return nil, err
	}
	if fault != nil {
		return schedule.Broke{Fault: *fault}, nil
	}
	items, err := w.Store.SaveItems(ctx, a.PlanID, list.items)
	return schedule.Found{Items: items, Tail: list.tail}, err
}

type listing struct {
	items []plan.Item
	// tail is what a command that listed nothing said instead.
	tail string
}

// listByCommand runs it where its tasks' work will be: on the head, or else in the workspace.
func (w *Worker) listByCommand(ctx context.Context, a assignment, text string, list *listing) (*schedule.Fault, error) {
	command := shellCommand{name: "its itemsCommand", text: text, lists: true}
	run := func(ctx context.Context, try attempt) (*schedule.Fault, error) { return try.list(ctx, command, list) }
	if a.Start != "" && !writesInWorkspace(a.Group) {
		b, giveBack, err := w.workshopOf(a.PlanID).borrow(ctx)
		if err != nil {
			return nil, err
		}
		defer giveBack()
		run = b.afterSetup(a.Head, mayUpdate, run)
	}
	return attempt{Worker: w, a: a}.confirm(ctx, run)
}

// list takes the status 1 for a linter's "I found something" or grep's "I found nothing".
func (try attempt) list(ctx context.Context, command shellCommand, list *listing) (*schedule.Fault, error) {
	ending, err := try.execute(ctx, command)
	if err != nil {
		return nil, err
	}
	if ending.Stopped != "" || ending.ExitCode == nil {
		return try.faultOf(command, ending), nil
	}
	if list.items, err = plan.ItemsOfLines(ending.List); err != nil {
		return &schedule.Fault{Reason: command.name + ": " + err.Error()}, nil //nolint:nilerr // it is the command's fault
	}
	if len(list.items) > 0 {
		return nil, nil
	}
	if *ending.ExitCode > 1 {
		return try.faultOf(command, ending), nil
	}
	list.tail = tail(ending.Output)
	return nil, nil
}

func (w *Worker) listFromResults(ctx context.Context, a assignment, list *listing) (*schedule.Fault, error) {
	var elements []json.RawMessage
	for _, source := range a.Related {
		task, err := w.Store.Submitted(ctx, a.PlanID, source.Group)
		if err != nil {
			return nil, err
		}
		answer, err := w.Store.Answer(ctx, a.PlanID, source.Position)
		if err != nil {
			return nil, err
		}
		more, notAList := plan.ListIn(answer.Result, a.Group.Field, task.OutputSchema)
		if notAList != nil {
			return &schedule.Fault{Reason: fmt.Sprintf("the result of %s %v", source.Name, notAList)}, nil
		}
		elements = append(elements, more...)
	}
	var tooMany error
	if list.items, tooMany = plan.ItemsOfList(elements); tooMany != nil {
		return &schedule.Fault{Reason: fmt.Sprint("its itemsFrom: ", tooMany)}, nil
	}
	return nil, nil
}
