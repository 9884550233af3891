package gitwork

import "testing"

// Git pages only on a terminal, which util-linux's script provides.
func TestPlantedPagerDoesNotRun(t *testing.T) {
	root, marker := newRepository(t), plantProgram(t)
	sh(t, root, "for verb in config branch diff-tree ls-files; do git config pager.$verb $PROGRAM; done")
	useEverything(t, root)
	equal(t, "ran under gitwork", false, exists(marker))
	sh(t, root, "unset GIT_PAGER; script -qc 'git branch' /dev/null || :")
	equal(t, "ran under plain git", true, exists(marker))
}
