package display

import (
	"strconv"

	"dshmcp/internal/reply"
	"dshmcp/persistence"
)

func machineStyle(state persistence.MachineState) style {
	switch state {
	case persistence.Ready:
		return green
	case persistence.Lost:
		return red
	}
	return yellow
}

// Machines lists a pool's, one a line.
func (s *Screen) Machines(machines []reply.Machine) {
	var rows [][]cell
	for _, machine := range machines {
		rows = append(rows, []cell{
			{text: machine.Name}, {string(machine.State), machineStyle(machine.State)},
			{text: strconv.Itoa(machine.Slots)}, {text: strconv.Itoa(machine.Tasks)}, {machine.Reason, dim},
		})
	}
	s.table([]column{
		{title: "MACHINE"}, {title: "STATE"}, {title: "SLOTS", right: true}, {title: "TASKS", right: true}, {title: "REASON"},
	}, rows)
}

// stalledMachines says where a plan's tasks are waiting, and why.
func (s *Screen) stalledMachines(machines []reply.Machine) {
	for _, machine := range machines {
		s.heading(machineStyle(machine.State), s.fitted(Line(
			machine.Name+" is "+string(machine.State)+", with "+plural(machine.Tasks, "task")+": "+machine.Reason)))
	}
}
