// Package transport carries MCP over stdio and HTTP. It is ours and not the library's because it has to
// serve thousands of open waits, and to know whether each reply reached its client.
package transport

import (
	"context"

	"dshmcp/persistence"

	"github.com/mark3labs/mcp-go/server"
	"go.uber.org/zap"
)

// Server is what a transport serves.
type Server struct {
	MCP    *server.MCPServer
	Log    *zap.Logger
	Ledger Ledger
	// Methods are those of extensions, by name.
	Methods map[string]Method
	// Follow subscribes to a resource. Once it has returned, follow calls changed for every later
	// change until ctx ends.
	Follow func(ctx context.Context, uri string, changed func()) (follow func(), err error)
}

// Ledger is told what became of the news in replies.
type Ledger interface {
	// Confirm notes that the replies arrived. It returns soon, whatever the disk does.
	Confirm([]persistence.Telling)
	// Disown makes the news of one reply untold again, even after a Confirm.
	Disown([]persistence.Telling)
}
