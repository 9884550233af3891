package display

import "dshmcp/internal/ui/doctor"

// Checks writes doctor's findings, each fault with its mend beneath it.
func (s *Screen) Checks(checks []doctor.Check) {
	looks := map[doctor.Result]style{doctor.OK: green, doctor.Warning: yellow, doctor.Failed: red}
	var cells [][]cell
	for _, check := range checks {
		cells = append(cells, []cell{{string(check.Result), looks[check.Result]}, {text: check.Name}, {text: check.Detail}})
		if check.Mend != "" {
			cells = append(cells, []cell{{}, {}, {"mend: " + check.Mend, bold}})
		}
	}
	s.table(make([]column, 3), cells)
}
