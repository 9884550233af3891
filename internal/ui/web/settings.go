package web

import (
	"context"
	"fmt"
	"net/http"
	"os"

	"dshmcp/internal/config"
	"dshmcp/internal/setup"
)

// dshState is how the home's DSH processes stand.
type dshState struct {
	Connected bool `json:"connected"`
	// Silent is set while one is there and does not answer. What it last said of its tasks may no longer hold.
	Silent bool `json:"silent"`
	// DSHURL is empty for a DSH with no GUI of its own.
	DSHURL string `json:"dshUrl"`
}

func (s *Server) dsh(ctx context.Context) dshState {
	running, silent := s.service.GlanceAtHosts(ctx)
	state := dshState{Connected: len(running) > 0, Silent: silent > 0}
	for _, host := range running {
		if host.WebPort > 0 && (state.DSHURL == "" || host.WebPort == s.service.Config().PreferredWebPort) {
			state.DSHURL = fmt.Sprintf("http://127.0.0.1:%d/", host.WebPort)
		}
	}
	return state
}

type settings struct {
	Version string `json:"version"`
	File    string `json:"file"`
	// Settings is empty when there is a Fault, with which no dshmcp would start.
	Settings []config.Setting        `json:"settings"`
	Fault    string                  `json:"fault,omitempty"`
	Entries  map[setup.Client]string `json:"entries"`
}

// settings reads the file afresh.
func (s *Server) settings(*http.Request) (any, error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	started := s.service.Config()
	shown := settings{
		Version: s.options.Version, File: started.File(),
		Settings: []config.Setting{}, Entries: map[setup.Client]string{},
	}
	if current, err := config.Load(started.Home, os.Getenv); err != nil {
		shown.Fault = err.Error()
	} else {
		shown.Settings = current.Effective()
	}
	for _, client := range []setup.Client{setup.Codex, setup.Claude, setup.None} {
		options := setup.Options{Home: started.Home, Executable: executable, Client: client}
		if shown.Entries[client], err = setup.EntryText(options); err != nil {
			return nil, err
		}
	}
	return shown, nil
}
