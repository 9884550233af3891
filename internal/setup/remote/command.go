package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"dshmcp/internal/base/detach"
)

const (
	// patience is as long as the entry lets Codex wait for the server.
	patience = time.Minute
	// leaveTime is how long a command may take to end once its input is closed.
	leaveTime     = 5 * time.Second
	maxReplyBytes = 1 << 20
	complaintSize = 600

	initialize = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",` +
		`"capabilities":{},"clientInfo":{"name":"dshmcp","version":"0"}}}` + "\n"
)

var (
	errSilent  = fmt.Errorf("no answer within %v", patience)
	errChatter = errors.New("it prints text that is not MCP")
)

// Command is a command line, with the variables that are added to its environment.
type Command struct {
	Words []string
	Env   map[string]string
}

// Greet shakes hands with a server as a client would, and returns its version.
func Greet(ctx context.Context, server Command) (version string, err error) {
	line, err := server.firstLine(ctx, initialize)
	if err != nil {
		return "", err
	}
	info := gjson.Get(line, "result.serverInfo")
	if info.Get("name").Str != "dshmcp" {
		return "", fmt.Errorf("`%s`: %w: %.200q", server, errChatter, line)
	}
	return info.Get("version").Str, nil
}

// Ask returns the one line that a command prints, whatever its exit status.
func Ask(ctx context.Context, command Command) (string, error) { return command.firstLine(ctx, "") }

func (c Command) String() string { return strings.Join(c.Words, " ") }

// firstLine runs the command with no terminal, so that one which would ask a person fails as it would in a client.
func (c Command) firstLine(ctx context.Context, input string) (string, error) {
	bounded, cancel := context.WithTimeoutCause(ctx, patience, errSilent)
	defer cancel()
	var stdin io.WriteCloser
	var stdout io.ReadCloser
	var stderr bytes.Buffer
	process, err := detach.Start(func() *exec.Cmd {
		process := exec.CommandContext(bounded, c.Words[0], c.Words[1:]...)
		process.Env = os.Environ()
		for name, value := range c.Env {
			process.Env = append(process.Env, name+"="+value)
		}
		// An ssh that stays on to share its connection keeps the pipes open.
		process.Stderr, process.WaitDelay = &stderr, time.Second
		var inErr, outErr error
		stdin, inErr = process.StdinPipe()
		stdout, outErr = process.StdoutPipe()
		process.Err = cmp.Or(process.Err, inErr, outErr)
		return process
	})
	if err != nil {
		return "", fmt.Errorf("`%s`: %w", c, err)
	}
	context.AfterFunc(bounded, func() { _ = stdout.Close() })

	_, _ = io.WriteString(stdin, input) // a command that has already failed says why below
	line, _ := bufio.NewReader(io.LimitReader(stdout, maxReplyBytes)).ReadString('\n')
	cutShort := context.Cause(bounded)
	_ = stdin.Close()
	defer time.AfterFunc(leaveTime, cancel).Stop()
	exit := process.Wait()
	if line != "" && (exit == nil || gjson.Valid(line)) {
		return strings.TrimSpace(line), nil
	}
	err = cmp.Or(cutShort, exit, errors.New("it ended with no answer"))
	// wsl.exe complains on stdout, in UTF-16.
	complaint := strings.Join(strings.Fields(strings.ReplaceAll(line+" "+stderr.String(), "\x00", "")), " ")
	if complaint == "" {
		return "", fmt.Errorf("`%s`: %w", c, err)
	}
	return "", fmt.Errorf("`%s`: %w: %s", c, err,
		strings.ToValidUTF8(complaint[max(0, len(complaint)-complaintSize):], ""))
}
