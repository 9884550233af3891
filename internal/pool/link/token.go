// Package link is how a pool's machines, and the hub's own processes, reach the hub's engine: tokens, the pinned
// key, connections, and calls over them.
package link

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"strings"
)

// Door is where a hub listens, and the hash of the key that it must show there.
type Door struct {
	Address string `json:"address"`
	Pin     string `json:"pin"`
}

// Token invites one machine.
type Token struct {
	Door
	Secret string
}

// NewToken has a fresh secret.
func NewToken(door Door) Token { return Token{Door: door, Secret: rand.Text()} }

const tokenPrefix = "dshmcp1"

// tokenEncoding gives one word, which a terminal selects whole and no shell splits.
var tokenEncoding = base32.StdEncoding.WithPadding(base32.NoPadding)

// Encode gives the text that a person carries to the other machine.
func (t Token) Encode() string {
	pin, _ := hex.DecodeString(t.Pin) // it is our own
	content := append(pin, t.Secret+" "+t.Address...)
	content = binary.BigEndian.AppendUint32(content, crc32.ChecksumIEEE(content))
	return tokenPrefix + strings.ToLower(tokenEncoding.EncodeToString(content))
}

// ParseToken takes one that was quoted or wrapped on its way. Its error never has the text, which may be a secret.
func ParseToken(text string) (Token, error) {
	text = strings.ToUpper(strings.Trim(strings.Join(strings.Fields(text), ""), "\ufeff\"'`"))
	encoded, isOurs := strings.CutPrefix(text, strings.ToUpper(tokenPrefix))
	if !isOurs {
		return Token{}, errors.New("that is not a token; dshmcp invite prints one, which starts with " + tokenPrefix)
	}
	content, err := tokenEncoding.DecodeString(encoded)
	end := len(content) - crc32.Size
	isWhole := err == nil && end > sha256.Size && tokenEncoding.EncodeToString(content) == encoded
	if !isWhole || binary.BigEndian.Uint32(content[end:]) != crc32.ChecksumIEEE(content[:end]) {
		return Token{}, errors.New("the token is wrong: it was cut short or mistyped; copy all of it again")
	}
	secret, address, _ := strings.Cut(string(content[sha256.Size:end]), " ")
	return Token{Door{Address: address, Pin: hex.EncodeToString(content[:sha256.Size])}, secret}, nil
}

// Hash is all that a hub stores of a secret.
func Hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}
