package doctor

import (
	"errors"

	"dshmcp/internal/dsh/launch"
)

// dshCommand checks the setting without starting anything. It reports whether a request would start a DSH.
func (e *exam) dshCommand(isRunning bool) (wouldStart bool) {
	const name = "dsh_command"
	starter := e.Service.Starter()
	program, err := starter.Program()
	if errors.Is(err, launch.ErrNoCommand) {
		return false
	}
	fault := Failed
	if isRunning {
		fault = Warning
	}
	if err != nil {
		e.found(name, fault, e.dshmcp(`setup --client none --dsh-command "dsh web --no-open"`), "%v", err)
		return false
	}
	if obstacle := starter.Obstacle(); obstacle != nil && !isRunning {
		e.found(name, fault, "mend the cause, then run: "+e.dshmcp("start"), "%v", obstacle)
		return false
	}
	e.found(name, OK, "", "%s, which prints to %s", program, starter.LogPath())
	return true
}
