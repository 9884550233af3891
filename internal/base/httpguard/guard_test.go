package httpguard

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestGuard(t *testing.T) {
	local, exposed := Guard{Token: "secret", Hosts: []string{"gateway.example"}}, Guard{Token: "secret", AnyAddress: true}
	for _, c := range []struct {
		name                               string
		guard                              Guard
		host, origin, authorization, query string
		want                               int
	}{
		{name: "header", guard: local, authorization: "Bearer secret", want: 200},
		{name: "scheme in lower case", guard: local, authorization: "bearer  secret", want: 200},
		{name: "query", guard: local, query: "?token=secret", want: 200},
		{name: "no token", guard: local, want: 401},
		{name: "part of the token", guard: local, authorization: "Bearer secre", want: 401},
		{name: "wrong header beside the right query", guard: local, authorization: "Bearer other", query: "?token=secret", want: 401},
		{name: "guard with no token", authorization: "Bearer ", want: 401},
		{name: "localhost", guard: local, host: "LOCALHOST:8790", query: "?token=secret", want: 200},
		{name: "IPv6 loopback", guard: local, host: "[::1]:8790", query: "?token=secret", want: 200},
		{name: "listed name", guard: local, host: "gateway.example:443", query: "?token=secret", want: 200},
		{name: "name that starts as loopback", guard: local, host: "127.0.0.1.example.com", query: "?token=secret", want: 403},
		{name: "other address", guard: local, host: "192.0.2.1:8790", query: "?token=secret", want: 403},
		{name: "other address when exposed", guard: exposed, host: "192.0.2.1:8790", query: "?token=secret", want: 200},
		{name: "other name when exposed", guard: exposed, host: "example.com", query: "?token=secret", want: 403},
		{name: "own origin", guard: local, origin: "http://127.0.0.1:8790", query: "?token=secret", want: 200},
		{name: "origin on another port", guard: local, origin: "http://127.0.0.1:3000", query: "?token=secret", want: 403},
		{name: "null origin", guard: local, origin: "null", query: "?token=secret", want: 403},
	} {
		request, recorder := httptest.NewRequest(http.MethodPost, "/mcp"+c.query, nil), httptest.NewRecorder()
		request.Host = cmp.Or(c.host, "127.0.0.1:8790")
		request.Header.Set("Authorization", c.authorization)
		if c.origin != "" {
			request.Header.Set("Origin", c.origin)
		}
		c.guard.Wrap(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(recorder, request)
		if challenged := recorder.Header().Get("WWW-Authenticate") != ""; recorder.Code != c.want || challenged != (c.want == 401) {
			t.Errorf("%s: got %d with %v, want %d", c.name, recorder.Code, recorder.Header(), c.want)
		}
	}
}
