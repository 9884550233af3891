// Package service is what dshmcp can do, whoever asks: the MCP tools, the
// commands and the web page all call it. It validates, sends messages to the
// actors, waits with a bound and shapes the reply.
package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"dshmcp/actors"
	"dshmcp/internal/checkout"
	"dshmcp/internal/config"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/dsh/launch"
	"dshmcp/internal/reply"
	"dshmcp/internal/service/transcript"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// Service serves one DSH home.
type Service struct {
	config *config.Config
	store  *persistence.Store
	hosts  *bridge.Hosts
	actors *actors.System
	log    *zap.Logger

	// catalogs lets a burst of delegations that name a model share one call to DSH.
	catalogs    singleflight.Group
	transcripts transcript.Pager
	git         *checkout.Manager
	checkouts   *checkouts
	plans       *planstore.Store
	// consents holds the key by which the plugin believes this process that a person has consented.
	consents *bridge.Toolsets
	starter  *launch.Starter
	// supervise is the command that starts a supervisor.
	supervise []string
	// accounts holds an *account for each shared caller, and namedHeirs each pair that has been stored.
	accounts, namedHeirs sync.Map
}

// New starts the actors. It touches neither the disk nor DSH until it is used.
func New(cfg *config.Config, log *zap.Logger) *Service {
	s := &Service{config: cfg, store: persistence.New(cfg.StateDir()), log: log}
	s.git, s.plans = checkout.New(cfg.Home, cfg.StateDir()), s.store.Plans()
	s.git.WorktreeRoot, s.git.AskSandbox = cfg.WorktreeRoot, s.askSandbox
	s.hosts = bridge.NewHosts(cfg.StateDir(), s.whyNoHost)
	s.hosts.PreferredWebPort = cfg.PreferredWebPort
	s.starter = launch.New(cfg, s.hosts)
	s.checkouts = &checkouts{service: s}
	s.actors = actors.Start(actors.Options{
		SessionsDir: s.SessionsDir(),
		Store:       s.store,
		Hosts:       s.hosts,
		Log:         log,
		CallTimeout: s.callTimeout(),
		Measure:     s.measure,
		Checkouts:   s.checkouts,
		Plans:       &planSource{service: s},
	})
	s.consents = s.NewToolsets()
	return s
}

// Close stops following tasks, which go on in DSH.
func (s *Service) Close() {
	s.consents.Close()
	s.actors.Close()
	s.checkouts.close()
	// Closing waits for a statement that another process is holding up; exiting must not.
	closed := make(chan error, 1)
	go func() { closed <- s.store.Close() }()
	select {
	case <-closed:
	case <-time.After(300 * time.Millisecond):
	}
}

// Config is the settings in force.
func (s *Service) Config() *config.Config { return s.config }

// Store is the home's records.
func (s *Service) Store() *persistence.Store { return s.store }

// Log is the process's logger.
func (s *Service) Log() *zap.Logger { return s.log }

// SessionsDir is DSH's default place for logs.
func (s *Service) SessionsDir() string { return filepath.Join(s.config.Home, "sessions") }

func (s *Service) callTimeout() time.Duration {
	return time.Duration(s.config.CallTimeoutMs) * time.Millisecond
}

// Resolve finds a task by its id, an alias or a unique prefix.
func (s *Service) Resolve(ctx context.Context, id string) (persistence.Task, error) {
	task, err := s.store.Resolve(ctx, id)
	if errors.Is(err, persistence.ErrNoTask) {
		return task, fmt.Errorf("sessionId %q: %w; dsh_list_sessions or dshmcp tasks lists them", reply.Clip(id, 100), err)
	}
	return task, err
}

// Plugin is the typed calls to the plugin inside DSH.
func (s *Service) Plugin() bridge.Plugin { return s.actors.Plugin() }

// PatientPlugin is Plugin for calls that may take long. Only their context bounds them.
func (s *Service) PatientPlugin() bridge.Plugin {
	return bridge.Plugin{Carrier: patientCarrier{s.actors}}
}

type patientCarrier struct{ actors *actors.System }

func (c patientCarrier) Call(ctx context.Context, method string, params, out any) error {
	return c.actors.CallUntilDone(ctx, method, params, out)
}

// Git is the home's worktrees, snapshots and merges.
func (s *Service) Git() *checkout.Manager { return s.git }

// Clip bounds an error's text for a reply.
func (s *Service) Clip(ctx context.Context, text string) string {
	return reply.Clip(text, s.Room(ctx)-len(reply.CutMark))
}

func (s *Service) warn(what string, err error) {
	if err != nil {
		s.log.Warn(what, zap.Error(err))
	}
}

// decodeStored reads a JSON column, and reports whether it held a value.
func decodeStored(stored string, out any) bool {
	return stored != "" && json.Unmarshal([]byte(stored), out) == nil
}
