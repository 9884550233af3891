package brief

import "testing"

func TestPlain(t *testing.T) {
	for output, want := range map[string]string{
		"\x1b[1;31mFAIL\x1b[0m a[0]\x1b(B\r\n":                       "FAIL a[0]\n",
		"10%\r50%\r\x1b[2K\x1b[?25ldone\nnext":                       "done\nnext",
		"\x1b]8;;file:///a.go\x1b\\a.go\x1b]8;;\x07:3 \x1b[38:5:9m字": "a.go:3 字",
	} {
		if got := Plain(output); got != want {
			t.Errorf("%q gave %q, want %q", output, got, want)
		}
	}
}
