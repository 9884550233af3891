package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"dshmcp/internal/dev/lab"
)

const markup = `<img src=x onerror="document.title='owned'"><script>document.title='owned'</script>`

// ui starts the page's server, and returns its origin and token.
func (w *world) ui() (server *ongoing, origin, token string) {
	w.t.Helper()
	server = w.begin("", "ui")
	address := server.says(`(http://127\.0\.0\.1:\d+)/#token=(\w+)\n`)
	return server, address[0], address[1]
}

// board opens the page of a server of its own.
func (w *world) board() (*page, *ongoing) {
	w.t.Helper()
	server, origin, token := w.ui()
	p := w.browse(origin + "/#token=" + token)
	p.is("location.hash", "")
	return p, server
}

// open goes to a task as its row would.
func (p *page) open(task reply) {
	p.w.t.Helper()
	p.eval("location.hash = 'task=" + task.id() + "'")
	p.shows("#task", task.id())
}

func (p *page) search(words string) {
	p.w.t.Helper()
	p.eval("document.querySelector('#search').select()")
	p.do(chromedp.Focus(chromedp.CSS("#search")))
	p.press(kb.Backspace, words)
}

func (p *page) prefer(scheme string) {
	p.w.t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	p.w.must(err)
}

func (p *page) choose(selector, label string) {
	p.w.t.Helper()
	p.until(selector+" offers "+label, func() bool {
		return p.eval(fmt.Sprintf(`(() => {
			const list = document.querySelector(%q)
			list.selectedIndex = [...list.options].find((option) => option.text.includes(%q)).index
			return list.dispatchEvent(new Event('change', {bubbles: true}))
		})()`, selector, label)) == "true"
	})
}

