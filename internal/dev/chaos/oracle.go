package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"dshmcp/internal/dev/lab"
)

// cloneAndCheck uses nothing of dshmcp. Its arguments are a commit, the install and the check.
const cloneAndCheck = `
clone=$(mktemp -d "$HOME/clone.XXXXXX")
trap 'rm -rf "$clone"' EXIT
git clone -q --shared --no-checkout . "$clone"
cd "$clone"
git checkout -q "$1"
sh -c "$2"
sh -c "$3"`

// checkGreenHeads tests, in a fresh clone, every commit that a plan's head has been at. The plan called each green.
func (v *verdict) checkGreenHeads(ctx context.Context, rig *lab.Rig, ref string) error {
	log, err := rig.Run(ctx, "git", "log", "--walk-reflogs", "--format=%H", ref)
	if err != nil {
		return err
	}
	heads := slices.Compact(strings.Fields(log))
	if len(heads) == 0 {
		return fmt.Errorf("the log of %s is empty", ref)
	}
	for _, head := range heads {
		v.outcomes["heads cloned"]++
		if _, err := rig.Run(ctx, "sh", "-ec", cloneAndCheck, "oracle", head, installCommand, testCommand); err != nil {
			v.violate("wrong: a false green at %s: %v", head, err)
		}
	}
	return nil
}
