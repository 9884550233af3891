// Command dshmcp lets an MCP client delegate tasks to a running DeepSeek Harness.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"dshmcp/internal/config"
	"dshmcp/internal/service"
)

// version is set by the Makefile.
var version = "dev"

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newRoot().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "dshmcp:", err)
		os.Exit(1)
	}
}

// app holds the flags that every command takes.
type app struct {
	home     string
	logLevel string
}

func newRoot() *cobra.Command {
	a := &app{}
	root := &cobra.Command{
		Use:           "dshmcp",
		Short:         "Delegate tasks to a running DeepSeek Harness (DSH), from an MCP client or a terminal",
		Version:       version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.PersistentFlags().StringVar(&a.home, "home", "", "DSH home (default $DSH_HOME, else ~/.dsh)")
	root.PersistentFlags().StringVar(&a.logLevel, "log-level", "", "debug, info, warn or error (default warn)")
	root.AddCommand(a.serveCommand(), a.setupCommand(), a.importCommand())
	return root
}

// withService runs a command with the service of its home.
func (a *app) withService(run func(*cobra.Command, []string, *service.Service) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := config.Load(a.home, os.Getenv)
		if err == nil && a.logLevel != "" {
			err = cfg.Set("log_level", a.logLevel, "--log-level")
		}
		if err != nil {
			return err
		}
		svc := newService(cfg)
		defer svc.Close()
		return run(cmd, args, svc)
	}
}

func newService(cfg *config.Config) *service.Service {
	level, _ := zapcore.ParseLevel(cfg.LogLevel) // the setting allows only known levels
	log := zap.New(zapcore.NewCore(zapcore.NewConsoleEncoder(zap.NewDevelopmentEncoderConfig()), zapcore.Lock(os.Stderr), level))
	for _, warning := range cfg.Warnings {
		log.Warn(warning)
	}
	return service.New(cfg, log)
}
