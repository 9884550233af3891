package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dshmcp/actors/plans"
	"dshmcp/internal/config"
	"dshmcp/internal/dsh/plugin"
	"dshmcp/internal/service"
	"dshmcp/internal/setup"
	"dshmcp/internal/setup/remote"
	"dshmcp/internal/ui/doctor"
)

const setupName = "setup"

// setupRun is one run of the command.
type setupRun struct {
	*app
	options     setup.Options
	client, via string
	asJSON      bool
	report      setupReport
}

// setupReport is what --json prints, also when a step has failed.
type setupReport struct {
	Steps  []string `json:"steps"`
	DryRun bool     `json:"dryRun"`
	// Problems are what doctor found on the other machine.
	Problems []doctor.Check `json:"problems,omitempty"`
	// Entry is for a client that setup cannot write to.
	Entry string `json:"entry,omitempty"`
}

func (a *app) setupCommand() *cobra.Command {
	s := &setupRun{app: a}
	cmd := &cobra.Command{
		Use:   setupName,
		Short: "Install the plugin into DSH and register the server with a client",
		Example: `  dshmcp setup                                       # for Codex
  dshmcp setup --client claude --pre-approve         # for Claude Code, with the tools allowed
  dshmcp setup --dsh-command "dsh web --no-open"     # and start DSH whenever it is needed
  dshmcp setup --via "ssh box"                       # use the dshmcp and the DSH of another machine
  dshmcp setup --remove`,
		Args: cobra.MatchAll(cobra.NoArgs, s.checkFlags),
		RunE: s.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&s.client, "client", string(setup.Codex), "codex, claude or none")
	flags.BoolVar(&s.options.PreApprove, "pre-approve", false,
		"let the client call the tools without asking; codex exec and claude -p need this")
	flags.StringVar(&s.options.DSHCommand, "dsh-command", "",
		"save the command that starts DSH when none is running, or none")
	flags.StringVar(&s.via, "via", "",
		"register the dshmcp that this command reaches, such as \"ssh box\" or wsl.exe; --home is then the home there")
	flags.BoolVar(&s.options.Local, "local", false, "make an entry that has a url or a --via start this dshmcp instead")
	flags.BoolVar(&s.options.DryRun, "dry-run", false, "say what would change, and change nothing")
	flags.BoolVar(&s.options.Remove, "remove", false, "undo the set-up; tasks, reports and settings are kept")
	jsonFlag(cmd, &s.asJSON)
	return cmd
}

func (s *setupRun) checkFlags(cmd *cobra.Command, _ []string) error {
	given := cmd.Flags().Changed
	switch {
	case given("via") && strings.TrimSpace(s.via) == "":
		return errors.New(`--via needs a command, such as "ssh box"`)
	case given("dsh-command") && strings.TrimSpace(s.options.DSHCommand) == "":
		return errors.New(`--dsh-command needs a command, such as "dsh web --no-open", or none`)
	case given("via") && s.options.Local:
		return errors.New("give --via or --local, not both")
	case given("via") && given("dsh-command"):
		return errors.New("--dsh-command saves the PATH of the machine that runs DSH, so run that setup there")
	case given("dsh-command") && s.options.Remove:
		return errors.New("--remove keeps settings; run setup --dsh-command none by itself first")
	}
	return nil
}

func (s *setupRun) run(cmd *cobra.Command, args []string) (err error) {
	s.options.Client = setup.Client(strings.ToLower(strings.TrimSpace(s.client)))
	s.options.Progress = s.say
	s.report = setupReport{Steps: []string{}, DryRun: s.options.DryRun}
	if s.via != "" {
		s.understood = true
		err = s.setUpRemote(cmd.Context())
	} else {
		err = s.withService(s.setUpHere)(cmd, args)
	}
	if s.asJSON {
		err = errors.Join(err, s.out.JSON(s.report))
	}
	return err
}

func (s *setupRun) say(step string) {
	s.report.Steps = append(s.report.Steps, step)
	if s.asJSON {
		s.notes.Say("%s", step)
	} else {
		s.out.Say("%s", step)
	}
}

func (s *setupRun) setUpHere(cmd *cobra.Command, _ []string, svc *service.Service) (err error) {
	options := s.options
	options.Home, options.Executable = svc.Config().Home, setup.ProgramPath(svc.Config().Home)
	options.Plugin, options.PluginHash = plugin.Files(), plugin.Hash()
	options.Loaded = func(ctx context.Context) (hashes []string) {
		running, silent := svc.SurveyHosts(ctx)
		for _, host := range running {
			hashes = append(hashes, host.Plugin)
		}
		return append(hashes, slices.Repeat([]string{setup.Silent}, silent)...)
	}
	if options.Source, err = os.Executable(); err != nil {
		return err
	}
	if !options.Remove && !options.DryRun {
		end := plans.EndOlderSupervisor
		if svc.Config().PoolListen != "" {
			end = plans.EndSupervisor
		}
		if err := end(cmd.Context(), svc.Config().StateDir(), svc.Store().Plans()); err != nil {
			return err
		}
		defer openHome(cmd, svc)
	}
	_, err = setup.Run(cmd.Context(), options)
	if err != nil || options.Remove || options.DryRun || s.asJSON {
		return err
	}
	return offerImport(cmd, svc)
}

// setUpRemote touches nothing on the other machine, and writes no entry for a server that does not answer.
func (s *setupRun) setUpRemote(ctx context.Context) (err error) {
	options := s.options
	options.Home = strings.TrimSpace(s.home)
	if options.Remote, err = config.SplitCommand(s.via); err != nil || len(options.Remote) == 0 {
		return fmt.Errorf("--via %w", cmp.Or(err, errors.New("names no program")))
	}
	if options.Remove {
		_, err = setup.Run(ctx, options)
		return err
	}
	if options.Remote[0], err = setup.FindProgram(options.Remote[0]); err != nil {
		return fmt.Errorf("--via names a program that cannot be run: %w", err)
	}
	server, err := remote.Find(ctx, options.Remote, options.Home)
	if err != nil {
		return err
	}
	s.say(fmt.Sprintf("dshmcp %s answers `%s`", server.Version, server.Serve))
	options.Remote = server.Command
	if _, err := setup.Run(ctx, options); err != nil {
		return err
	}
	if options.Client == setup.None {
		if s.report.Entry, err = setup.EntryText(options); err != nil {
			return err
		}
	}
	s.report.Problems = slices.DeleteFunc(doctor.ExamineRemote(ctx, server.Serve),
		func(check doctor.Check) bool { return check.Result == doctor.OK })
	if !s.asJSON {
		s.showRemoteReport()
	}
	return ctx.Err()
}

func (s *setupRun) showRemoteReport() {
	if s.report.Entry != "" {
		s.out.Say("%s", s.report.Entry)
	}
	if len(s.report.Problems) > 0 {
		s.out.Checks(s.report.Problems)
	} else {
		s.out.Say("DSH is running there, and can take tasks")
	}
	s.out.Say("Tasks work on that machine's files, so tell your client the project's path there")
}
