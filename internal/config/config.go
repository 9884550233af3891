// Package config finds the DSH home and reads dshmcp's settings.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/dsh/prices"
)

// Config is the effective configuration. A field tagged key is a setting: of
// config.toml by that key, and of the environment as DSHMCP_<KEY> or by its env tag.
type Config struct {
	// Home is the DSH home.
	Home string
	// PreferredWebPort comes from DSH_RELAY_URL.
	PreferredWebPort int
	// Warnings name what was set and has no effect.
	Warnings []string

	TitlePrefix      string `key:"title_prefix"`
	DefaultWorkspace string `key:"default_workspace" env:"DSH_RELAY_DEFAULT_WORKSPACE"`
	// WorktreeRoot holds all new worktrees. Without it, each lies beside its repository.
	WorktreeRoot      string `key:"worktree_root" trim:"yes"`
	MaxReplyBytes     int    `key:"max_reply_bytes" min:"4000" max:"4000000"`
	QuestionTimeoutMs int    `key:"question_timeout_ms" min:"1" max:"86400000"`
	CallTimeoutMs     int    `key:"call_timeout_ms" env:"DSH_RELAY_CALL_TIMEOUT_MS" min:"100" max:"600000"`
	LogLevel          string `key:"log_level" enum:"debug,info,warn,error"`
	// AllowClient is read by the plugin, from the file alone.
	AllowClient bool `key:"approvals.allow_client" env:"-"`

	// MaxRunning bounds the tasks of all plans together, and MaxChecks their checks and set-up commands.
	MaxRunning     int   `key:"max_running" min:"1" max:"1000"`
	MaxChecks      int   `key:"max_checks" min:"1" max:"1000"`
	CheckTimeoutMs int64 `key:"check_timeout_ms" min:"100" max:"86400000"`

	// PoolListen is where other machines reach this one, and PoolAddress how they name it, if otherwise.
	PoolListen  string `key:"pool.listen" trim:"yes"`
	PoolAddress string `key:"pool.address" trim:"yes"`
	// PoolPatienceMs is how long a machine may be away or unwell before its tasks start again elsewhere.
	PoolPatienceMs int64 `key:"pool.patience_ms" min:"5000" max:"86400000"`

	// GivenPrices is the setting as it was written, and Prices what it means.
	GivenPrices map[string]any `key:"prices"`
	Prices      prices.Table

	// DSHCommand starts DSH when a request or a plan finds none. DSHEnv is added to its environment.
	DSHCommand []string       `key:"dsh_command" commandLine:"yes"`
	DSHEnv     map[string]any `key:"dsh_env" secret:"yes"`

	Toolsets []string `key:"toolsets" split:"yes" enum:"delegate,workspace,session,files,shell,agentTools,usage,all"`

	HTTPHost string `key:"http.host" trim:"yes"`
	HTTPPort int    `key:"http.port" max:"65535"`
	HTTPPath string `key:"http.path" trim:"yes"`
	// AllowedHosts are the names, besides this machine's own, that a request's Host may have.
	AllowedHosts []string `key:"http.allowed_hosts" split:"yes"`
	// Token pins the HTTP token.
	Token string `key:"auth.token" env:"DSH_AS_MCP_TOKEN" trim:"yes" secret:"yes"`

	// The rest bear on the optional toolsets, and SessionScope on every tool that names a session.
	SessionScope       string   `key:"session.scope" enum:"all,owned"`
	SessionPreset      string   `key:"session.agent_preset" trim:"yes"`
	SessionProvider    string   `key:"session.provider" trim:"yes"`
	SessionModel       string   `key:"session.model" trim:"yes"`
	PromptTimeoutMs    int64    `key:"session.prompt_timeout_ms" min:"1" max:"86400000"`
	ApprovalPolicy     string   `key:"approval.policy" enum:"inherit,allow"`
	AllowedAgentTools  []string `key:"agent_tools.allow" split:"yes"`
	DeniedAgentTools   []string `key:"agent_tools.deny" split:"yes"`
	MaxReadBytes       int64    `key:"limits.max_read_bytes" min:"1" max:"33554432"`
	ShellTimeoutMs     int64    `key:"limits.shell_timeout_ms" min:"1" max:"86400000"`
	AgentToolTimeoutMs int64    `key:"limits.agent_tool_timeout_ms" min:"1" max:"86400000"`

	sources map[string]string
}

