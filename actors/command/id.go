package command

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// RequestPrefix starts the id of every request that dshmcp sends.
const RequestPrefix = "req-"

// Digest is the hash of a value's JSON. Request ids, fingerprints and cursors are stored in this form.
func Digest(value any) string {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // only for a type that JSON cannot hold
	}
	sum := sha256.Sum256(bytes.TrimSuffix(encoded.Bytes(), []byte("\n")))
	return hex.EncodeToString(sum[:])
}

// KeyID is the id of the first request under a key, and the start of the id of any later one.
// Without a key it is random.
func KeyID(key string) string {
	if key == "" {
		key = rand.Text()
	}
	return RequestPrefix + Digest(key)[:20]
}

// UnusedID is the first id for a key that a session's log does not hold. A key is free again once its
// task is pruned, but the log keeps the old id, and with it the old outcome.
func UnusedID(key string, logged func(requestID string) bool) string {
	first := KeyID(key)
	id := first
	for use := 2; logged(id); use++ {
		id = fmt.Sprintf("%s-%d", first, use)
	}
	return id
}