func TestPageFollowsAndSteersTasks(t *testing.T) {
	w := private(t, "")
	w.committed("a.txt", "one\n")
	server, origin, token := w.ui()
	p := w.browse(origin)
	p.shows("#fault", "needs its token")
	p.do(chromedp.Navigate(origin + "/#token=" + token))
	p.shows("#board", "No tasks yet")
	p.is("location.href", origin+"/")
	p.is("document.querySelector('#dsh a').href", w.URL()+"/")

	c := w.serve()
	asking := c.delegate(args{"taskName": "<b>asking</b>"}, "ui-ask", lab.Report("finding", "found "+markup), lab.Bash("echo '<i>two</i>' >> a.txt"),
		lab.Ask("db", "Which one? "+markup, "Postgres", "MySQL"), lab.Ask("why", "And why?"), lab.Escalate("touch allowed.txt # \u202e"), lab.Say("settled "+markup))
	slow := c.delegate(nil, "ui-slow", lab.Say("never").Held("ui-slow"))
	p.shows("#rows .row:first-child", "<b>asking</b>", "needs answer")
	p.shows("#rows .row:last-child", "ui-slow", "running")
	if bars := p.eval("[...document.querySelectorAll('.bar')].filter((bar) => bar.offsetWidth > 0).length"); bars != "2" {
		t.Errorf("the timeline has %s bars", bars)
	}

	p.click(".row", "asking")
	p.shows("#task", "found "+markup, "Which one? "+markup)
	p.click("button", "Send answer")
	p.shows("#task-outcome", "still open")
	p.click("label", "MySQL")
	p.click("button", "Send answer")
	p.shows("#task-wait", "And why?")
	p.do(chromedp.SendKeys(chromedp.CSS("#task-wait textarea"), "it is there"))
	// What was typed outlives a refresh that changes the task.
	queued := c.delegate(asking.session(), "ui-queued", lab.Say("later"))
	p.shows("#task-tabs", "Requests (2)")
	p.click("button", "Send answer")
	p.shows("#task-wait", `touch allowed.txt # \u202e`)
	told := fmt.Sprint(w.Model.Calls(asking.id())[4].Messages)
	contains(t, told, `"selected":["MySQL"]`, `"custom":"it is there"`)

	p.click("button", "Allow once")
	p.shows("#task", "settled "+markup, "completed")
	if _, err := os.Stat(filepath.Join(w.dir, "allowed.txt")); err != nil {
		t.Error(err)
	}
	p.click("button", "Reports (1)")
	p.lacks("#task-body", "settled")
	p.shows("#task-body", "found "+markup)
	p.click("button", "Diff")
	p.shows("#task-body .diff", "+<i>two</i>")
	if made := p.eval("document.querySelectorAll('main :is(img, script, b, i)').length"); made != "0" {
		t.Errorf("an agent's text made %s elements", made)
	}
	c.peek(queued).is("status", "completed", "messages.#", 1)

	p.do(chromedp.SendKeys(chromedp.CSS("#search"), "SLOW"))
	p.lacks("#rows", "asking")
	p.click(".row", "ui-slow")
	p.click("button", "Cancel task")
	p.shows("#rows", "cancelled")
	p.shows("#task-outcome", "It was cancelled.")
	c.poll(slow).is("status", "cancelled")

	p.click("nav a", "Settings")
	p.shows("#effective", "max_reply_bytes", "32000")
	w.configure("max_reply_bytes = [")
	p.shows("#effective", "config.toml: line 1")
	w.configure("max_reply_bytes = 45678\n")
	p.shows("#effective", "45678")
	p.choose("#model select", "deepseek-v4-pro")
	p.choose("#model select + select", "high")
	p.click("button", "Save")
	p.shows("#model", "Saved")
	w.printed("model").is("preference.model", "deepseek-v4-pro", "preference.reasoningEffort", "high")
	p.choose("#model select", "DSH's default")
	p.lacks("#model", "Saved")
	_, err := chromedp.CallBrowser(p.ctx, browser.SetPermission, browser.SetPermissionParams{Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: "granted"})
	w.must(err)
	p.click("button", "Copy")
	p.shows("#entry", "Copied")
	contains(t, p.eval("navigator.clipboard.readText()"), "[mcp_servers.dshmcp]", "tool_timeout_sec")

	const background = "getComputedStyle(document.body).backgroundColor"
	p.prefer("light")
	light := p.eval(background)
	if p.prefer("dark"); p.eval(background) == light {
		t.Errorf("the background is %s in both schemes", light)
	}
	crashed := c.delegate(nil, "ui-crash", lab.Bash("touch begun; sleep 600"))
	w.until("the command is in the log", func() bool { return w.exists("begun") && c.peek(crashed).str("pendingTool") == "bash" })
	w.Kill()
	p.shows("#dsh", "not reachable")
	p.shows("#model .error", "not reachable")
	w.restart()
	p.lacks("#model", "not reachable")
	p.is("document.querySelector('#dsh a').href", w.URL()+"/")
	p.open(crashed)
	p.click("#task-tabs button", "Conversation")
	p.shows("#task-body", "command: cut short when DSH stopped")
	if commands := c.call("dsh_read", crashed.session("what", "commands")).str("text"); strings.Contains(commands, "background") {
		t.Errorf("the caller is told of a job: %s", commands)
	}
	server.interrupt().ends(0)
	p.shows("#fault", "does not answer")
	p.shows("#dsh", "not known")

	p.quiet()
	p.expectsFaults = true
	if p.eval("(document.createElement('p').innerHTML = '<b></b>')") != "" {
		t.Error("the page's policy lets a text be set as HTML")
	}
}

