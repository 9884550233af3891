// Package service is what dshmcp can do, whoever asks: the MCP tools, the
// commands and the web page all call it. It validates, sends messages to the
// actors, waits with a bound and shapes the reply.
package service

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"go.uber.org/zap"

	"dshmcp/actors"
	"dshmcp/actors/news"
	"dshmcp/actors/plans"
	"dshmcp/internal/checkout"
	"dshmcp/internal/config"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/dsh/launch"
	"dshmcp/internal/dsh/models"
	"dshmcp/internal/pool/link"
	"dshmcp/internal/reply"
	"dshmcp/internal/service/changes"
	"dshmcp/internal/service/listing"
	"dshmcp/internal/service/machines"
	"dshmcp/internal/service/planning"
	"dshmcp/internal/service/transcript"
	"dshmcp/persistence"
)

// Service serves one DSH home. Its own methods delegate, wait, control and read; the rest is in its parts.
type Service struct {
	Lister   *listing.Lister
	Planner  *planning.Planner
	Changes  *changes.Keeper
	Machines *machines.Pool
	Models   *models.Picker
	Summoner *plans.Summoner

	config  *config.Config
	store   *persistence.Store
	hosts   *bridge.Hosts
	actors  *actors.System
	git     *checkout.Manager
	starter *launch.Starter
	log     *zap.Logger

	transcripts transcript.Pager
	// owed is by shared caller, under the lock owing.
	owed  map[string]*news.Owed
	owing sync.Mutex
	// namedHeirs holds each pair of heir and caller that has been stored.
	namedHeirs sync.Map
}

// New puts the parts together. It touches neither the disk nor DSH until it is used.
func New(cfg *config.Config, log *zap.Logger) *Service {
	s := &Service{config: cfg, store: persistence.New(cfg.StateDir()), log: log, owed: map[string]*news.Owed{}}
	s.hosts = bridge.NewHosts(cfg.StateDir(), func() string { return s.starter.WhyNoHost() })
	s.hosts.PreferredWebPort = cfg.PreferredWebPort
	s.starter = launch.New(cfg, s.hosts)
	s.starter.Log = log
	s.git = checkout.New(cfg.Home, cfg.StateDir())
	s.Summoner = &plans.Summoner{StateDir: cfg.StateDir(), Store: s.store.Plans(), ForPool: cfg.PoolListen != ""}
	s.actors = actors.Start(actors.Options{
		SessionsDir: filepath.Join(cfg.Home, "sessions"), Store: s.store, Hosts: s.hosts, Log: log,
		CallTimeout: s.callTimeout(), Git: s.git, Summoner: s.Summoner, Pool: link.HomeIn(cfg.StateDir()),
	})
	s.git.WorktreeRoot, s.git.AskSandbox = cfg.WorktreeRoot, s.actors.AskSandbox

	s.Lister = listing.New(s.store, s.actors, s.git, log)
	s.Changes = changes.New(s.store, s.actors, s.git, s.Summoner, log)
	s.Models = models.NewPicker(s.actors.Plugin(), s.store)
	s.Machines = &machines.Pool{Config: cfg, Store: s.store, Summoner: s.Summoner}
	s.Planner = &planning.Planner{Parts: planning.Parts{
		Config: cfg, Store: s.store.Plans(), Actors: s.actors, Git: s.git, Models: s.Models, Starter: s.starter,
		Summoner: s.Summoner, Changes: s.Changes, Machines: s.Machines, Log: log,
	}}
	return s
}

// Close stops following tasks, which go on in DSH.
func (s *Service) Close() {
	s.actors.Close()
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

// Actors is the process's tree of actors.
func (s *Service) Actors() *actors.System { return s.actors }

// Log is the process's logger.
func (s *Service) Log() *zap.Logger { return s.log }

func (s *Service) callTimeout() time.Duration {
	return time.Duration(s.config.CallTimeoutMs) * time.Millisecond
}

// Plugin is the typed calls to the plugin inside DSH.
func (s *Service) Plugin() bridge.Plugin { return s.actors.Plugin() }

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
