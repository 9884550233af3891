// Package web serves the task board to a browser on this machine.
package web

import (
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"

	"go.uber.org/zap"

	"dshmcp/internal/base/httpguard"
	"dshmcp/internal/service"
)

//go:embed assets/*.html assets/*.css assets/*.js assets/*.svg
var assets embed.FS

// policy lets the page load only its own files. With no trusted type to be had,
// the browser also refuses every way of setting a text as HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; " +
	"trusted-types 'none'"

// Options say how the page is served.
type Options struct {
	Version string
	// Port is 0 for a free one.
	Port uint16
	// AddressIsOnDisk means that an agent could open the address first, so opening it is no proof of a person.
	AddressIsOnDisk bool
	// ShowCode shows a code where only a person can read it. It is nil if there is no such place.
	ShowCode func(code string)
}

// Server is the page and its API, behind a token that lasts as long as it does.
type Server struct {
	service  *service.Service
	options  Options
	listener net.Listener
	token    string

	person   personProof
	calls    standingCalls
	lastPlan planCache
	entries  planEntries
	// stopping makes the check of a stop and its sending one step, whichever tabs ask.
	stopping sync.Mutex
}

// Listen takes a port of the loopback interface.
func Listen(svc *service.Service, options Options) (*Server, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(options.Port))))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --port, or leave it out", err)
	}
	server := &Server{service: svc, options: options, listener: listener, token: rand.Text()}
	if !options.AddressIsOnDisk {
		server.person.code = server.token
	}
	return server, nil
}

// URL opens the page. The token is in the fragment, which a browser sends nowhere.
// It is no cookie, since a cookie would also go to every other port of this machine.
func (s *Server) URL() string { return fmt.Sprintf("http://%s/#token=%s", s.listener.Addr(), s.token) }

// Serve answers until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	files, err := fs.Sub(assets, "assets")
	if err != nil {
		return err
	}
	mux, guard := http.NewServeMux(), httpguard.Guard{Token: s.token}
	mux.Handle("/", guard.WrapPublic(http.FileServerFS(files)))
	mux.Handle("/api/", guard.Wrap(s.api()))
	server := &http.Server{
		Handler: withBrowserPolicy(mux), ReadTimeout: 30 * time.Second, ErrorLog: zap.NewStdLog(s.service.Log()),
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func withBrowserPolicy(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}
