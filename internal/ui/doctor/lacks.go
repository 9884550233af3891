package doctor

import "dshmcp/internal/dsh/bridge"

// lacks names each part that the plugin relies on and this DSH does not have.
func (e *exam) lacks(lacks []bridge.Lack) {
	const mend = "upgrade dshmcp, or use a version and a profile of DSH that it supports"
	for _, lack := range lacks {
		verdict := Warning
		if lack.NeededBy != "" {
			verdict = Failed
		}
		e.found("dsh parts", verdict, mend, "DSH lacks %s, so %s", lack.Part, lack.Without)
	}
}
