package plan

import (
	"maps"
	"os/exec"
	"runtime"
	"slices"
	"testing"
)

func TestEachLineOfAScriptMustSucceed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs bash")
	}
	for command, want := range map[string]int{
		"true\ntrue":                                      0,
		"(exit 3)\ntrue":                                  3,
		"! true\ntrue":                                    1,
		"false && true\ntrue":                             1,
		"true\r\ntrue\r\n":                                0,
		"false; true\nfalse | true\n! false":              0,
		"false ||\n  true\ntest a \\\n  = a":              0,
		"# a note\n\nfalse # another\ntrue":               1,
		"grep -q b <<END\na\nb\nEND\ntrue":                0,
		"grep -q c <<END\na\nb\nEND\ntrue":                1,
		"test 'a\nb' = \"a\nb\"\nsleep 0 &\nwait":         0,
		"for n in 1 0; do\n  test $n = 0\ndone":           1,
		"if false\nthen\n  false\nelse\n  true\nfi\ntrue": 0,
		"if true; then\n  false\n  true\nfi":              1,
		"f() {\n  false\n  true\n}\nf || exit 7":          7,
		"{\n  false\n} || true\nx=$(false\ntrue)":         0,
		"while false; do\n  true\ndone\nx=1\ntest $x = 1": 0,
		"case a in\n  a)\n    false\n    true ;;\nesac":   1,
		"set -e\nfalse; true\ntrue":                       1,
		"true\nif then":                                   2,
	} {
		cmd := exec.CommandContext(t.Context(), "bash", "-c", Script(command))
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != want {
			t.Errorf("%q gave %d, want %d, as:\n%s\n%s", command, cmd.ProcessState.ExitCode(), want, Script(command), output)
		}
	}
}

func TestOnlyPlainVariablesAreAnAgents(t *testing.T) {
	plain := map[string]any{
		"SOURCE": "src", "PORT": 8080, "NODE_ENV": "production", "CI": true, "EMPTY": "", "PYTHONPATH": "src:lib/x",
		"PATH": "/opt/AVeryLongFolderNameIndeed123/bin:$PATH", "GOFLAGS": "-mod=mod -tags=e2e", "VERSION": "3.11.2",
		"REGISTRY": "https://packages.example/simple",
	}
	secret := map[string]any{
		"DB_PASSWORD": "abc", "API_KEY": "/x", "DATABASE_URL": "postgres://shop:hunter2@db/shop", "X": "s3cr3t-hunter2",
		"ADDRESS": "https://chat.example/services/T0aB1cD2eF3gH4iJ5kL6mN7", "OPTS": "-Dpassword=abc", "BUILT": "/a/$X",
	}
	env := maps.Clone(plain)
	maps.Copy(env, secret)
	_, got := Rules{Env: env}.SplitVariables()
	if names, want := slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(secret)); !slices.Equal(names, want) {
		t.Errorf("the secret ones are %v, want %v", names, want)
	}
}
