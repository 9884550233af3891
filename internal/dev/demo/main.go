// Command demo shows dshmcp at work on a real DSH whose model is scripted.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"dshmcp/internal/dev/lab"
)

type args = map[string]any

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func after(delay time.Duration, step lab.Step) lab.Step {
	step.Delay = delay
	return step
}

// team is what the coordinator delegates. Each instruction carries what the model will "think".
func team() []args {
	task := func(name string, extra args, steps ...lab.Step) args {
		extra["taskName"], extra["instruction"] = name, lab.Script(name, steps...)
		return extra
	}
	spin := lab.Bash("true")
	return []args{
		task("fix the greeting", args{"worktree": true}, after(time.Second, lab.Bash("echo 'echo hello, world' > greet.sh")), lab.Bash("sh greet.sh"), lab.Say("Fixed the typo; the script runs.")),
		task("write the README", args{"worktree": true}, after(time.Second, lab.Ask("language", "Which language?", "English", "中文")),
			lab.Bash("echo '# 问候' > README.md"), lab.Say("Wrote it in Chinese.")),
		task("review 错误处理", args{}, lab.Report("finding", "greet.sh does not set -e."), after(2*time.Second, lab.Say("One finding, reported."))),
		task("survey the scripts", args{}, lab.Subagent("count them", lab.Bash("ls *.sh"), lab.Say("There is one.")),
			lab.Say("My subagent found one script.").After("There is one.")),
		task("use a dead API key", args{}, lab.Step{Status: 401}),
		task("go round in circles", args{"maxTokens": 400}, spin, spin, spin, spin, spin, spin),
	}
}

// unfinished is the status of each task that is scripted not to complete.
var unfinished = map[string]string{"use a dead API key": "failed", "go round in circles": "cancelled"}

func run(ctx context.Context) error {
	fmt.Println("Starting a real DSH in a throw-away home (the first run installs it).")
	fmt.Println("The model is scripted: no API key is used, and its answers are canned.")
	rig, err := lab.NewRig(ctx, false)
	if err != nil {
		return err
	}
	defer rig.Close()
	files := chores.Files()
	files["greet.sh"] = "echo helo\n"
	if err := rig.WriteFiles(files); err != nil {
		return err
	}
	for _, git := range [][]string{{"init", "-q"}, {"add", "."}, {"-c", "user.name=Demo", "-c", "user.email=demo@example.invalid", "commit", "-qm", "Start"}} {
		if _, err := rig.Run(ctx, "git", git...); err != nil {
			return err
		}
	}
	server, err := rig.Serve(ctx)
	if err != nil {
		return err
	}
	defer server.Close()

	tasks := team()
	fmt.Printf("\nMCP: dsh_delegate, %d tasks at once\n", len(tasks))
	receipts := make([]lab.ToolResult, len(tasks))
	var delegations errgroup.Group
	for i, task := range tasks {
		delegations.Go(func() (err error) {
			receipts[i], err = server.Ask(ctx, "dsh_delegate", task)
			return err
		})
	}
	if err := delegations.Wait(); err != nil {
		return err
	}
	statuses, err := coordinate(ctx, server)
	if err != nil {
		return err
	}
	for _, task := range tasks {
		name := fmt.Sprint(task["taskName"])
		if want := cmp.Or(unfinished[name], "completed"); statuses[name] != want {
			return fmt.Errorf("the task %q ended as %q, and its script makes it %s", name, statuses[name], want)
		}
	}
	for _, command := range [][]string{{"tasks"}, {"apply", receipts[0].Get("sessionId").Str}} {
		output, err := rig.Run(ctx, rig.Binary, command...)
		if err != nil {
			return err
		}
		fmt.Printf("\n$ dshmcp %s\n%s", command[0], output)
	}
	if err := showPlan(ctx, rig, server); err != nil {
		return err
	}
	return showChores(ctx, rig, server)
}

// coordinate does what Codex would: one wait for all, broken only by a task that needs an answer.
// It returns each task's last status, by name.
func coordinate(ctx context.Context, server *lab.MCP) (map[string]string, error) {
	statuses := map[string]string{}
	for {
		fmt.Println("\nMCP: dsh_wait until all")
		news, err := server.Ask(ctx, "dsh_wait", args{"until": "all", "timeoutMs": 60000})
		if err != nil {
			return nil, err
		}
		for _, task := range news.Get("tasks").Array() {
			show(task)
			if task.Get("commands.failed").Int() > 0 {
				return nil, errors.New("a command failed in DSH; on Linux, check that `bwrap --ro-bind / / true` works")
			}
			statuses[task.Get("taskName").Str] = task.Get("status").Str
			if question := task.Get("waiting.detail.0"); question.Exists() {
				choice := question.Get("options.1.label").Str
				fmt.Printf("    MCP: dsh_answer %s\n", choice)
				answers := []args{{"id": question.Get("id").Str, "selected": []string{choice}}}
				if _, err := server.Ask(ctx, "dsh_answer", args{"sessionId": task.Get("sessionId").Str, "answers": answers}); err != nil {
					return nil, err
				}
			}
		}
		if news.Get("remaining").Int() == 0 {
			return statuses, nil
		}
	}
}

func show(task gjson.Result) {
	fmt.Printf("  %s: %s\n", task.Get("taskName"), task.Get("status"))
	for _, field := range []string{"messages.0.message", "waiting.detail.0.question", "output", "terminationReason", "error.code", "commands", "changes.files"} {
		if value := task.Get(field); value.Exists() {
			fmt.Printf("    %s: %s\n", field, value)
		}
	}
}
