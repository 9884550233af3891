// Package config finds the DSH home and reads dshmcp's settings.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dshmcp/internal/paths"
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

	TitlePrefix       string `key:"title_prefix"`
	DefaultWorkspace  string `key:"default_workspace" env:"DSH_RELAY_DEFAULT_WORKSPACE"`
	MaxReplyBytes     int    `key:"max_reply_bytes" min:"4000" max:"4000000"`
	QuestionTimeoutMs int    `key:"question_timeout_ms" min:"1" max:"86400000"`
	CallTimeoutMs     int    `key:"call_timeout_ms" env:"DSH_RELAY_CALL_TIMEOUT_MS" min:"100" max:"600000"`
	LogLevel          string `key:"log_level" enum:"debug,info,warn,error"`
	// AllowClient is read by the plugin, from the file alone.
	AllowClient bool `key:"approvals.allow_client" env:"-"`

	sources map[string]string
}

func defaults() *Config {
	return &Config{
		TitlePrefix:       "子代理：",
		MaxReplyBytes:     32000,
		QuestionTimeoutMs: 180000,
		CallTimeoutMs:     30000,
		LogLevel:          "warn",
		sources:           map[string]string{},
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
	return c, c.readRelay(getenv)
}

func (c *Config) readFile() error {
	data, err := os.ReadFile(c.File())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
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
		if nested, ok := value.(map[string]any); ok {
			err = errors.Join(err, c.setTable(prefix+key+".", nested))
		} else {
			err = errors.Join(err, c.Set(prefix+key, value, "config.toml"))
		}
	}
	return err
}
