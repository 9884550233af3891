package news

import (
	"fmt"
	"strings"
)

const (
	// TerminalCaller keeps a person's requests apart from every MCP client's.
	TerminalCaller = "terminal"
	// PromptCaller owns the requests whose outcome goes out in their own reply, and so is no news for dsh_wait.
	PromptCaller = "session_prompt"
	// HTTPCallerPrefix starts the name of each caller that is an HTTP session.
	HTTPCallerPrefix = "http "

	sharedCallerPrefix = "client "
)

// SharedCaller names the caller of a client that says no more of itself than its name.
func SharedCaller(client, dir string) string {
	return fmt.Sprintf("%s%q in %s", sharedCallerPrefix, client, dir)
}

// MayBeShared reports whether a caller was named by SharedCaller.
func MayBeShared(caller string) bool { return strings.HasPrefix(caller, sharedCallerPrefix) }
