package doctor

import (
	"context"
	"encoding/json"
	"runtime"
	"slices"

	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/dsh/models"
	"dshmcp/logtail"
)

// deepSeek is the provider that DSH uses unless told otherwise.
const deepSeek = "deepseek-official"

// health has DSH run a command in its sandbox.
func (e *exam) health(ctx context.Context) bridge.Health {
	h, err := e.Service.Plugin().Health(ctx)
	switch {
	case err != nil:
		e.found("sandbox", Warning, "run this again", "not checked: %v", err)
	case h.Sandbox.Failure != "":
		e.found("sandbox", Failed, sandboxMend(), "DSH cannot run a command: %s", h.Sandbox.Failure)
	case h.Sandbox.Mode == "":
		e.found("sandbox", Warning, "use a DSH profile that has a shell and a sandbox, such as web",
			"this DSH names none")
	case h.Sandbox.Mode == "danger-full-access":
		e.found("sandbox", OK, "", "turned off in DSH's settings: commands run with full access")
	default:
		e.found("sandbox", OK, "", "a command ran in mode %s", h.Sandbox.Mode)
	}
	return h
}

func sandboxMend() string {
	if runtime.GOOS == "linux" {
		return "install bubblewrap (apt install bubblewrap), check that `bwrap --ro-bind / / true` works, " +
			"and restart DSH; a container must allow user namespaces"
	}
	return "do as DSH's message says, and restart DSH"
}

// model checks the model that a new task would run on.
func (e *exam) model(ctx context.Context, missingKey string) {
	const addKey = "enter a key under Settings, Models in DSH, or start DSH with DEEPSEEK_API_KEY set"
	catalog, err := e.Service.Models.Catalog(ctx)
	if err != nil {
		e.found("model", Failed, e.dshmcp("model list"), "%v", err)
		return
	}
	if len(catalog.Providers) == 0 && len(catalog.Failures) == 0 {
		e.found("model", Failed, addKey, "DSH has no API key, so it offers no model")
		return
	}
	route, whose := catalog.Default, "DSH's default"
	if catalog.Preference != nil {
		if route, err = catalog.Find(*catalog.Preference, catalog.Default); err != nil {
			e.found("model", Failed, e.dshmcp("model clear"), "the saved preference no longer works: %v", err)
			return
		}
		whose = "your preference"
	}
	choose := "choose another in DSH's settings, or run: " + e.dshmcp("model set MODEL")
	switch failure := listingFailure(catalog, route); {
	case route.Model == "":
		e.found("model", Failed, "choose one in DSH's settings, or run: "+e.dshmcp("model set MODEL"),
			"DSH has no default model")
	case failure != "":
		e.found("model", Failed, "mend that provider under Settings, Models in DSH, or "+choose,
			"%s/%s is %s, and its provider fails: %s", route.Provider, route.Model, whose, failure)
	case !offers(catalog, route), route.Provider == deepSeek && missingKey != "":
		e.found("model", Failed, addKey+"; or "+choose,
			"%s/%s is %s, and DSH has no API key for it", route.Provider, route.Model, whose)
	default:
		e.found("model", OK, "", "%s/%s, %s", route.Provider, route.Model, whose)
	}
}

func offers(catalog models.Catalog, route logtail.Route) bool {
	return slices.ContainsFunc(catalog.Providers, func(p bridge.Provider) bool { return p.ID == route.Provider })
}

// listingFailure is why DSH could not list the route's provider, as for a key that is malformed.
func listingFailure(catalog models.Catalog, route logtail.Route) string {
	for _, entry := range catalog.Failures {
		var failure struct{ ID, Message string }
		if json.Unmarshal(entry, &failure) == nil && failure.ID == route.Provider {
			return failure.Message
		}
	}
	return ""
}
