package machine

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"dshmcp/actors/plans/errand"
	"dshmcp/internal/pool/link"
	"dshmcp/persistence"
)

// Membership is what a machine keeps of its joining.
type Membership struct {
	link.Door
	Name   string `json:"name"`
	Secret string `json:"secret"`
	// Invitation is the hash of the token's secret, so that the same command can be given again.
	Invitation string `json:"invitation"`
	// Seed makes the lasting secret of each token. It is stored first, so that a joining which was cut off can be
	// finished with the token that it has used.
	Seed string `json:"seed"`
}

const membershipFile = "membership.json"

// LockPath is held by the one process that works for the hub.
func LockPath(home link.Home) string { return home.Path("join.lock") }

// LoadMembership has no Name if the home has not joined a pool.
func LoadMembership(home link.Home) (membership Membership, err error) {
	err = home.Load(membershipFile, &membership)
	return membership, err
}

// Enrol trades a token for a lasting secret. With no name, the machine has its host's.
func Enrol(ctx context.Context, home link.Home, token link.Token, name, version string) (Membership, error) {
	former, err := LoadMembership(home)
	if err != nil || former.Invitation == link.Hash(token.Secret) {
		return former, err
	}
	if listening, _ := home.Listening(); listening.Pin == token.Pin {
		return former, errors.New("this is the hub that made the token; join on another machine, or with another --home")
	}
	if former.Seed == "" {
		former.Seed = rand.Text()
		if err := home.Save(membershipFile, former); err != nil {
			return former, err
		}
	}
	joined := Membership{
		Door: token.Door, Secret: link.Hash(former.Seed + token.Secret), Invitation: link.Hash(token.Secret), Seed: former.Seed,
	}
	enrolment := &errand.Enrolment{Name: cmp.Or(strings.ToLower(strings.TrimSpace(name)), hostName()), Secret: link.Hash(joined.Secret)}
	if former.Pin == token.Pin {
		enrolment.FormerSecret = link.Hash(former.Secret)
	}
	welcome, err := present(ctx, token, errand.Beat{Version: version, Secret: token.Secret, Enrolment: enrolment})
	if err != nil {
		return former, err
	}
	if joined.Name = welcome.Name; welcome.IsFormer {
		joined.Secret = former.Secret
	}
	if joined.Name != nameOf(joined.Name) {
		return former, fmt.Errorf("the hub calls this machine %.60q, which is no name", joined.Name)
	}
	return joined, home.Save(membershipFile, joined)
}

func present(ctx context.Context, token link.Token, beat errand.Beat) (errand.Welcome, error) {
	ctx, cancel := context.WithTimeout(ctx, errand.CallPatience)
	defer cancel()
	conn, err := link.Dial(ctx, token.Door, beat.Version, token.Secret, func() {})
	if err != nil {
		return errand.Welcome{}, err
	}
	defer conn.Close()
	return errand.Hello.Ask(ctx, conn, beat)
}

var notOfAName = regexp.MustCompile(`[^a-z0-9-]+`)

func nameOf(text string) string { return notOfAName.ReplaceAllString(strings.ToLower(text), "-") }

func hostName() string {
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	name := strings.Trim(nameOf(host), "-")
	if name == "" || name == persistence.HubName {
		return "machine"
	}
	return name[:min(len(name), errand.MaxNameBytes)]
}
