package plan

import (
	"regexp"
	"strings"
)

var (
	secretName = regexp.MustCompile(`(?i)key|pass|pwd|secret|token|credential|auth|private|cookie|salt|signature|dsn|hook|` +
		`(^|_)(pat|pin|pw|session)(_|$)`)
	// shortWord is such as src, 8080, production or en_US.UTF-8.
	shortWord = regexp.MustCompile(`^(\d{0,8}|[A-Za-z_.-]{0,12}\d?|v?\d+(\.\d+){1,3})$`)
	// pathOrOption starts as one does, or is a relative path or an address without a login or a query.
	pathOrOption = regexp.MustCompile(`^([-/.~$]|[A-Za-z]:[\\/]|[a-z][a-z0-9_.-]*[/\\]|(https?|file)://)[^@?#]*$`)
	// random is a run of characters that is too long to be a folder's name by chance.
	random   = regexp.MustCompile(`[A-Za-z0-9+]{20,}`)
	pathName = regexp.MustCompile(`(?i)(path|_dir|_home|_root|virtual_env|cache)$`)
)

// isPlain reports whether neither a variable's name nor its value could be a secret's.
func isPlain(name, value string) bool {
	if secretName.MatchString(name) {
		return false
	}
	hasSecretOption := strings.HasPrefix(value, "-") && secretName.MatchString(value)
	looksRandom := random.MatchString(value) && !pathName.MatchString(name)
	isPath := pathOrOption.MatchString(value) || pathName.MatchString(name) && !strings.Contains(value, "@")
	return shortWord.MatchString(value) || isPath && !looksRandom && !hasSecretOption
}

// SplitVariables divides the plan's env. An agent gets the plain variables, and only the names of the rest.
func (r Rules) SplitVariables() (plain, secret map[string]string) {
	plain, secret = map[string]string{}, map[string]string{}
	for name, value := range r.Variables() {
		if isPlain(name, value) {
			plain[name] = value
		} else {
			secret[name] = value
		}
	}
	// One that is built from a secret is one too.
	for moved := true; moved; {
		moved = false
		for name, value := range plain {
			for _, use := range variableUse.FindAllStringSubmatch(value, -1) {
				if _, isSecret := secret[use[1]]; isSecret {
					secret[name], moved = value, true
					delete(plain, name)
				}
			}
		}
	}
	return plain, secret
}

var variableUse = regexp.MustCompile(`\$\{?(\w+)`)
