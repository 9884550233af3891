package gitwork

import (
	"context"
	"fmt"
	"os"
	"slices"
)

// Author makes commits as the user's own `git commit` would: in their name, and signed if their settings say so.
type Author struct {
	git
	signs bool
}

// identityVariables are those of Git's that say who commits, and where the user's settings are.
var identityVariables = []string{
	"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL",
	"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM",
}

// Author fails if Git does not know who the user is.
func (f Folder) Author(ctx context.Context) (Author, error) {
	user := inGitDir(f.GitDir)
	for _, name := range identityVariables {
		if value, isSet := os.LookupEnv(name); isSet {
			user.env = append(user.env, name+"="+value)
		}
	}
	if _, err := user.run(ctx, "var", "GIT_AUTHOR_IDENT"); err != nil {
		return Author{}, fmt.Errorf("Git does not know your name or address; set user.name and user.email (%w)", err)
	}
	signs, err := user.run(ctx, "config", "--type=bool", "--get", "commit.gpgsign")
	if err != nil && !answeredNo(err) {
		return Author{}, err
	}
	if signs == "true" {
		return Author{user, true}, user.refuseOwnSigner(ctx)
	}
	return Author{git: user}, nil
}

// refuseOwnSigner keeps a repository, whose settings a task may have written, from naming the program that signs.
func (g git) refuseOwnSigner(ctx context.Context) error {
	listing, err := g.run(ctx, "config", "-z", "--show-scope", "--name-only", "--get-regexp", `^gpg\..*(program|command)$`)
	if err != nil && !answeredNo(err) {
		return err
	}
	for setting := range slices.Chunk(splitNUL(listing), 2) {
		if scope := setting[0]; scope == "local" || scope == "worktree" {
			return fmt.Errorf("this repository's own settings name the program that signs, as %s, and dshmcp runs no "+
				"such program; move that setting to your global ones", setting[1])
		}
	}
	return nil
}

// Commit stores a commit of a tree that the repository has. No reference holds it.
func (a Author) Commit(ctx context.Context, tree, message, parent string) (string, error) {
	signing := "--no-gpg-sign"
	if a.signs {
		signing = "-S"
	}
	return a.feed(ctx, message, "commit-tree", signing, "-p", parent, tree)
}

// MoveBranch points a branch at a commit, if it is still at from. With none it makes the branch.
// Hold Folder.Lock around it.
func (f Folder) MoveBranch(ctx context.Context, branch, from, to string) error {
	_, err := inGitDir(f.GitDir).run(context.WithoutCancel(ctx),
		"update-ref", "--no-deref", "-m", "dshmcp apply", "--", branchPrefix+branch, to, from)
	return err
}

// IsCheckedOut reports whether any of the repository's checkouts is on a branch.
func (f Folder) IsCheckedOut(ctx context.Context, branch string) (bool, error) {
	listing, err := inGitDir(f.GitDir).run(ctx, "worktree", "list", "--porcelain", "-z")
	return slices.Contains(splitNUL(listing), "branch "+branchPrefix+branch), err
}

// SharedCommit is the newest that two commits both rest on, or "".
func (f Folder) SharedCommit(ctx context.Context, one, other string) (string, error) {
	shared, err := inGitDir(f.GitDir).run(ctx, "merge-base", "--end-of-options", one, other)
	if answeredNo(err) {
		return "", nil
	}
	return shared, err
}
