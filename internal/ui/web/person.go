package web

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
	"sync"
)

// keyHeader carries the key of a page that a person has open.
const keyHeader = "Dshmcp-Key"

// codeLength gives a code 50 bits, which is short enough to type and too many to guess over HTTP.
const codeLength = 10

// personProof tells a person's page from an agent that has found the token. The token cannot do that:
// a browser writes the address to its history, and may have it among its arguments.
//
// So a code that only a person has seen is traded, once, for a key that the page keeps in memory alone.
// The first code is the token itself, which is spent by the time that the browser has stored it.
type personProof struct {
	mu sync.Mutex
	// Each is empty while there is none.
	code, key string
}

// trade spends the code on a new key. The earlier key stops working, in case it went to someone else.
func (p *personProof) trade(typed string) (key string, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !isSecret(asPrinted(typed), p.code) {
		return "", false
	}
	p.code, p.key = "", rand.Text()
	return p.key, true
}

// typableCode keeps a code that is still unspent, so that asking again cannot spoil what a person is typing.
func (p *personProof) typableCode() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.code) != codeLength {
		p.code = rand.Text()[:codeLength]
	}
	return p.code[:codeLength/2] + "-" + p.code[codeLength/2:]
}

// vouchesFor reports whether a request comes from the page that holds the key.
func (p *personProof) vouchesFor(r *http.Request) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return isSecret(r.Header.Get(keyHeader), p.key)
}

func isSecret(given, secret string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

// asPrinted forgives case, spaces, and digits for the letters that they look like. No code has a 0 or a 1.
func asPrinted(typed string) string {
	joined := strings.Join(strings.Fields(strings.ToUpper(typed)), "")
	return strings.NewReplacer("-", "", "0", "O", "1", "I").Replace(joined)
}

func (s *Server) tradeCode(_ *http.Request, body struct{ Code string }) (any, error) {
	key, ok := s.person.trade(body.Code)
	if !ok {
		return nil, errors.New("that is not the code, or it has been used already")
	}
	return map[string]string{"key": key}, nil
}

func (s *Server) showCode(*http.Request) (any, error) {
	if s.options.ShowCode == nil {
		return nil, errors.New("dshmcp ui has no terminal to show a code in")
	}
	s.options.ShowCode(s.person.typableCode())
	return struct{}{}, nil
}
