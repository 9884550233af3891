package bridge

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
)

// registerKey shows the plugin that this process can write in the state folder, which no sandboxed agent can.
// Only a hash is stored, as a file's name, until the plugin has seen it.
func (h *Host) registerKey() error {
	hash := sha256.Sum256([]byte(h.Instance + " " + h.key))
	err := os.MkdirAll(h.keysDir, 0o700)
	if err == nil {
		err = os.WriteFile(filepath.Join(h.keysDir, hex.EncodeToString(hash[:])), nil, 0o600)
	}
	if err != nil {
		const need = "DSH's plugin serves only a dshmcp that can write in its state folder, so not one inside a sandbox"
		return &Refusal{Code: KeyUnknown, Message: fmt.Sprintf("%s: %v", need, err)}
	}
	return nil
}

// KeyUnknown is the code of a Refusal for want of a registered key.
const KeyUnknown = "key-unknown"
