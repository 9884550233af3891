package e2e

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"dshmcp/internal/dev/lab"
)

// patience bounds every test. It is a guard against hanging, not a measurement.
const patience = 5 * time.Minute

type args = map[string]any

var (
	binary = sync.OnceValues(func() (string, error) { return lab.Build(context.Background(), true) })

	// common is one DSH for the tests that neither stop it nor change its settings.
	common      *lab.DSH
	startCommon = sync.OnceValue(func() (err error) {
		if common, err = lab.NewDSH(context.Background()); err != nil {
			return err
		}
		return installAndStart(context.Background(), common)
	})
)

func TestMain(m *testing.M) {
	code := m.Run()
	if common != nil {
		common.Close()
	}
	os.Exit(code)
}

// world is a DSH home and an empty workspace, for one test.
type world struct {
	*lab.DSH
	t   *testing.T
	ctx context.Context
	dir string
	// dshmcp is the executable that commands and servers run.
	dshmcp string
}

// shared returns a world on the common DSH. Labels and gates must be unique across tests.
func shared(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	if err := startCommon(); err != nil {
		t.Fatal(err)
	}
	return newWorld(t, common)
}

// private returns a world with a running DSH of its own and these settings.
func private(t *testing.T, settings string) *world {
	t.Helper()
	w := bare(t)
	w.configure(settings)
	w.must(installAndStart(w.ctx, w.DSH))
	return w
}

// bare returns a world whose DSH has no plugin and has not been started. Until boot, a test may
// set its Version and Env, and add patches and plugins.
func bare(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	dsh, err := lab.NewDSH(context.Background())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(dsh.Close)
	return newWorld(t, dsh)
}

