package plans

// The tests are outside the package, since they need the real root, which imports it.

const MaxTries = maxTries

type Offer = offer

var (
	Supervise   = supervise
	ErrHomeGone = errHomeGone
)
