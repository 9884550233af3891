package config

import (
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"dshmcp/internal/base/paths"
)

// idleRelayVariables are DSH_MCP's and dsh-as-mcp's that mean nothing here, and why.
var idleRelayVariables = [][2]string{
	{"DSH_RELAY_TOKEN", "the plugin makes its own token"},
	{"DSH_RELAY_POLL_MS", "waits are woken by events"},
	{"DSH_RELAY_SURFACE", "there is one surface; see serve --toolsets"},
	{"DSH_RELAY_TIMEOUT_MS", "each call takes timeoutMs"},
	{"DSH_AS_MCP_URL", "dshmcp finds DSH by its home, and forwards to no endpoint"},
}

// relayHome is the home that holds DSH_MCP's connection file, <home>/dsh-mcp-relay/connection.json.
func relayHome(getenv func(string) string) string {
	file, err := paths.Expand(getenv("DSH_RELAY_CONNECTION_FILE"))
	if err != nil || file == "" {
		return ""
	}
	return filepath.Dir(filepath.Dir(file))
}

func (c *Config) readRelay(getenv func(string) string) error {
	for _, idle := range idleRelayVariables {
		if getenv(idle[0]) != "" {
			c.Warnings = append(c.Warnings, idle[0]+" is ignored: "+idle[1])
		}
	}
	if home := relayHome(getenv); home != "" && !paths.Same(home, c.Home) {
		c.Warnings = append(c.Warnings, "DSH_RELAY_CONNECTION_FILE is ignored: the DSH home is "+c.Home)
	}
	address := strings.TrimSpace(getenv("DSH_RELAY_URL"))
	if address == "" {
		return nil
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	relay, err := url.Parse(address)
	if err != nil || !strings.EqualFold(relay.Hostname(), "localhost") && !net.ParseIP(relay.Hostname()).IsLoopback() {
		return fmt.Errorf("DSH_RELAY_URL must be a loopback URL such as http://127.0.0.1:3080, since dshmcp reads DSH's logs on this machine; or unset it")
	}
	c.PreferredWebPort, _ = strconv.Atoi(relay.Port())
	return nil
}
