package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"dshmcp/internal/dev/lab"
)

const costRounds = 5

// cost is what some work took: time, the CPU seconds of all that the benchmark has started, and disk in the user's home.
type cost struct{ seconds, cpu, megabytes float64 }

func (c cost) less(other cost) cost {
	return cost{c.seconds - other.seconds, c.cpu - other.cpu, c.megabytes - other.megabytes}
}

func (c cost) String() string {
	return fmt.Sprintf("%.2f s, %.2f CPU s, %.1f MB", c.seconds, c.cpu, c.megabytes)
}

// costs are those of repeated rounds.
type costs []cost

func (all *costs) add(c cost, err error) error {
	*all = append(*all, c)
	return err
}

func (all costs) median() cost {
	var seconds, cpu, megabytes []float64
	for _, c := range all {
		seconds = append(seconds, c.seconds)
		cpu = append(cpu, c.cpu)
		megabytes = append(megabytes, c.megabytes)
	}
	middle := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	return cost{middle(seconds), middle(cpu), middle(megabytes)}
}

func (r *planRig) userHome() string { return filepath.Dir(r.Home) }

func (r *planRig) costOf(ctx context.Context, work func() error) (cost, error) {
	diskBefore, diskErr := r.megabytesInHome(ctx)
	cpuBefore, cpuErr := descendantsCPU()
	began := time.Now()
	if err := errors.Join(diskErr, cpuErr, work()); err != nil {
		return cost{}, err
	}
	took := time.Since(began)
	cpuAfter, cpuErr := descendantsCPU()
	diskAfter, diskErr := r.megabytesInHome(ctx)
	return cost{took.Seconds(), cpuAfter - cpuBefore, diskAfter - diskBefore}, errors.Join(cpuErr, diskErr)
}

// costByHand runs commands in a new worktree of plain Git's. Each has a new name, as a task's has.
func (r *planRig) costByHand(ctx context.Context, commands string) (cost, error) {
	worktree, err := r.Workspace()
	if err != nil {
		return cost{}, err
	}
	defer os.RemoveAll(worktree)
	return r.costOf(ctx, func() error {
		_, err := r.Run(ctx, "sh", "-ec", `git worktree add -q --detach "$1"; cd "$1"; `+commands, "sh", worktree)
		return err
	})
}

// costOfTask measures a plan of one task up to the end of the task's check.
// The check then waits at a named pipe, so that the disk is measured before the worktree is removed.
func (r *planRig) costOfTask(ctx context.Context, task args, check string) (cost, error) {
	pipe := filepath.Join(r.userHome(), "pipe")
	if _, err := r.Run(ctx, "mkfifo", pipe); err != nil {
		return cost{}, err
	}
	defer os.Remove(pipe)
	task = maps.Clone(task)
	task["check"] = fmt.Sprintf("%s && cat '%s'", check, pipe)

	running, ended := context.WithCancelCause(ctx)
	var writer *os.File
	measured, err := r.costOf(ctx, func() error {
		go func() {
			_, err := r.complete(ctx, args{"repairs": 0, "tasks": []args{task}})
			ended(err)
		}()
		return lab.Until(running, func() bool {
			writer, _ = os.OpenFile(pipe, os.O_WRONLY|syscall.O_NONBLOCK, 0) // it fails until there is a reader
			return writer != nil
		})
	})
	_ = writer.Close()
	<-running.Done()
	if cause := context.Cause(running); !errors.Is(cause, context.Canceled) {
		return cost{}, cause
	}
	return measured, errors.Join(err, r.awaitSupervisor(ctx))
}

func (r *planRig) megabytesInHome(ctx context.Context) (float64, error) {
	// du prints its total even if it could not enter a folder, such as an overlay's work folder.
	printed, err := r.Run(ctx, "sh", "-c", `du -sk "$HOME" 2>/dev/null; true`)
	if err != nil {
		return 0, err
	}
	var kilobytes float64
	_, err = fmt.Sscan(printed, &kilobytes)
	return kilobytes * 1024 / 1e6, err
}
