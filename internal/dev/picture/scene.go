package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"dshmcp/internal/dev/lab"
)

type args = map[string]any

// costing gives a step the size and the pause of a real model's.
func costing(thousands int, step lab.Step) lab.Step {
	step.Tokens = lab.Tokens{Input: 200 * thousands, CacheHit: 750 * thousands, Output: 50 * thousands}
	step.Delay = time.Duration(thousands) * 30 * time.Millisecond
	return step
}

// forEver is an answer that never comes, so its task stays running.
var forEver = lab.Say("").Held("for ever")

func tasks() []args {
	task := func(name string, steps ...lab.Step) args {
		return args{"taskName": name, "instruction": lab.Script(name, steps...)}
	}
	todos := lab.Step{Tool: "todo_write", Args: args{"todos": []args{
		{"content": "Profile the query", "status": "completed"},
		{"content": "Add an index", "status": "in_progress"},
		{"content": "Measure again", "status": "pending"},
	}}}
	return []args{
		task("Audit the error messages", costing(48, lab.Say("Three of them name no cause."))),
		task("Translate the checkout page", costing(92, lab.Say("It is in three languages now."))),
		task("Speed up product search", costing(36, todos), lab.Subagent("Time the slow queries", forEver), forEver),
		task("Move sessions out of memory", costing(64, lab.Bash("ls")),
			costing(85, lab.Ask("store", "Where should sessions be kept?", "Postgres", "Redis"))),
		task("Install the image tools", costing(19, lab.Escalate("apt-get install webp"))),
	}
}

func plan() args {
	write := func(file string) lab.Step { return costing(21, lab.Bash("seq 12 > "+file)) }
	done := costing(9, lab.Say("Done."))
	rename := costing(21, lab.Bash("echo 'test -s orders.sql' > test.sh; mv cart.sql carts.sql"))
	return args{"name": "Move orders to their own table", "check": "sh test.sh", "maxCost": 5, "tasks": []args{
		{"name": "schema", "instruction": lab.Script("schema", write("orders.sql"), done)},
		{
			"name": "port", "items": []string{"cart", "pay", "mail"}, "needs": "schema",
			"check": `test -s "$DSHMCP_ITEM.js"`, "instruction": lab.ItemScript("port", done, write("{item}.js"), done),
		},
		{"name": "backfill", "needs": "schema", "instruction": lab.Script("backfill", costing(14, lab.GiveUp("old orders have no currency")))},
		{"name": "rename", "needs": "schema", "instruction": lab.Script("rename", rename, done)},
		{"name": "docs", "needs": []string{"port", "rename"}, "instruction": lab.Script("docs", write("orders.md"), done)},
	}}
}

// setScene starts the tasks and the plan in a new repository, and returns once the plan has ended.
func setScene(ctx context.Context, rig *lab.Rig, server *lab.MCP) (planID string, err error) {
	for name, content := range map[string]string{"test.sh": "test -s cart.sql\n", "cart.sql": "-- carts\n"} {
		if err := os.WriteFile(filepath.Join(rig.Dir, name), []byte(content), 0o600); err != nil {
			return "", err
		}
	}
	commit := []string{"-c", "user.name=Demo", "-c", "user.email=demo@example.invalid", "commit", "-qm", "Start"}
	for _, git := range [][]string{{"init", "-q"}, {"add", "."}, commit} {
		if _, err := rig.Run(ctx, "git", git...); err != nil {
			return "", err
		}
	}
	for _, task := range tasks() {
		if _, err := server.Ask(ctx, "dsh_delegate", task); err != nil {
			return "", err
		}
	}
	receipt, err := server.Ask(ctx, "dsh_plan", plan())
	if err != nil {
		return "", err
	}
	planID = receipt.Get("planId").Str
	var last lab.ToolResult
	err = lab.Until(ctx, func() bool {
		last, _ = server.Ask(ctx, "dsh_poll", args{"sessionId": planID, "timeoutMs": 500})
		return last.Get("status").Str == "failed"
	})
	if err != nil {
		return "", fmt.Errorf("%w; the plan stands at %s", err, last.Text)
	}
	return planID, nil
}
