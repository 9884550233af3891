package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dshmcp/internal/checkout/gitwork"
)

// A filter is a program, and dshmcp runs outside the sandbox. An agent that works straight in a folder can
// write the Git configuration there, so such a folder is "exposed": from then on, only the filters that it had
// before, the standard ones and those that the user vouches for are run.

// standardCommand matches what `git lfs install` and `git-crypt init` write.
var standardCommand = regexp.MustCompile(
	`^(git-lfs (clean|smudge|filter-process)( --skip)?( -- %f)?|"?git-crypt"? (clean|smudge)( --key-name=[\w-]+)?)$`)

// Expose must be called before an agent is first sent to work straight in a folder.
func (m *Manager) Expose(ctx context.Context, dir string) error {
	dir = gitwork.RealPath(dir)
	if gitwork.Exists(m.path(exposedShelf, digest(dir))) {
		return nil
	}
	// A folder that is no readable repository has only the user's own filters.
	folder, _, err := m.discover(ctx, dir)
	if err != nil {
		folder = gitwork.Folder{}
	}
	settings, _ := folder.Settings(ctx)
	return m.save(exposedShelf, digest(dir), settings.Filters())
}

// Trust vouches for the filters that the repository has now, and returns them.
func (r *Repository) Trust() ([]gitwork.Filter, error) {
	filters := r.settings.Filters()
	return filters, r.m.save(trustedShelf, r.id(), filters)
}

// filters divides the repository's filters into those that may run and those that an agent could have named.
func (r *Repository) filters() (trusted, suspect []gitwork.Filter, err error) {
	configured := r.settings.Filters()
	if len(configured) == 0 {
		return nil, nil, nil
	}
	var vouched []gitwork.Filter
	_, loadErr := r.m.load(trustedShelf, r.id(), &vouched)
	exposed, err := r.exposedFolders()
	for _, filter := range configured {
		if isStandard(filter) || slices.Contains(vouched, filter) || predatesAgents(filter, exposed) {
			trusted = append(trusted, filter)
		} else {
			suspect = append(suspect, filter)
		}
	}
	return trusted, suspect, errors.Join(loadErr, err)
}

// exposedFolders gives the earlier filters of each exposed folder that holds this repository's configuration.
func (r *Repository) exposedFolders() (map[string][]gitwork.Filter, error) {
	userHome, _ := os.UserHomeDir()
	exposed := map[string][]gitwork.Filter{}
	for _, start := range []string{r.folder.CommonDir(), filepath.Join(userHome, ".config", "git")} {
		for dir := gitwork.RealPath(start); ; dir = filepath.Dir(dir) {
			var earlier []gitwork.Filter
			found, err := r.m.load(exposedShelf, digest(dir), &earlier)
			if err != nil {
				return nil, err
			}
			if found {
				exposed[dir] = earlier
			}
			if dir == filepath.Dir(dir) {
				break
			}
		}
	}
	return exposed, nil
}

func isStandard(filter gitwork.Filter) bool {
	return !slices.ContainsFunc(filter.Commands(), func(command string) bool {
		return !standardCommand.MatchString(command)
	})
}

// predatesAgents is false too of a command that names a file which an agent could have edited.
func predatesAgents(filter gitwork.Filter, exposed map[string][]gitwork.Filter) bool {
	commands := strings.Join(filter.Commands(), "\n")
	for dir, earlier := range exposed {
		if !slices.Contains(earlier, filter) || strings.Contains(commands, filepath.ToSlash(dir)+"/") {
			return false
		}
	}
	return true
}

func suspectNote(filter gitwork.Filter) string {
	return fmt.Sprintf("the Git filter %q was not run, since an agent could have set it up; "+
		"if it is the user's, they can run `dshmcp trust` in the checkout", filter.Name)
}

// writingFilters are for reading and writing the checkout's own files. A suspect one fails and says why.
func (r *Repository) writingFilters() ([]gitwork.Filter, error) {
	if r.made != nil {
		return r.made.Filters, nil
	}
	filters, suspect, err := r.filters()
	for _, filter := range suspect {
		filters = append(filters, filter.Refusing(suspectNote(filter)))
	}
	return filters, err
}
