package gitwork

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var objectID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// CheckIDs refuses whatever another machine has sent in place of an object's whole name.
func CheckIDs(ids ...string) error {
	for _, id := range ids {
		if !objectID.MatchString(id) {
			return fmt.Errorf("%.80q is not the name of a Git object", id)
		}
	}
	return nil
}

// HasWhole reports whether the repository has some commits with all that they lead to. A bundle that was cut off
// may have left one without its files. What the references under a prefix lead to is taken to be whole.
func (f Folder) HasWhole(ctx context.Context, commits []string, prefix string) bool {
	args := slices.Concat([]string{"rev-list", "--objects", "--quiet"}, commits, []string{"--not", "--glob=" + prefix})
	_, err := inGitDir(f.GitDir).run(ctx, args...)
	return err == nil
}

// Bundle writes some commits with their history, for a repository that has some others already.
func (v *View) Bundle(ctx context.Context, to io.Writer, wanted, had []string) error {
	if err := errors.Join(CheckIDs(wanted...), CheckIDs(had...), v.copyFrom(v.objects.Lender, "shallow")); err != nil {
		return err
	}
	// Git bundles only what a reference names. These go with the view.
	args := []string{"bundle", "create", "--quiet", "-", "--ignore-missing"}
	for i, commit := range wanted {
		ref := fmt.Sprint("refs/wanted-", i)
		if err := os.WriteFile(filepath.Join(v.gitDir, ref), []byte(commit+"\n"), 0o600); err != nil {
			return err
		}
		args = append(args, ref)
	}
	for _, commit := range had {
		args = append(args, "^"+commit)
	}
	var complaints bytes.Buffer
	cmd := v.command(ctx, args...)
	cmd.Stdout, cmd.Stderr = to, &complaints
	return explain(ctx, "bundle", cmd.Run(), &complaints)
}

// Unbundle takes a bundle from a machine that is not trusted into the private objects. Git checks the form of each
// object, and that all which it leads to is there.
func (v *View) Unbundle(ctx context.Context, bundle io.Reader) error {
	return v.takePack(ctx, bundle, "unpack-objects", "-q", "--strict")
}

// takePack gives a command the pack of a bundle, which follows the first empty line.
// `git bundle unbundle` checks no object before Git 2.46, and always leaves a pack of its own.
func (g git) takePack(ctx context.Context, bundle io.Reader, args ...string) error {
	pack := bufio.NewReader(bundle)
	for line := []byte("header"); len(line) > 1; {
		var err error
		if line, err = pack.ReadSlice('\n'); err != nil {
			return fmt.Errorf("it is not a Git bundle: %w", err)
		}
	}
	var complaints bytes.Buffer
	cmd := g.command(ctx, args...)
	cmd.Stdin, cmd.Stderr = pack, &complaints
	return explain(ctx, args[0], cmd.Run(), &complaints)
}

// packFrom is the size of a bundle that is worth a pack. Thousands of small ones would slow Git down.
const packFrom = 1 << 20

// Unbundle takes a bundle from the hub into the repository itself.
func (f Folder) Unbundle(ctx context.Context, bundle io.Reader, size int64) error {
	if size < packFrom {
		return inGitDir(f.GitDir).takePack(ctx, bundle, "unpack-objects", "-q")
	}
	return inGitDir(f.GitDir).takePack(ctx, bundle, "index-pack", "--stdin", "--fix-thin")
}

// InitBare makes a repository with no files. It is safe to repeat.
func (f Folder) InitBare(ctx context.Context, sha256 bool) error {
	format := "sha1"
	if sha256 {
		format = "sha256"
	}
	if err := os.MkdirAll(f.GitDir, 0o700); err != nil {
		return err
	}
	_, err := git{dir: f.GitDir}.run(ctx, "init", "--quiet", "--bare", "--template=", "--object-format="+format)
	return err
}

// Tips returns the commits of the references under a prefix.
func (f Folder) Tips(ctx context.Context, prefix string) ([]string, error) {
	listing, err := inGitDir(f.GitDir).run(ctx, "for-each-ref", "--format=%(objectname)", prefix)
	return strings.Fields(listing), err
}

// UsesFilters reports whether a tree's attributes name any.
func (v *View) UsesFilters(ctx context.Context, tree string) (bool, error) {
	_, err := v.run(ctx, "grep", "--quiet", "-E", `^[^#]*[[:space:]]filter=`, tree, "--", "*.gitattributes")
	if answeredNo(err) {
		return false, nil
	}
	return err == nil, err
}
