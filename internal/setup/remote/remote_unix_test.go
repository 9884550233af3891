//go:build unix

package remote

import (
	"fmt"
	"strings"
	"testing"
)

const greeting = `echo '{"jsonrpc":"2.0","id":1,"result":{"serverInfo":{"name":"dshmcp","version":"7"}}}'`

// link plays ssh. Its script gets the words of the command as $1, $2 and so on.
func link(script string, more ...string) []string {
	return append([]string{"sh", "-c", "read -r request; " + script, "link"}, more...)
}

// hasOnly is a machine on which one program answers.
func hasOnly(program string) string {
	return fmt.Sprintf(`if [ "$1" = '%s' ]; then %s; else echo "$1: not found" >&2; exit 127; fi`, program, greeting)
}

func TestFindTakesTheProgramThatAnswers(t *testing.T) {
	for _, c := range []struct {
		via        []string
		home, want string
	}{
		{link(hasOnly("~/.dsh/dshmcp-bin/dshmcp")), "", "~/.dsh/dshmcp-bin/dshmcp serve"},
		{link(hasOnly("/srv/dshmcp-bin/dshmcp")), "/srv/", "/srv/dshmcp-bin/dshmcp serve --home /srv/"},
		{link(hasOnly("dshmcp")), "", "dshmcp serve"},
		{link(hasOnly("/opt/dshmcp"), "/opt/dshmcp"), "", "/opt/dshmcp serve"},
		{link(hasOnly("/opt/other"), "/opt/other", "serve"), "", "/opt/other serve"},
	} {
		server, err := Find(t.Context(), c.via, c.home)
		if _, got, _ := strings.Cut(server.Serve.String(), " link "); got != c.want || server.Version != "7" {
			t.Errorf("found %q of version %q, want %q: %v", got, server.Version, c.want, err)
		}
	}
}

func TestFindSaysWhyNothingAnswers(t *testing.T) {
	const inUTF16 = `printf 'n\0o\0 \0d\0i\0s\0t\0r\0o\0\r\0\n\0'; exit 1`
	for script, causes := range map[string][]string{
		hasOnly("other"):                         {"dshmcp: not found", "setup --client none"},
		"echo 'Permission denied' >&2; exit 255": {"Permission denied", "logs in by itself"},
		"echo Welcome; " + greeting:              {`"Welcome"`, "prints nothing"},
		inUTF16:                                  {"no distro"},
		"true":                                   {"ended with no answer"},
	} {
		_, err := Find(t.Context(), link(script), "")
		// The error quotes the command, which must not count.
		said := strings.ReplaceAll(fmt.Sprint(err), "; "+script+" link", "")
		for _, cause := range causes {
			if !strings.Contains(said, cause) {
				t.Errorf("%s gives no %q in: %s", script, cause, said)
			}
		}
	}
}

func TestAHomeThatAShellWouldTakeApartIsRefused(t *testing.T) {
	for _, home := range []string{"/my home", "/a;b", "$HOME/x"} {
		if _, err := Find(t.Context(), link(greeting), home); !strings.Contains(fmt.Sprint(err), "take apart") {
			t.Errorf("%s gives %v", home, err)
		}
	}
}
