package gitwork

import (
	"context"
	"fmt"
	"strings"
)

// Merging without a folder (merge-tree --write-tree) came with Git 2.38.
const neededMajor, neededMinor = 2, 38

// CheckVersion says why the Git on PATH cannot serve worktrees and plans, if it cannot.
func CheckVersion(ctx context.Context) error {
	output, err := git{}.run(ctx, "version")
	if err != nil {
		return err
	}
	version := strings.TrimPrefix(output, "git version ")
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return fmt.Errorf("git version printed %.100q", output)
	}
	if major < neededMajor || major == neededMajor && minor < neededMinor {
		return fmt.Errorf("Git %s is too old: worktrees and plans need %d.%d or later", version, neededMajor, neededMinor)
	}
	return nil
}