// outsideTemp returns a DSH that has not been started, with its home where a real user's is.
func outsideTemp(t *testing.T) *lab.DSH {
	t.Helper()
	t.Parallel()
	dsh, err := lab.NewDSHOutsideTemp(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(dsh.Close)
	return dsh
}

func newWorld(t *testing.T, dsh *lab.DSH) *world {
	t.Helper()
	path, err := binary()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	w := &world{DSH: dsh, t: t, ctx: ctx, dshmcp: path}
	w.must(err)
	w.dir, err = dsh.Workspace()
	w.must(err)
	return w
}

// installAndStart writes the plugin with the built binary, and waits until DSH has loaded it.
func installAndStart(ctx context.Context, dsh *lab.DSH) error {
	path, err := binary()
	if err != nil {
		return err
	}
	return dsh.StartWithPlugin(ctx, path)
}

// boot starts a bare world's DSH with the plugin.
func (w *world) boot() {
	w.t.Helper()
	w.must(w.StartWithPlugin(w.ctx, w.dshmcp))
}

// needs02 skips a test of what only DSH 0.2 has, when the suite is run on an older one.
func (w *world) needs02() *world {
	w.t.Helper()
	if w.Version.Before02() {
		w.t.Skipf("DSH %s lacks what this tests", w.Version)
	}
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) until(what string, condition func() bool) {
	w.t.Helper()
	if err := lab.Until(w.ctx, condition); err != nil {
		w.t.Fatalf("waiting until %s: %v", what, err)
	}
}

func (w *world) reached(gate string) {
	w.t.Helper()
	w.must(w.Model.Reached(w.ctx, gate))
}

// restart starts DSH again after a Kill or Stop.
func (w *world) restart() {
	w.t.Helper()
	w.must(w.Start(w.ctx))
	w.must(w.AwaitPlugin(w.ctx))
}

func (w *world) gui() *lab.GUI {
	w.t.Helper()
	gui, err := w.OpenGUI(w.ctx)
	w.must(err)
	w.t.Cleanup(gui.Close)
	return gui
}

func (w *world) state(elem ...string) string {
	return filepath.Join(append([]string{w.Home, "dshmcp"}, elem...)...)
}

func (w *world) configure(settings string) {
	w.t.Helper()
	w.write(w.state("config.toml"), settings)
}

func (w *world) write(path, content string) {
	w.t.Helper()
	w.must(os.MkdirAll(filepath.Dir(path), 0o700))
	w.must(os.WriteFile(path, []byte(content), 0o600))
}

// command prepares the binary to run in the workspace, with extra environment.
func (w *world) command(env []string, arguments ...string) *exec.Cmd {
	cmd := exec.CommandContext(w.ctx, w.dshmcp, arguments...)
	cmd.Env, cmd.Dir = append(append(w.Environ(), "GORACE=atexit_sleep_ms=0"), env...), w.dir
	return cmd
}

// try runs a command to its end.
func (w *world) try(arguments ...string) (stdout, stderr string, code int) {
	w.t.Helper()
	var out, errOut bytes.Buffer
	cmd := w.command(nil, arguments...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		w.t.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// cli runs a command that must succeed, and returns its stdout.
func (w *world) cli(arguments ...string) string {
	w.t.Helper()
	stdout, stderr, code := w.try(arguments...)
	if code != 0 {
		w.t.Fatalf("dshmcp %v exited %d: %s%s", arguments, code, stdout, stderr)
	}
	return stdout
}

// client is a `dshmcp serve` process, seen from its MCP client.
type client struct {
	*lab.MCP
	w *world
}

// serve starts a server in the workspace, with extra environment, and shakes hands.
func (w *world) serve(env ...string) *client {
	w.t.Helper()
	c := w.spawn(env, "serve")
	_, err := c.Initialize(w.ctx, "test")
	w.must(err)
	return c
}

func (w *world) spawn(env []string, arguments ...string) *client {
	w.t.Helper()
	cmd := w.command(env, arguments...)
	server, err := lab.StartMCP(lab.Server{Path: cmd.Path, Args: arguments, Env: cmd.Env, Dir: cmd.Dir})
	w.must(err)
	w.t.Cleanup(func() {
		server.Close()
		if log := server.Stderr(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			w.t.Errorf("the server logged:\n%s", log)
		}
	})
	return &client{server, w}
}

// hangUp ends the server as a client that exits does.
func (c *client) hangUp() {
	c.w.t.Helper()
	c.w.must(c.CloseStdin())
	c.w.must(c.Wait(c.w.ctx))
}

// reply is a tool's result.
type reply struct {
	lab.ToolResult
	t *testing.T
}

func (c *client) raw(tool string, arguments args) reply {
	c.w.t.Helper()
	result, err := c.Call(c.w.ctx, tool, arguments)
	if err != nil {
		c.w.t.Fatalf("%s: %v\n%s", tool, err, c.Stderr())
	}
	return reply{result, c.w.t}
}

// call makes a call that must succeed.
func (c *client) call(tool string, arguments args) reply {
	c.w.t.Helper()
	r := c.raw(tool, arguments)
	if r.IsError {
		c.w.t.Fatal(r.Text)
	}
	return r
}

// refused makes a call that must fail with a message that holds each of the words.
func (c *client) refused(tool string, arguments args, words ...string) {
	c.w.t.Helper()
	r := c.raw(tool, arguments)
	if !r.IsError {
		c.w.t.Fatalf("%s %v succeeded: %s", tool, arguments, r.Text)
	}
	contains(c.w.t, r.Text, words...)
}

// later starts a call, and returns what waits for its reply.
func (c *client) later(tool string, arguments args) func() reply {
	var result lab.ToolResult
	var err error
	var done sync.WaitGroup
	done.Go(func() { result, err = c.Call(c.w.ctx, tool, arguments) })
	return func() reply {
		c.w.t.Helper()
		done.Wait()
		c.w.must(err)
		return reply{result, c.w.t}
	}
}

// delegate sends a script as a new task or, given a sessionId in extra, to an old one.
func (c *client) delegate(extra args, label string, steps ...lab.Step) reply {
	c.w.t.Helper()
	arguments := args{"instruction": lab.Script(label, steps...), "taskName": label}
	for name, value := range extra {
		arguments[name] = value
	}
	return c.call("dsh_delegate", arguments)
}

// poll waits for the next news of a receipt's request.
func (c *client) poll(receipt reply) reply {
	c.w.t.Helper()
	return c.call("dsh_poll", receipt.request())
}

// peek checks a receipt's request once.
func (c *client) peek(receipt reply) reply {
	c.w.t.Helper()
	return c.call("dsh_poll", receipt.request("timeoutMs", 0))
}

// pollUntil polls past other news until a request has a status.
func (c *client) pollUntil(receipt reply, status string) (last reply) {
	c.w.t.Helper()
	c.w.until("the request is "+status, func() bool {
		last = c.call("dsh_poll", receipt.request("timeoutMs", 200))
		return last.str("status") == status
	})
	return last
}

func (r reply) str(path string) string { return r.Get(path).String() }
func (r reply) id() string             { return r.str("sessionId") }

// session is the arguments that name the reply's task, with further pairs of name and value.
func (r reply) session(pairs ...any) args {
	arguments := args{"sessionId": r.id()}
	for i := 0; i < len(pairs); i += 2 {
		arguments[pairs[i].(string)] = pairs[i+1]
	}
	return arguments
}

// request is session for the reply's request.
func (r reply) request(pairs ...any) args {
	return r.session(append(pairs, "baselineSeq", r.Get("baselineSeq").Int())...)
}

// is checks pairs of gjson path and value; nil means absent.
func (r reply) is(pairs ...any) reply {
	r.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		got, want := r.Get(pairs[i].(string)), pairs[i+1]
		if want == nil {
			if err := r.checkCouldBePresent(pairs[i].(string)); err != nil {
				r.t.Fatalf("%s cannot be checked: %v, in %.2000s", pairs[i], err, r.Text)
			}
		}
		if got.Exists() == (want == nil) || want != nil && got.String() != fmt.Sprint(want) {
			r.t.Fatalf("%s is %.300s, want %.300s, in %.2000s", pairs[i], got.Raw, fmt.Sprint(want), r.Text)
		}
	}
	return r
}

func contains(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("%q is missing from: %.2000s", word, text)
		}
	}
}
