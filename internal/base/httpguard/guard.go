// Package httpguard keeps web pages, and callers without the token, away from a local HTTP server.
package httpguard

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Guard admits a request whose Host, Origin and token are all right.
type Guard struct {
	Token string
	// Hosts are allowed besides localhost and loopback addresses.
	Hosts []string
	// AnyAddress also allows every IP address as the Host, for a server that listens
	// beyond loopback. DNS rebinding needs a name, so this does not open the way to it.
	AnyAddress bool
}

// Wrap is WrapPublic, and also answers 401 for a missing or wrong token.
func (g Guard) Wrap(next http.Handler) http.Handler {
	return g.WrapPublic(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !g.accepts(tokenOf(r)) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="dshmcp"`)
			http.Error(w, "send the token as Authorization: Bearer", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	}))
}

// WrapPublic answers 403 for a foreign Host or Origin. Any port will do, since an SSH tunnel may have another.
func (g Guard) WrapPublic(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !g.knowsHost(r.Host):
			http.Error(w, "the Host header does not name this server", http.StatusForbidden)
		case !sameOrigin(r):
			http.Error(w, "requests from another origin are refused", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (g Guard) knowsHost(header string) bool {
	host := (&url.URL{Host: header}).Hostname()
	address := net.ParseIP(host)
	named := func(name string) bool { return strings.EqualFold(name, host) || strings.EqualFold(name, header) }
	return address.IsLoopback() || address != nil && g.AnyAddress || named("localhost") || slices.ContainsFunc(g.Hosts, named)
}

// sameOrigin is true for a request that no browser made, too.
func sameOrigin(r *http.Request) bool {
	given := r.Header.Values("Origin")
	if len(given) == 0 {
		return true
	}
	origin, err := url.Parse(given[0])
	return err == nil && strings.EqualFold(origin.Host, r.Host)
}

// tokenOf reads the query only for a client that sets no header.
func tokenOf(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return r.URL.Query().Get("token")
}

// accepts compares hashes, so that not even the token's length shows in the time it takes.
func (g Guard) accepts(token string) bool {
	given, wanted := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(g.Token))
	return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 && token != ""
}
