// Package service is what dshmcp can do, whoever asks: the MCP tools, the
// commands and the web page all call it. It validates, sends messages to the
// actors, waits with a bound and shapes the reply.
package service

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"dshmcp/actors"
	"dshmcp/internal/bridge"
	"dshmcp/internal/config"
	"dshmcp/internal/setup"
	"dshmcp/persistence"
)

// readTimeout bounds the first reading of a task, which folds its whole log.
const readTimeout = 30 * time.Second

// Service serves one DSH home.
type Service struct {
	Config *config.Config
	Store  *persistence.Store
	Hosts  *bridge.Hosts
	Actors *actors.System
	Log    *zap.Logger

	delegating underWay
}

// New starts the actors. It touches neither the disk nor DSH until it is used.
func New(cfg *config.Config, log *zap.Logger) *Service {
	s := &Service{Config: cfg, Store: persistence.New(cfg.StateDir()), Log: log}
	s.Hosts = bridge.NewHosts(cfg.StateDir(), s.whyNoHost)
	s.Hosts.PreferredWebPort = cfg.PreferredWebPort
	s.Actors = actors.Start(actors.Options{
		SessionsDir: s.SessionsDir(),
		Store:       s.Store,
		Hosts:       s.Hosts,
		Log:         log,
		CallTimeout: s.callTimeout(),
		Measure:     s.measure,
	})
	return s
}

// Close stops following tasks, which go on in DSH.
func (s *Service) Close() {
	s.Actors.Close()
	// Closing waits for a statement that another process is holding up; exiting must not.
	closed := make(chan error, 1)
	go func() { closed <- s.Store.Close() }()
	select {
	case <-closed:
	case <-time.After(300 * time.Millisecond):
	}
}

// SessionsDir is DSH's default place for logs.
func (s *Service) SessionsDir() string { return filepath.Join(s.Config.Home, "sessions") }

func (s *Service) callTimeout() time.Duration {
	return time.Duration(s.Config.CallTimeoutMs) * time.Millisecond
}

// whyNoHost tells a missing plugin from a stopped DSH, as far as the files allow.
func (s *Service) whyNoHost() string {
	installed, err := setup.InstalledPlugin(s.Config.Home)
	switch {
	case err != nil:
		return fmt.Sprintf("its patch file cannot be read (%v); run dshmcp doctor", err)
	case installed.Hash == "" || !installed.FilesExist:
		return fmt.Sprintf("the dshmcp plugin is not installed in %s; the user should run dshmcp setup", s.Config.Home)
	}
	return "it is not running; the user should start it (dsh web), or restart DSH Desktop if the plugin was installed after it started"
}

// Resolve finds a task by its id, an alias or a unique prefix.
func (s *Service) Resolve(ctx context.Context, id string) (persistence.Task, error) {
	task, err := s.Store.Resolve(ctx, id)
	if errors.Is(err, persistence.ErrNoTask) {
		return task, fmt.Errorf("sessionId %q: %w; dsh_list_sessions or dshmcp tasks lists them", clip(id, 100), err)
	}
	return task, err
}

// Snapshot reads a session once, as it stands now.
func (s *Service) Snapshot(ctx context.Context, sessionID string) (*actors.Snapshot, error) {
	snapshots, err := s.snapshots(ctx, sessionID)
	if err != nil {
		return nil, err
	}
	return snapshots[0], nil
}

// snapshots returns one for each session, or with an error those that came in time.
func (s *Service) snapshots(ctx context.Context, sessionIDs ...string) ([]*actors.Snapshot, error) {
	watcher := s.Actors.Watch(sessionIDs...)
	defer watcher.Close()
	timeout := time.NewTimer(readTimeout)
	defer timeout.Stop()
	for {
		snapshots, err := newest(watcher)
		if err != nil || len(snapshots) == len(sessionIDs) {
			return snapshots, err
		}
		select {
		case <-watcher.Changed():
		case <-timeout.C:
			return snapshots, errStillReading
		case <-ctx.Done():
			return snapshots, ctx.Err()
		}
	}
}

var errStillReading = errors.New("the session log is still being read; try again")

func newest(watcher *actors.Watcher) ([]*actors.Snapshot, error) {
	snapshots := watcher.Snapshots()
	for _, snapshot := range snapshots {
		if snapshot.Err != nil {
			return nil, snapshot.Err
		}
	}
	return snapshots, nil
}
