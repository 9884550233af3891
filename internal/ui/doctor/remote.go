package doctor

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"dshmcp/internal/setup"
	"dshmcp/internal/setup/remote"
)

// indirectEntry starts the server as the client would, and then has its machine examine itself.
func (e *exam) indirectEntry(ctx context.Context, client setup.Client, entry setup.Entry) {
	server := remote.Command{Words: append([]string{entry.Command}, entry.Args...), Env: entry.Env}
	version, err := remote.Greet(ctx, server)
	if err != nil {
		e.found(string(client)+" via", Failed, remote.LinkAdvice+"; and that dshmcp is set up there", "%v", err)
		return
	}
	e.found(string(client)+" via", OK, "", "dshmcp %s answers `%s`", version, server)
	if !slices.Contains(e.visited, server.String()) {
		e.visited = append(e.visited, server.String())
		e.checks = append(e.checks, ExamineRemote(ctx, server)...)
	}
}

// ExamineRemote runs doctor where a command serves. Each check's name starts with "remote".
func ExamineRemote(ctx context.Context, server remote.Command) (checks []Check) {
	unchecked := func(why any) []Check {
		return []Check{{"remote", Warning, fmt.Sprint("not checked: ", why), "run dshmcp doctor on that machine"}}
	}
	serve := slices.Index(server.Words, "serve")
	if serve < 0 {
		return unchecked("serve is not an argument of its own in the entry")
	}
	// The clients there are not ours, and one might lead back here.
	doctor := append(slices.Clone(server.Words[:serve]), "doctor", "--json", "--client", string(setup.None))
	for i := serve + 1; i < len(server.Words); i++ {
		if word := server.Words[i]; strings.HasPrefix(word, "--home") || server.Words[i-1] == "--home" {
			doctor = append(doctor, word)
		}
	}
	line, err := remote.Ask(ctx, remote.Command{Words: doctor, Env: server.Env})
	if err == nil {
		err = json.Unmarshal([]byte(line), &checks)
	}
	if err != nil {
		return unchecked(err)
	}
	for i, check := range checks {
		checks[i].Name = "remote " + check.Name
		if check.Mend != "" {
			checks[i].Mend = "on that machine: " + check.Mend
		}
	}
	return checks
}