func TestPageAnswersOnlyItsOwnOriginWithTheToken(t *testing.T) {
	w := bare(t)
	server, origin, token := w.ui()
	for _, c := range []struct {
		request, host, origin, token, body string
		want                               int
	}{
		{request: "GET /", want: http.StatusOK},
		{request: "GET /", host: "rebound.example", want: http.StatusForbidden},
		{request: "GET /api/board", token: token, want: http.StatusOK},
		{request: "GET /api/board", token: token, host: "localhost:9000", origin: "http://localhost:9000", want: http.StatusOK},
		{request: "GET /api/board", want: http.StatusUnauthorized},
		{request: "GET /api/board?token=" + token, token: token[1:], want: http.StatusUnauthorized},
		{request: "GET /api/board", token: token, host: "127.0.0.1.rebound.example", want: http.StatusForbidden},
		{request: "GET /api/tasks/nothing", token: token, want: http.StatusNotFound},
		{request: "GET /api/plans/plan-nothing", token: token, want: http.StatusNotFound},
		{request: "POST /api/apply", origin: origin, body: "{}", want: http.StatusUnauthorized},
		{request: "POST /api/model", token: token, origin: origin, body: "{}", want: http.StatusOK},
		{request: "POST /api/model", origin: origin, body: "{}", want: http.StatusUnauthorized},
		{request: "POST /api/model", token: token, origin: "http://127.0.0.1:1", body: "{}", want: http.StatusForbidden},
		{request: "POST /api/model", token: token, origin: "null", body: "{}", want: http.StatusForbidden},
		{request: "POST /api/model", token: token, body: `{"modle":"x"}`, want: http.StatusUnprocessableEntity},
		{request: "GET /api/cancel", token: token, want: http.StatusMethodNotAllowed},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		request, err := http.NewRequestWithContext(w.ctx, method, origin+path, strings.NewReader(c.body))
		w.must(err)
		request.Host, request.Close = c.host, true
		if c.origin != "" {
			request.Header.Set("Origin", c.origin)
		}
		request.Header.Set("Authorization", "Bearer "+c.token)
		response, err := http.DefaultClient.Do(request)
		w.must(err)
		body, _ := io.ReadAll(response.Body)
		w.must(response.Body.Close())
		if response.StatusCode != c.want || strings.Contains(string(body), token) {
			t.Errorf("%+v got %s: %.200s", c, response.Status, body)
		}
		contains(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'", "frame-ancestors 'none'")
	}
	w.exits(1, []string{"ui", "--port", origin[strings.LastIndex(origin, ":")+1:]}, "another --port")
	if server.interrupt().ends(0); strings.Contains(server.stderr.String(), token) {
		t.Error("the token was logged")
	}
}

// The page no longer calls some of these, but a user's script may.
func TestPageKeepsItsReleasedRoutes(t *testing.T) {
	w := shared(t)
	w.repository()
	c := w.serve()
	task := c.delegate(args{"wait": true}, "ui-routes", lab.Bash("echo two >> a.txt"), lab.Ask("q", "Which?", "a", "b"),
		lab.Escalate("true"), lab.Say("never").Held("ui-routes"))
	_, origin, token := w.ui()
	api := func(method, path, body string) reply {
		t.Helper()
		request, err := http.NewRequestWithContext(w.ctx, method, origin+"/api/"+path, strings.NewReader(body))
		w.must(err)
		request.Header.Set("Authorization", "Bearer "+token)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		w.must(err)
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		if response.StatusCode != http.StatusOK {
			t.Fatalf("%s got %s: %s", path, response.Status, text)
		}
		return reply{lab.ToolResult{Text: string(text)}, t}
	}
	address, session := "tasks/"+task.id(), fmt.Sprintf(`{"sessionId":%q`, task.id())

	api("GET", "board?search="+task.id(), "").is("matches", 1, "connected", true, "dshUrl", w.URL()+"/",
		"tasks.0.status", "waiting", "tasks.0.attention", "user-question", "[total,held,running,tokens].#", 4)
	api("POST", "answer", session+`,"answers":[{"id":"q","selected":["a"]}]}`).is("delivered", 1)
	var approvalID string
	w.until("the agent asks for approval", func() bool {
		approvalID = api("GET", address, "").str(`requests.#(waiting.kind=="approval").waiting.detail.0.id`)
		return approvalID != ""
	})
	api("POST", "approval", session+fmt.Sprintf(`,"approvalId":%q,"allow":false}`, approvalID)).is("decision", "reject")
	w.reached("ui-routes")
	api("POST", "cancel", session+"}").is("accepted", true)
	c.pollUntil(task, "cancelled")
	api("GET", address+"/conversation", "").is("0.source", "task", "0.[time,text].#", 2)
	contains(t, api("GET", address+"/diff?request="+task.str("requestId"), "").str("@this"), "+two")
	api("GET", "settings", "").is("file", w.state("config.toml"), "[version,settings.0.key,entries.codex].#", 3)
}
