package main

import (
	"context"
	"fmt"

	"dshmcp/internal/dev/lab"
)

// translations is a plan in which one agent claims work that it has not done.
func translations() args {
	write := lab.Bash(`echo "$(cat hello.txt) in {item}" > {item}.txt`)
	check := `test -s "$DSHMCP_ITEM.txt"`
	return args{"name": "translate", "check": "sh greet.sh", "wait": true, "tasks": []args{
		{"name": "text", "instruction": lab.Script("text", lab.Bash("sh greet.sh > hello.txt"), lab.Say("Written."))},
		{
			"name": "translate", "items": []string{"fr", "zh"}, "needs": "text", "check": check,
			"instruction": lab.ItemScript("translate", write, lab.Say("Wrote {item}.txt.")),
		},
		{
			"name": "boast", "items": []string{"de"}, "needs": "text", "check": check,
			"instruction": lab.ItemScript("boast", lab.Say("All done!"), write, lab.Say("Now I wrote {item}.txt.")),
		},
	}}
}

func showPlan(ctx context.Context, rig *lab.Rig, server *lab.MCP) error {
	fmt.Println("\nMCP: dsh_plan, 4 tasks with needs and checks")
	ended, err := server.Ask(ctx, "dsh_plan", translations())
	if err != nil {
		return err
	}
	fmt.Printf("  %s\n", ended.Get("{status,counts,check}"))
	if ended.Get("status").Str != "completed" || ended.Get("changes.files.#").Int() != 4 {
		return fmt.Errorf("the plan should have completed with 4 new files: %s", ended.Text)
	}
	for _, command := range []string{"show", "apply"} {
		output, err := rig.Run(ctx, rig.Binary, command, ended.Get("planId").Str)
		if err != nil {
			return err
		}
		fmt.Printf("\n$ dshmcp %s\n%s", command, output)
	}
	return nil
}

const chores = lab.Chores(1)

func showChores(ctx context.Context, rig *lab.Rig, server *lab.MCP) error {
	fmt.Println("\nMCP: dsh_plan, a whole job that finds its work, reviews it, and tries harder")
	rig.Model.Improvise(lab.ChoresAgent)
	plan := chores.Plan()
	plan["wait"] = true
	ended, err := server.Ask(ctx, "dsh_plan", plan)
	if err != nil {
		return err
	}
	fmt.Printf("  %s\n", ended.Get("{status,counts,finalCheck,cost}"))
	if ended.Get("status").Str != "completed" || ended.Get("counts.completed").Int() != chores.Tasks() {
		return fmt.Errorf("the plan should have completed %d tasks: %s", chores.Tasks(), ended.Text)
	}
	output, err := rig.Run(ctx, rig.Binary, "show", ended.Get("planId").Str)
	fmt.Printf("\n$ dshmcp show\n%s", output)
	return err
}
