// Package web serves the task board to a browser on this machine.
package web

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"dshmcp/internal/service"
)

//go:embed assets/*.html assets/*.css assets/*.js assets/*.svg
var assets embed.FS

// policy lets the page load only its own files. With no trusted type to be had,
// the browser also refuses every way of setting a text as HTML.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Server is the page and its API, behind a token that lasts as long as it does.
type Server struct {
	service  *service.Service
	version  string
	listener net.Listener
	token    string
}

// Listen takes a port of the loopback interface, or with 0 a free one.
func Listen(svc *service.Service, version string, port uint16) (*Server, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --port, or leave it out", err)
	}
	return &Server{service: svc, version: version, listener: listener, token: rand.Text()}, nil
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
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServerFS(files))
	mux.Handle("/api/", s.withToken(s.api()))
	server := &http.Server{
		Handler: s.ownPageOnly(mux), ReadTimeout: 30 * time.Second, ErrorLog: zap.NewStdLog(s.service.Log),
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// ownPageOnly refuses another site's page, and a name that only resolves to this machine.
func (s *Server) ownPageOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		// Any port will do, since an SSH tunnel may have another.
		name, _, _ := strings.Cut(r.Host, ":")
		switch origin := r.Header.Get("Origin"); {
		case name != "127.0.0.1" && !strings.EqualFold(name, "localhost"):
			refuse(w, http.StatusForbidden, errors.New("open this page as 127.0.0.1 or localhost"))
		case origin != "" && origin != "http://"+r.Host:
			refuse(w, http.StatusForbidden, errors.New("only dshmcp's own page may call it"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s *Server) withToken(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
			refuse(w, http.StatusUnauthorized, errors.New("This page needs its token: open the whole address that dshmcp ui printed."))
			return
		}
		next.ServeHTTP(w, r)
	})
}

func refuse(w http.ResponseWriter, code int, err error) {
	send(w, code, map[string]string{"error": err.Error()})
}

func send(w http.ResponseWriter, code int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_, _ = w.Write(service.Encode(value)) // fails only when the browser has gone
}