const grantKey = "approvals.allow_client"

func defaults() *Config {
	return &Config{
		TitlePrefix:       "子代理：",
		MaxReplyBytes:     32000,
		QuestionTimeoutMs: 180000,
		CallTimeoutMs:     30000,
		LogLevel:          "warn",

		MaxRunning:     8,
		MaxChecks:      max(runtime.NumCPU()/2, 1),
		CheckTimeoutMs: 20 * 60 * 1000,
		PoolPatienceMs: 10 * 60 * 1000,

		Toolsets: []string{"delegate"},
		HTTPHost: "127.0.0.1",
		HTTPPort: 8790,
		HTTPPath: "/mcp",

		SessionScope:       "all",
		PromptTimeoutMs:    900000,
		ApprovalPolicy:     "inherit",
		MaxReadBytes:       1 << 20,
		ShellTimeoutMs:     120000,
		AgentToolTimeoutMs: 120000,

		sources: map[string]string{},
	}
}

// StateDir holds everything that dshmcp stores.
func (c *Config) StateDir() string { return filepath.Join(c.Home, "dshmcp") }

// File is the settings file, which need not exist.
func (c *Config) File() string { return filepath.Join(c.StateDir(), "config.toml") }

// DefaultHome is where DSH lives without DSH_HOME.
func DefaultHome() (string, error) { return paths.Expand("~/.dsh") }

// Load reads the settings of a home: the given one, else the environment's, else
// the default. With an error in the settings it still returns the home and the defaults.
func Load(home string, getenv func(string) string) (*Config, error) {
	c := defaults()
	home = cmp.Or(strings.TrimSpace(home), strings.TrimSpace(getenv("DSH_HOME")), relayHome(getenv), "~/.dsh")
	home, err := paths.Expand(home)
	if err == nil {
		c.Home, err = filepath.Abs(home)
	}
	if err != nil {
		return nil, fmt.Errorf("the DSH home: %w", err)
	}
	if err := c.readFile(); err != nil {
		return c, fmt.Errorf("%s: %w", c.File(), err)
	}
	for _, s := range c.settings() {
		for _, name := range s.variables() {
			if value := getenv(name); value != "" {
				if err := c.Set(s.key, value, name); err != nil {
					return c, fmt.Errorf("%s: %w", name, err)
				}
			}
		}
	}
	return c, errors.Join(c.readRelay(getenv), c.expandWorktreeRoot(), c.checkPool())
}

func (c *Config) expandWorktreeRoot() (err error) {
	if c.WorktreeRoot == "" {
		return nil
	}
	if c.WorktreeRoot, err = paths.Expand(c.WorktreeRoot); err == nil && !filepath.IsAbs(c.WorktreeRoot) {
		err = fmt.Errorf("%q is not an absolute path", c.WorktreeRoot)
	}
	if err != nil {
		c.WorktreeRoot = ""
		return fmt.Errorf("worktree_root: %w", err)
	}
	return nil
}

// readText reads a file as an editor may have saved it, with a byte order mark.
func readText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	return data, err
}

func (c *Config) readFile() error {
	data, err := readText(c.File())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var table map[string]any
	if err == nil {
		err = toml.Unmarshal(data, &table)
	}
	if syntax := (*toml.DecodeError)(nil); errors.As(err, &syntax) {
		line, _ := syntax.Position()
		return fmt.Errorf("line %d: %w", line, err)
	} else if err != nil {
		return err
	}
	return c.setTable("", table)
}

func (c *Config) setTable(prefix string, table map[string]any) (err error) {
	for key, value := range table {
		if nested, ok := value.(map[string]any); ok && !c.takesTable(prefix+key) {
			err = errors.Join(err, c.setTable(prefix+key+".", nested))
			continue
		}
		// TOML lets a key be set twice in different letter case. The grant must then be on in both, as for the plugin.
		withheld := c.sources[grantKey] != "" && !c.AllowClient
		err = errors.Join(err, c.Set(prefix+key, value, "config.toml"))
		c.AllowClient = c.AllowClient && !withheld
	}
	return err
}
