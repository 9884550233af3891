// Package doctor checks each link between a client and DSH. It mends nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/checkout"
	"dshmcp/internal/service"
	"dshmcp/internal/setup"
)

// Result is how a check came out.
type Result string

// Only Failed means that a delegation would not work.
const (
	OK      Result = "ok"
	Warning Result = "warning"
	Failed  Result = "failed"
)

// Check is one finding.
type Check struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
	Detail string `json:"detail"`
	Mend   string `json:"mend,omitempty"`
}

// Patient is what is examined.
type Patient struct {
	Service *service.Service
	// SettingsErr is why the service runs on default settings, if it does.
	SettingsErr error
	// HomeByFlag means that a command in a mend has to name the home too.
	HomeByFlag bool
	// Clients are those whose entries are checked.
	Clients []setup.Client
}

type exam struct {
	Patient
	checks []Check
	// visited has the commands whose machines have been examined, since two clients may share one.
	visited []string
}

func (e *exam) found(name string, result Result, mend, format string, args ...any) {
	e.checks = append(e.checks, Check{name, result, fmt.Sprintf(format, args...), mend})
}

// dshmcp is a command line for this home.
func (e *exam) dshmcp(arguments string) string {
	if e.HomeByFlag {
		return fmt.Sprintf(`dshmcp %s --home "%s"`, arguments, e.Service.Config().Home)
	}
	return "dshmcp " + arguments
}

// Examine runs every check that an earlier failure leaves a meaning.
func Examine(ctx context.Context, patient Patient) []Check {
	e := &exam{Patient: patient}
	if !e.servesOnlyElsewhere() {
		e.thisMachine(ctx)
	}
	e.clients(ctx)
	return e.checks
}

func (e *exam) thisMachine(ctx context.Context) {
	hasHome := e.home()
	e.settings()
	if !hasHome {
		return
	}
	hasDatabase := e.database(ctx)
	hosts, silent := e.Service.SurveyHosts(ctx)
	e.plugin(hosts)
	if silent > 0 && len(hosts) > 0 {
		e.found("dsh", Warning, "resume or end it",
			"another DSH on this home does not answer, so its tasks cannot be reached")
	}
	isRunning := len(hosts)+silent > 0
	if wouldStart := e.dshCommand(isRunning); wouldStart && !isRunning {
		e.found("dsh", Warning, e.dshmcp("start")+", then run this again",
			"not running: the next request starts it. Its sandbox and model are unchecked")
	} else if e.dsh(ctx, hosts) {
		health := e.health(ctx)
		e.lacks(health.Lacks)
		e.fence(ctx, health.Sandbox.Mode)
		if hasDatabase {
			e.model(ctx, health.MissingKey)
		}
	}
	e.git(ctx)
	e.pool(ctx)
	e.logFormat()
	e.rivals()
}

// Verdict is an error that names the failed checks, or nil.
func Verdict(checks []Check) error {
	var failed []string
	for _, check := range checks {
		if check.Result == Failed {
			failed = append(failed, check.Name)
		}
	}
	if failed == nil {
		return nil
	}
	return fmt.Errorf("a delegation would not work; mend: %s", strings.Join(failed, ", "))
}

func (e *exam) home() bool {
	home := e.Service.Config().Home
	const mend = "run `dsh web` once, or point DSH_HOME at the home that DSH uses"
	switch info, err := os.Stat(home); {
	case errors.Is(err, fs.ErrNotExist):
		e.found("home", Failed, mend, "%s does not exist", home)
	case err != nil:
		e.found("home", Failed, mend, "%v", err)
	case !info.IsDir():
		e.found("home", Failed, mend, "%s is not a folder", home)
	default:
		e.found("home", OK, "", "%s", home)
		return true
	}
	return false
}

func (e *exam) settings() {
	cfg := e.Service.Config()
	edit := fmt.Sprintf("correct or remove it, in the environment or in %s", cfg.File())
	if e.SettingsErr != nil {
		e.found("settings", Failed, edit, "%v", e.SettingsErr)
		return
	}
	if _, err := os.Stat(cfg.File()); err == nil {
		e.found("settings", OK, "", "%s", cfg.File())
	} else {
		e.found("settings", OK, "", "no config.toml, which is optional")
	}
	for _, warning := range cfg.Warnings {
		e.found("settings", Warning, edit, "%s", warning)
	}
	if cfg.DefaultWorkspace != "" {
		if _, err := paths.Directory("default_workspace", cfg.DefaultWorkspace); err != nil {
			e.found("settings", Warning, edit, "%v", err)
		}
	}
}

func (e *exam) database(ctx context.Context) bool {
	path, err := e.Service.CheckDatabase(ctx)
	if err != nil {
		const mend = "if it is damaged, close your MCP clients and move %s* aside; DSH keeps the conversations"
		e.found("database", Failed, fmt.Sprintf(mend, path), "%v", err)
		return false
	}
	e.found("database", OK, "", "%s", path)
	return true
}

func (e *exam) git(ctx context.Context) {
	if err := checkout.CheckGit(ctx); err != nil {
		e.found("git", Warning, "install a newer Git, and put it first on PATH", "%v", err)
		return
	}
	e.found("git", OK, "", "new enough for worktrees and plans")
}

func (e *exam) rivals() {
	rivals := setup.Rivals(e.Service.Config().Home)
	for _, rival := range rivals {
		e.found("rivals", Warning, "remove its row from "+rival.File,
			"%s is enabled too, and may take the same questions and tool names", rival.Name)
	}
	if len(rivals) == 0 {
		e.found("rivals", OK, "", "no other bridge plugin")
	}
}
