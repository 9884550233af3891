package launch

import (
	"strings"
	"testing"

	"dshmcp/internal/base/atomicfile"
	"dshmcp/internal/config"
)

func TestLastWordsKeepTheCauseAndNoSecret(t *testing.T) {
	s := New(&config.Config{Home: t.TempDir()}, nil)
	link := "dsh web: \x1b[36mhttp://127.0.0.1:3080/?token=SECRET-1\x1b[0m\r\n"
	for _, log := range []string{
		link + "proxy http://me:SECRET-2@proxy.invalid refused the key SECRET-3-abc\nError: no disk\n  at boot\n",
		// Only the end of this link lies within the tail.
		link + strings.Repeat("\n", tailBytes-30) + "Error: no disk",
	} {
		if err := atomicfile.Write(s.LogPath(), []byte(log), 0o600); err != nil {
			t.Fatal(err)
		}
		words := s.lastWords(recipe{env: []string{"DEEPSEEK_API_KEY=SECRET-3-abc"}})
		if strings.Contains(words, "SECRET") || strings.Contains(words, "\x1b") || !strings.HasSuffix(words, "no disk") {
			t.Errorf("the words are %q", words)
		}
	}
}
