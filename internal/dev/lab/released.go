package lab

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed" // for the archives
	"fmt"
	"os"
	"os/exec"
)

// Each archive is `git archive` of an earlier version, without its tests and test tooling.
// They are kept here so that a shallow clone or a source download can test upgrades too.
var (
	//go:embed released.tar.gz
	archiveOf4d9e24b []byte
	//go:embed released-with-plans.tar.gz
	archiveOf0b21027 []byte
)

// BuildReleased returns the first released dshmcp.
func BuildReleased(ctx context.Context) (string, error) { return buildArchive(ctx, archiveOf4d9e24b) }

// BuildReleasedWithPlans returns the last dshmcp that wrote schema version 1.
func BuildReleasedWithPlans(ctx context.Context) (string, error) {
	return buildArchive(ctx, archiveOf0b21027)
}

func buildArchive(ctx context.Context, archive []byte) (string, error) {
	source, err := cached(ctx, fmt.Sprintf("released-%.6x", sha256.Sum256(archive)), func(dir string) error {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		tar := exec.CommandContext(ctx, "tar", "-xzf", "-")
		tar.Dir, tar.Stdin = dir, bytes.NewReader(archive)
		if output, err := tar.CombinedOutput(); err != nil {
			return fmt.Errorf("unpack the release: %w\n%s", err, output)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return build(ctx, source, false)
}
