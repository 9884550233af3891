// Package remote reaches a dshmcp on another machine through a command that carries stdio, such as `ssh box`.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"dshmcp/internal/base/paths"
)

// defaultHome is expanded by the other machine's shell.
const defaultHome = "~/.dsh"

// plainWord passes through a shell unchanged. ssh hands its arguments to one, and other commands do not.
var plainWord = regexp.MustCompile(`^[\pL\pN~/._:@+=,-]+$`)

// Server is a dshmcp that has answered.
type Server struct {
	// Command runs it, and is followed by dshmcp's own arguments.
	Command []string
	// Serve is the whole command that has answered.
	Serve   Command
	Version string
}

// Find looks for dshmcp behind a command. home is the DSH home there, or empty for its default.
func Find(ctx context.Context, via []string, home string) (Server, error) {
	if home != "" && !plainWord.MatchString(home) {
		return Server{}, fmt.Errorf("the home %q has a character that the other machine's shell may take apart; "+
			"give the path of a link to it", home)
	}
	serve := []string{"serve"}
	if home != "" {
		serve = append(serve, "--home", home)
	}
	var failures []error
	for _, command := range candidates(via, home) {
		server := Server{Command: command, Serve: Command{Words: slices.Concat(command, serve)}}
		var err error
		if server.Version, err = Greet(ctx, server.Serve); err == nil {
			return server, nil
		}
		failures = append(failures, err)
		if isLinkFault(err) {
			return Server{}, fmt.Errorf("%w\n%s", err, LinkAdvice)
		}
	}
	return Server{}, fmt.Errorf("no dshmcp answers there:\n%w\nInstall it on that machine, and run `dshmcp setup "+
		"--client none` there first", errors.Join(failures...))
}

// LinkAdvice is the mend for a command that does not get through.
const LinkAdvice = "Check that the command logs in by itself, with no question and no password, and prints nothing"

// candidates lists the commands that may run dshmcp. The copy that setup makes comes
// before PATH, to which a login with no terminal often lacks the user's additions.
func candidates(via []string, home string) (commands [][]string) {
	if len(via) > 1 && via[len(via)-1] == "serve" {
		return [][]string{via[:len(via)-1]}
	}
	// A host or a container may be called dshmcp too, so the others are tried as well.
	if last := path.Base(strings.ReplaceAll(via[len(via)-1], `\`, "/")); len(via) > 2 &&
		strings.TrimSuffix(last, ".exe") == "dshmcp" {
		commands = append(commands, via)
	}
	copyThere := path.Join(cmp.Or(home, defaultHome), paths.ProgramFolder, "dshmcp")
	return append(commands, append(slices.Clone(via), copyThere), append(slices.Clone(via), "dshmcp"))
}

// isLinkFault reports whether another program on that machine would fare no better.
func isLinkFault(err error) bool {
	const sshFailure = 255
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode() == sshFailure
	}
	return errors.Is(err, errSilent) || errors.Is(err, errChatter) || errors.Is(err, context.Canceled)
}
