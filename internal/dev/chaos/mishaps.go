package main

import (
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"dshmcp/internal/dev/lab"
)

var (
	// retriedFaults are those that DSH itself tries again.
	retriedFaults = []lab.Step{lab.Busy(), lab.Overloaded()}
	// brokenStreams end a delegated request, and are ridden out for a plan's task.
	brokenStreams = []lab.Step{lab.ClosedInQueue(), lab.ClosedInReply()}
	failingSlips  = []lab.Step{lab.BadArguments(), lab.OutputLimit()}
	slips         = append([]lab.Step{lab.ReasoningAlone()}, failingSlips...)

	allMishaps = slices.Concat(retriedFaults, brokenStreams, slips)
	// failures end a delegated request as failed.
	failures = slices.Concat([]lab.Step{lab.Fail(401)}, brokenStreams, failingSlips)
)

func draw[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// spoil puts a mishap before one step in five, and now and then a second.
func spoil(random *rand.Rand, steps, mishaps []lab.Step) {
	for i := range steps {
		for len(steps[i].Mishaps) < 2 && random.IntN(5) == 0 {
			steps[i].Mishaps = append(steps[i].Mishaps, draw(random, mishaps))
		}
	}
}

// spoiled gives every third answer of an agent with no script the next mishap.
func spoiled(agent func(lab.ModelCall) lab.Step) func(lab.ModelCall) lab.Step {
	var calls atomic.Int64
	return func(call lab.ModelCall) lab.Step {
		count := int(calls.Add(1))
		if count%3 != 0 {
			return agent(call)
		}
		return agent(call).Despite(allMishaps[count/3%len(allMishaps)])
	}
}
