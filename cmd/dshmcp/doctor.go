package main

import (
	"github.com/spf13/cobra"

	"dshmcp/internal/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Check each link from the client to DSH, and say how to mend it",
		Long:    "Check each link from the client to DSH, and say how to mend it.\nThe exit status is 0 only when a delegation would work; a warning does not change it.",
		Example: "  dshmcp doctor\n  dshmcp doctor --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, settingsErr := a.config()
			if cfg == nil {
				return settingsErr
			}
			svc := newService(cfg)
			defer svc.Close()
			checks := doctor.Examine(cmd.Context(), doctor.Patient{Service: svc, SettingsErr: settingsErr, HomeByFlag: a.home != ""})
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			if !asJSON {
				a.out.Checks(checks)
			} else if err := a.out.JSON(checks); err != nil {
				return err
			}
			return doctor.Verdict(checks)
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}
