package checkout

import "os"

// StayTools has the plugin keep a request's agents from their tools, until FreeTools or the end of this process.
// What they changed during a slow Capture would pass for the user's, and a file that they deleted would have no copy.
func (m *Manager) StayTools(requestID string) error {
	return m.save(capturingShelf, requestID, struct{ PID int }{os.Getpid()})
}

// FreeTools lets them go on.
func (m *Manager) FreeTools(requestID string) error { return m.drop(capturingShelf, requestID) }
