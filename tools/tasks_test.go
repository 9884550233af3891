package tools

import (
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"dshmcp/internal/service"
)

func modern(method string, params object, extensions object) string {
	params["_meta"] = object{
		mcp.MetaKeyProtocolVersion:    "2026-07-28",
		mcp.MetaKeyClientCapabilities: object{"extensions": extensions},
	}
	return request(1, method, params)
}

func TestTheTasksExtensionAnswersForAWake(t *testing.T) {
	s := newTestServer(t)
	t.Cleanup(s.Close)
	c := pipeTo(t, s)
	declared := object{tasksExtension: object{}}
	ask := func(method, id string, extensions object) gjson.Result {
		c.send(modern(method, object{"taskId": id}, extensions))
		return c.receive()
	}
	expect := func(got gjson.Result, path, want string) {
		t.Helper()
		if got.Get(path).String() != want {
			t.Errorf("%s is not %s in %s", path, want, got.Raw)
		}
	}
	// end polls as a client does. With no tasks in the home, a wake is soon due.
	end := func(id string) gjson.Result {
		for {
			if got := ask("tasks/get", id, declared); got.Get("result.status").Str != "working" {
				return got
			}
		}
	}
	arm := func(wait service.WaitArgs) string {
		armed, err := s.waker.Arm(t.Context(), "me", wait, nil)
		must(t, err)
		return armed.ID
	}

	expect(ask("server/discover", "", nil), "result.capabilities.extensions|@keys", `["`+tasksExtension+`"]`)
	expect(ask("tasks/get", "wait-none", declared), "error.code", "-32602")

	told := arm(service.WaitArgs{})
	expect(ask("tasks/get", told, nil), "error.data.requiredCapabilities.extensions|@keys", `["`+tasksExtension+`"]`)
	expect(end(told), "result.result.content.0.text", `{"tasks":[],"remaining":0}`)
	// A task that has ended keeps its result.
	expect(ask("tasks/cancel", told, declared), "result.resultType", "complete")
	expect(end(told), "result.status", "completed")

	cancelled := arm(service.WaitArgs{})
	expect(ask("tasks/cancel", cancelled, declared), "result.resultType", "complete")
	expect(end(cancelled), "result.status", "cancelled")

	expect(end(arm(service.WaitArgs{SessionIDs: []string{"session-pruned"}})), "result.result.isError", "true")

	c.send(request(1, "tasks/update", object{"taskId": told}))
	expect(c.receive(), "error.code", "-32601")
}
