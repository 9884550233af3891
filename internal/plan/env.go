package plan

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	maxVariables = 200
	// maxVariableBytes is where the plugin stops replacing $NAME.
	maxVariableBytes = 64 << 10
	maxEnvBytes      = 256 << 10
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
	usedBy := map[string][]string{}
	for name, value := range plain {
		for _, used := range namesUsedIn(value) {
			usedBy[used] = append(usedBy[used], name)
		}
	}
	for queue := slices.Collect(maps.Keys(secret)); len(queue) > 0; queue = queue[1:] {
		for _, name := range usedBy[queue[0]] {
			if value, isStillPlain := plain[name]; isStillPlain {
				secret[name] = value
				delete(plain, name)
				queue = append(queue, name)
			}
		}
	}
	return plain, secret
}

var (
	variableUse  = regexp.MustCompile(`\$\{?(\w+)`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
)

func namesUsedIn(value string) (names []string) {
	for _, use := range variableUse.FindAllStringSubmatch(value, -1) {
		names = append(names, use[1])
	}
	return names
}

func validateEnv(env map[string]any) error {
	if len(env) > maxVariables {
		return fmt.Errorf("env has %d variables, over the limit of %d", len(env), maxVariables)
	}
	for name, value := range env {
		if len(name) > maxNameBytes || !variableName.MatchString(name) {
			return fmt.Errorf("env: %.80q is not a variable's name", name)
		}
		text, isScalar := variableText(value)
		if !isScalar {
			return fmt.Errorf("env.%s must be text, a number, true or false", name)
		}
		if err := validateText("env."+name, text); err != nil {
			return err
		}
	}
	return validateExpansion(Rules{Env: env}.Variables())
}

// validateExpansion measures the variables with each $NAME of the plan's own written out.
func validateExpansion(variables map[string]string) error {
	sizes := map[string]int{}
	var measure func(name string) int
	measure = func(name string) int {
		if _, isBegun := sizes[name]; !isBegun {
			sizes[name] = 0 // a variable that names itself gets DSH's value
			size := len(variables[name])
			for _, used := range namesUsedIn(variables[name]) {
				size = min(size+measure(used), maxVariableBytes+1)
			}
			sizes[name] = size
		}
		return sizes[name]
	}
	total := 0
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if measure(name) > maxVariableBytes {
			return fmt.Errorf("with each $NAME written out, env.%s is over the limit of %d bytes", name, maxVariableBytes)
		}
		if total += sizes[name]; total > maxEnvBytes {
			return fmt.Errorf("with each $NAME written out, env is over the limit of %d bytes", maxEnvBytes)
		}
	}
	return nil
}
