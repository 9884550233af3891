// Package direct drives DSH's workspaces, sessions, files, shell and agent tools
// one operation at a time, with the argument and reply names of dsh-as-mcp.
// Prompts, cancels and waits go through the service, and what a session did comes from its log.
package direct

import (
	"dshmcp/internal/config"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/service"
)

// Driver serves one DSH home.
type Driver struct {
	service *service.Service
	config  *config.Config
	plugin  *bridge.Toolsets
}

// New touches neither the disk nor DSH.
func New(svc *service.Service) *Driver {
	return &Driver{service: svc, config: svc.Config(), plugin: svc.NewToolsets()}
}
