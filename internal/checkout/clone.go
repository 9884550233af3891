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

	"dshmcp/internal/base/atomicfile"
	"dshmcp/internal/checkout/gitwork"
)

// Clone is a pool machine's copy of the hub's repository, for one plan. Its checkout stands where the user's does on
// the hub, so that worktrees are made here in the same way. The plans on one repository share its objects.
// One goroutine at a time may use the clones of a repository.
type Clone struct {
	origin           Origin
	planID           string
	shared, checkout gitwork.Folder
}

// hubRefs have the last commits that were received, so that the next bundle can be thin.
const hubRefs = "refs/hub/"

var plainName = regexp.MustCompile(`^[a-z0-9-]+$`)

// CloneIn touches no file.
func CloneIn(folder, planID string, origin Origin) (Clone, error) {
	if !plainName.MatchString(planID) || !plainName.MatchString(origin.Key) || !filepath.IsLocal(origin.Subfolder) {
		return Clone{}, fmt.Errorf("%.80q is not the description of a plan's repository", planID)
	}
	folder = gitwork.RealPath(folder)
	shared := gitwork.Folder{GitDir: filepath.Join(folder, origin.Key+".git")}
	checkout := gitwork.Folder{Root: filepath.Join(folder, planID), GitDir: filepath.Join(shared.GitDir, "worktrees", planID)}
	return Clone{origin: origin, planID: planID, shared: shared, checkout: checkout}, nil
}

// Workspace stands for the plan's.
func (c Clone) Workspace() string { return filepath.Join(c.checkout.Root, c.origin.Subfolder) }

// Fetch gets a bundle of the wanted commits into a file, for a clone that has some others.
type Fetch func(ctx context.Context, had []string, to *os.File) error

// Update sees that a clone has some commits, and that its checkout is at the first of them.
func (m *Manager) Update(ctx context.Context, c Clone, commits []string, fetch Fetch) error {
	if err := gitwork.CheckIDs(commits...); err != nil {
		return err
	}
	var laidOut string
	if _, err := m.load(clonedShelf, c.planID, &laidOut); err != nil {
		return err
	}
	start := commits[0]
	isCurrent := laidOut == start && gitwork.Exists(c.Workspace())
	if !isCurrent {
		if err := c.init(ctx); err != nil {
			return err
		}
	}
	if !c.shared.HasWhole(ctx, commits, hubRefs) {
		if err := c.receive(ctx, commits, fetch); err != nil {
			return err
		}
	}
	if isCurrent {
		return nil
	}
	if err := c.layOut(ctx, m.objectsOf(c.shared.GitDir, c.origin.SHA256), start); err != nil {
		return err
	}
	return m.save(clonedShelf, c.planID, start)
}

func (c Clone) init(ctx context.Context) error {
	if err := c.shared.InitBare(ctx, c.origin.SHA256); err != nil {
		return err
	}
	err := atomicfile.Write(filepath.Join(c.shared.GitDir, "info", "exclude"), []byte(c.origin.Excludes), 0o600)
	if err != nil || c.origin.Shallow == "" {
		return err
	}
	shallowFile := filepath.Join(c.shared.GitDir, "shallow")
	earlier, _ := os.ReadFile(shallowFile) // there may be none
	ends := slices.Compact(slices.Sorted(strings.FieldsSeq(string(earlier) + "\n" + c.origin.Shallow)))
	return atomicfile.Write(shallowFile, []byte(strings.Join(ends, "\n")+"\n"), 0o600)
}

func (c Clone) receive(ctx context.Context, wanted []string, fetch Fetch) error {
	had, err := c.shared.Tips(ctx, hubRefs)
	if err != nil {
		return err
	}
	bundle, err := os.Create(filepath.Join(c.shared.GitDir, "incoming.bundle"))
	if err != nil {
		return err
	}
	defer os.Remove(bundle.Name())
	defer bundle.Close()
	if err := fetch(ctx, had, bundle); err != nil {
		return err
	}
	info, err := bundle.Stat()
	if err == nil {
		_, err = bundle.Seek(0, 0)
	}
	if err == nil {
		err = c.shared.Unbundle(context.WithoutCancel(ctx), bundle, info.Size())
	}
	if err != nil {
		return fmt.Errorf("the hub's bundle was not taken: %w", err)
	}
	return c.shared.SetOwnRef(ctx, hubRefs+c.planID, wanted[len(wanted)-1])
}

func (c Clone) layOut(ctx context.Context, objects gitwork.Objects, commit string) error {
	if err := c.removeCheckout(); err != nil {
		return err
	}
	if err := c.shared.Register(ctx, c.checkout, "", commit); err != nil {
		return err
	}
	view, err := objects.View(c.checkout, nil)
	if err != nil {
		return err
	}
	defer view.Close()
	if _, err := view.Populate(ctx, c.checkout, commit); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(c.Workspace(), 0o700), c.shared.SetOwnRef(ctx, hubRefs+"last-start", commit))
}

func (c Clone) removeCheckout() error {
	return errors.Join(removeTree(c.checkout.Root), removeTree(c.checkout.GitDir))
}

// DropClone removes a plan's checkout from a machine's folder. The objects stay, for the next plan.
func (m *Manager) DropClone(ctx context.Context, folder, planID string) error {
	repositories, _ := filepath.Glob(filepath.Join(folder, "*.git"))
	for _, repository := range repositories {
		c, err := CloneIn(folder, planID, Origin{Key: strings.TrimSuffix(filepath.Base(repository), ".git"), Subfolder: "."})
		if err != nil {
			return err
		}
		err = errors.Join(c.removeCheckout(), c.shared.SetOwnRef(ctx, hubRefs+planID, ""),
			c.shared.SetOwnRef(ctx, PlanRef(planID), ""), c.shared.DropAnchor(planID))
		if err != nil {
			return err
		}
	}
	return errors.Join(m.drop(clonedShelf, planID), m.DropCaches(planID), m.Forget(planID))
}
