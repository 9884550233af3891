package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/internal/ui/display"
	"dshmcp/logtail"
)

func (a *app) modelCommand() *cobra.Command {
	var asJSON bool
	var choice logtail.Route
	say := func(preference *logtail.Route, err error) error {
		switch {
		case err != nil:
			return err
		case asJSON:
			return a.out.JSON(map[string]any{"preference": preference})
		case preference == nil:
			a.out.Say("No preference: new tasks use DSH's default model.")
		default:
			a.out.Say("New tasks use %s.", display.Route(*preference))
		}
		return nil
	}
	show := a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
		return say(svc.Models.Preference(cmd.Context()))
	})
	save := a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
		return say(svc.Models.SetPreference(cmd.Context(), choice))
	})
	list := a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
		catalog, err := svc.Models.Catalog(cmd.Context())
		if err != nil {
			return err
		} else if asJSON {
			return a.out.JSON(catalog)
		}
		a.out.Models(catalog)
		for _, failure := range catalog.Failures {
			a.notes.Say("A provider could not be listed: %s", reply.Encode(failure))
		}
		return nil
	})

	cmd := &cobra.Command{
		Use:   "model",
		Short: "Show or choose the model for new tasks",
		Long: "Show or choose the model for new tasks.\nA model named in a request beats this preference, which " +
			"beats DSH's default. DSH's own default is not changed.",
		Example: `  dshmcp model list
  dshmcp model set deepseek-v4-pro --effort high
  dshmcp model clear`,
		Args: cobra.NoArgs,
		RunE: show,
	}
	cmd.PersistentFlags().BoolVar(&asJSON, "json", false, "print JSON")
	set := &cobra.Command{
		Use: "set MODEL", Short: "Save a model, by id or provider/id",
		Example: "  dshmcp model set deepseek-v4-pro --effort high", RunE: save,
		Args: func(_ *cobra.Command, args []string) error {
			choice.Model = strings.TrimSpace(strings.Join(args, " "))
			if len(args) != 1 || choice.Model == "" {
				return errors.New("give one model; dshmcp model list has them")
			}
			return nil
		},
	}
	set.Flags().StringVar(&choice.Provider, "provider", "", "the provider, if several have the model")
	set.Flags().StringVar(&choice.ReasoningEffort, "effort", "", "the reasoning effort")
	cmd.AddCommand(
		&cobra.Command{
			Use: "show", Short: "Show the preference", Example: "  dshmcp model show", Args: cobra.NoArgs, RunE: show,
		},
		&cobra.Command{
			Use: "list", Short: "List the models that DSH can use", Example: "  dshmcp model list",
			Args: cobra.NoArgs, RunE: list,
		},
		set,
		&cobra.Command{
			Use: "clear", Short: "Go back to DSH's default", Example: "  dshmcp model clear", Args: cobra.NoArgs, RunE: save,
		},
	)
	return cmd
}
