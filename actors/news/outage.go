package news

import (
	"time"

	"dshmcp/actors/alarm"
	"dshmcp/actors/status"
)

// hostGrace is how long a wait allows an unreachable DSH to return before it says unknown.
const hostGrace = 5 * time.Second

// Outages holds, for one wait, when each request's host was first seen to be unreachable.
type Outages map[string]time.Time

// Note takes a request as it stands now.
func (o Outages) Note(request Request, now time.Time) {
	id := request.Record.ID
	if !request.HostDown {
		delete(o, id)
	} else if o[id].IsZero() {
		o[id] = now
	}
}

// GraceEnd is when a request's unknown status becomes worth telling. It is zero while the host is up.
func (o Outages) GraceEnd(request Request) time.Time {
	since, down := o[request.Record.ID]
	if !down {
		return time.Time{}
	}
	return since.Add(hostGrace)
}

// IsLost notes a request, and reports whether it is unknown although DSH has had its time to return.
func (o Outages) IsLost(request Request, clock *alarm.Alarm) bool {
	o.Note(request, clock.Now)
	graceEnd := o.GraceEnd(request)
	clock.Add(graceEnd)
	return request.Status == status.Unknown && !clock.Now.Before(graceEnd)
}
