package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"dshmcp/internal/dev/lab"
)

const emptyRepository = "git init -q && " +
	"git -c user.name=Bench -c user.email=bench@example.invalid commit -q --allow-empty -m Start"

// planJob measures what a job costs its coordinator when the plan finds and reviews the work.
func (b *bench) planJob(ctx context.Context) error {
	return b.withPlanRig(ctx, nil, func(r *planRig) error {
		if _, err := r.Run(ctx, "sh", "-c", emptyRepository); err != nil {
			return err
		}
		tasks := b.sized(100)
		approval := lab.Step{Tool: "submit_result", Args: args{"approve": true}}
		_, err := r.complete(ctx, args{
			"check": "true", "finalCheck": "test -f file-1.txt", "review": lab.Script("reviewer", approval),
			"tasks": []args{{
				"itemsCommand": fmt.Sprint("seq ", tasks),
				"instruction":  lab.ItemScript("job", lab.Bash("echo {item} > file-{item}.txt"), lab.Say(answer)),
			}},
		})
		report(fmt.Sprintf("%d found and reviewed tasks: the coordinator's cost", tasks),
			"%d calls, %d bytes of replies (target 2 and 2,000)", r.calls, r.replyBytes)
		return err
	})
}

// planCulprits measures how long a batch with red tasks takes, from when its agents end.
func (b *bench) planCulprits(ctx context.Context) error {
	return b.withPlanRig(ctx, nil, func(r *planRig) error {
		tasks, checkTime := max(b.sized(24), 2), b.shortened(20*time.Second)
		settings := fmt.Appendf(nil, "max_running = %d\nmax_checks = 8\n", tasks)
		if err := os.WriteFile(filepath.Join(r.stateDir(), "config.toml"), settings, 0o600); err != nil {
			return err
		}
		if _, err := r.Run(ctx, "sh", "-c", emptyRepository); err != nil {
			return err
		}
		script := lab.ItemScript("culprits", lab.Bash("echo $(({item} % 8)) > file-{item}.txt"), lab.Say(answer).Held("culprits"))
		receipt, err := r.server.Ask(ctx, "dsh_plan", args{
			"check": fmt.Sprintf("sleep %.2f; ! cat file-* | grep -x 1", checkTime.Seconds()), "repairs": 0,
			"tasks": []args{{"instruction": script, "items": items(tasks)}},
		})
		if err == nil {
			err = lab.Until(ctx, func() bool { return r.Model.Count("culprits", 1) == tasks })
		}
		r.Model.Open("culprits")
		began := time.Now()
		var ended lab.ToolResult
		for err == nil && ended.Get("status").Str != "failed" {
			ended, err = r.server.Ask(ctx, "dsh_poll", args{"sessionId": receipt.Get("planId").Str})
			if status := ended.Get("status").Str; err == nil && status != "running" && status != "failed" {
				err = fmt.Errorf("the plan did not fail: %s", ended.Text)
			}
		}
		// The run on the plan's start came before the clock did.
		report(fmt.Sprintf("%d tasks, %d of them red, with max_checks = 8", tasks, ended.Get("counts.failed").Int()),
			"the time of %.1f checks of %s, in %d runs (target 10)",
			1+float64(time.Since(began))/float64(checkTime), checkTime, ended.Get("check.runs").Int())
		return err
	})
}
