package link

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"path/filepath"

	"dshmcp/internal/base/atomicfile"
	"dshmcp/internal/base/sharedfile"
)

// Home is the part of a state folder that is the pool's.
type Home string

// HomeIn touches no file.
func HomeIn(stateDir string) Home { return Home(filepath.Join(stateDir, "pool")) }

// Path names a file there.
func (h Home) Path(names ...string) string { return filepath.Join(string(h), filepath.Join(names...)) }

// Exists reports whether the home has ever been a hub or a machine.
func (h Home) Exists() bool {
	_, err := os.Stat(string(h))
	return err == nil
}

// Load leaves value as it is if nothing was saved.
func (h Home) Load(name string, value any) error {
	content, err := sharedfile.ReadFile(h.Path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = json.Unmarshal(content, value)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be read: %w", h.Path(name), err)
	}
	return nil
}

// Save replaces a file whole.
func (h Home) Save(name string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return atomicfile.Write(h.Path(name), content, 0o600)
}

// Identity returns the hub's key, which it makes at first, in a certificate. Only the supervisor may call it.
func (h Home) Identity() (certificate tls.Certificate, pin string, err error) {
	const file = "hub-key.json"
	var key ed25519.PrivateKey
	if err = h.Load(file, &key); err == nil && key == nil {
		if _, key, err = ed25519.GenerateKey(nil); err == nil {
			err = h.Save(file, key)
		}
	}
	if err == nil && len(key) != ed25519.PrivateKeySize {
		err = fmt.Errorf("%s is damaged", h.Path(file))
	}
	if err != nil {
		return certificate, "", err
	}
	// Machines trust the key alone, so the certificate needs no name and no dates.
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return certificate, "", err
	}
	leaf, err := x509.ParseCertificate(signed)
	if err != nil {
		return certificate, "", err
	}
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, pinOf(leaf), nil
}

func pinOf(certificate *x509.Certificate) string {
	return Hash(string(certificate.RawSubjectPublicKeyInfo))
}

// Listening is the supervisor's last word on its engine. Door has the address as pool.listen gives it.
type Listening struct {
	Door
	// Fault is why it does not listen there.
	Fault string `json:"fault,omitempty"`
}

const listeningFile = "listening.json"

// Listening is zero if no engine has been started.
func (h Home) Listening() (listening Listening, err error) {
	err = h.Load(listeningFile, &listening)
	return listening, err
}

// SaveListening is for the supervisor.
func (h Home) SaveListening(listening Listening) error { return h.Save(listeningFile, listening) }

// NewPass returns a secret with which a process of the hub's own gets in, once. As with the plugin's keys, making
// one takes the right to write in the state folder, which no sandboxed agent has.
func (h Home) NewPass() (secret string, err error) {
	secret = rand.Text()
	return secret, atomicfile.Write(h.Path("passes", Hash(secret)), nil, 0o600)
}

// TakePass reports whether a secret was one.
func (h Home) TakePass(secret string) bool { return os.Remove(h.Path("passes", Hash(secret))) == nil }
