package main

import (
	"github.com/spf13/cobra"

	"dshmcp/internal/setup"
	"dshmcp/internal/ui/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	var asJSON bool
	var client string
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
			patient := doctor.Patient{Service: svc, SettingsErr: settingsErr, HomeByFlag: a.home != ""}
			for _, known := range setup.Clients {
				if client == "" || client == string(known) {
					patient.Clients = append(patient.Clients, known)
				}
			}
			checks := doctor.Examine(cmd.Context(), patient)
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
	choiceFlag{allowed: []string{"codex", "claude", "none"}, one: &client}.addTo(cmd, "client",
		"check only this client's entry")
	jsonFlag(cmd, &asJSON)
	return cmd
}
