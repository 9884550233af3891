package bridge

import "context"

// Consent tells the plugin that a person allows one wait of a task, which any caller may then settle.
// Without a waitID it only checks that the plugin would believe this process.
func (t *Toolsets) Consent(ctx context.Context, sessionID, waitID string) error {
	params := struct {
		SessionID string `json:"sessionId"`
		WaitID    string `json:"waitId"`
	}{sessionID, waitID}
	_, err := directCall[nothing](ctx, t, "consent", params)
	return err
}
