package launch

import (
	"io"
	"os"
	"regexp"
	"strings"
)

const (
	tailBytes     = 64 << 10
	lastWordBytes = 1500
	hidden        = "(hidden)"
)

var (
	colourCode = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
	stackFrame = regexp.MustCompile(`^\s+at `)
	// A sign-in link has its token in the query, and a proxy's address may have a password.
	linkQuery  = regexp.MustCompile(`(://[^\s?#]*[?#])\S+`)
	linkLogin  = regexp.MustCompile(`://[^\s/]+@`)
	secretName = regexp.MustCompile(`(?i)KEY|TOKEN|SECRET|PASSWORD`)
)

// lastWords is a sentence with the end of DSH's output, fit to be shown to a model.
func (s *Starter) lastWords(recipe recipe) string {
	words := withoutSecrets(readTail(s.LogPath()), recipe.environ())
	var lines []string
	for line := range strings.Lines(words) {
		if strings.TrimSpace(line) != "" && !stackFrame.MatchString(line) {
			lines = append(lines, strings.TrimRight(line, "\r\n"))
		}
	}
	if len(lines) == 0 {
		return "It has printed nothing."
	}
	words = strings.Join(lines, "\n")
	words = strings.ToValidUTF8(words[max(0, len(words)-lastWordBytes):], "")
	return "Its last words, from " + s.LogPath() + ":\n> " + strings.ReplaceAll(words, "\n", "\n> ")
}

// readTail starts at a whole line, since half a link would not be known for one.
func readTail(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	size, _ := file.Seek(0, io.SeekEnd)
	data, _ := io.ReadAll(io.NewSectionReader(file, max(0, size-tailBytes), tailBytes))
	if size <= tailBytes {
		return string(data)
	}
	_, whole, _ := strings.Cut(string(data), "\n")
	return whole
}

func withoutSecrets(text string, environ []string) string {
	const shortestSecret = 8
	text = colourCode.ReplaceAllString(text, "")
	for _, variable := range environ {
		if name, value, _ := strings.Cut(variable, "="); secretName.MatchString(name) && len(value) >= shortestSecret {
			text = strings.ReplaceAll(text, value, hidden)
		}
	}
	return linkLogin.ReplaceAllString(linkQuery.ReplaceAllString(text, "${1}"+hidden), "://"+hidden+"@")
}
