// Command dshmcp lets an MCP client delegate tasks to a running DeepSeek Harness.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"dshmcp/actors/plans"
	"dshmcp/internal/config"
	"dshmcp/internal/dsh/plugin"
	"dshmcp/internal/service"
	"dshmcp/internal/ui/display"
)

// version is set by the Makefile.
var version = "dev"

// frugalGC is the garbage, in percent of what is live, that a process which stays may gather.
const frugalGC = 25

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second Ctrl-C ends a command that is slow to obey the first.
	context.AfterFunc(ctx, stop)
	a := &app{out: display.NewScreen(os.Stdout), notes: display.NewScreen(os.Stderr)}
	cmd, err := a.root().ExecuteContextC(ctx)
	os.Exit(int(a.conclude(ctx, cmd, err)))
}

// app holds the flags that every command takes, and where it writes.
type app struct {
	home     string
	logLevel string
	// out is stdout, for what was asked for; notes is stderr, for the rest.
	out, notes *display.Screen
	// understood is set once the command line has been accepted.
	understood bool
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "dshmcp",
		Short: "Delegate tasks to a running DeepSeek Harness (DSH), from an MCP client or a terminal",
		Example: `  dshmcp setup
  dshmcp run "Make the tests pass"
  dshmcp tasks --watch`,
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringVar(&a.home, "home", "", "DSH home (default $DSH_HOME, else ~/.dsh)")
	root.PersistentFlags().StringVar(&a.logLevel, "log-level", "", "debug, info, warn or error (default warn)")
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	cobra.EnableCommandSorting = false
	group("See tasks:", a.tasksCommand(), a.plansCommand(), a.showCommand(), a.followCommand(), a.waitCommand(),
		a.usageCommand(), a.uiCommand())
	group("Act on tasks:", a.runCommand(), a.planCommand(), a.answerCommand(), a.approveCommand(), a.cancelCommand(),
		a.applyCommand(), a.discardCommand(), a.pruneCommand())
	group("Use more machines:", a.inviteCommand(), a.joinCommand(), a.machinesCommand())
	group("Set up:", a.setupCommand(), a.doctorCommand(), a.startCommand(), a.modelCommand(), a.importCommand(),
		a.trustCommand(), a.serveCommand(), a.superviseCommand(), a.versionCommand())
	root.AddCommand(a.booterCommand(), a.upkeepCommand())
	return root
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version of dshmcp and of its plugin",
		Example: "  dshmcp version",
		Args:    cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			a.out.Say("dshmcp %s (plugin %s, %s/%s)", version, plugin.Hash(), runtime.GOOS, runtime.GOARCH)
		},
	}
}

// config is config.Load with the flags on top. Like it, it may return settings with an error.
func (a *app) config() (*config.Config, error) {
	a.understood = true
	cfg, err := config.Load(a.home, os.Getenv)
	if err == nil && a.logLevel != "" {
		err = cfg.Set("log_level", a.logLevel, "--log-level")
	}
	return cfg, err
}

// withService runs a command with the service of its home.
func (a *app) withService(
	run func(*cobra.Command, []string, *service.Service) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := a.config()
		if err != nil {
			return err
		}
		svc := newService(cfg)
		defer svc.Close()
		// setup opens the home itself, once the new plugin is in.
		if cmd.Name() != setupName {
			openHome(cmd, svc)
		}
		return run(cmd, args, svc)
	}
}

func newService(cfg *config.Config) *service.Service {
	level, _ := zapcore.ParseLevel(cfg.LogLevel) // the setting allows only known levels
	stderr := zapcore.Lock(zapcore.AddSync(display.Escaping{To: os.Stderr}))
	log := zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig()), stderr, level))
	for _, warning := range cfg.Warnings {
		log.Warn(warning)
	}
	return service.New(cfg, log)
}

// openHome does what is due in a home before a command goes on. A fault that matters will stop the command itself.
func openHome(cmd *cobra.Command, svc *service.Service) {
	ctx := cmd.Context()
	if err := plans.EndOlderSupervisor(ctx, svc.Config().StateDir(), svc.Store().Plans()); err != nil {
		svc.Log().Warn(err.Error())
	}
	if err := svc.Changes.ConvertFiles(ctx); err != nil {
		svc.Log().Info("some stored files were not converted", zap.Error(err))
	}
	if cmd.Name() != superviseName {
		resumePlans(cmd, svc)
	}
	if isDryRun, _ := cmd.Flags().GetBool("dry-run"); !isDryRun && cmd.Name() != upkeepName {
		keepUp(ctx, svc)
	}
}
