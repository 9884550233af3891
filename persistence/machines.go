package persistence

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"dshmcp/persistence/internal/database"
)

// HubName stands, in what is shown, for the machine that has the plans. No other may take it.
const HubName = "hub"

// MachineState is how a pool's machine stands.
type MachineState string

const (
	// Ready takes tasks.
	Ready MachineState = "ready"
	// Unwell is connected, and cannot work.
	Unwell MachineState = "unwell"
	// Away has not been heard for a while. Its tasks wait for it.
	Away MachineState = "away"
	// Lost has been away or unwell for so long that its tasks were started elsewhere.
	Lost MachineState = "lost"
)

// Standing is how the supervisor last found a machine.
type Standing struct {
	State  MachineState `json:"state"`
	Reason string       `json:"reason,omitempty"`
	// Slots is how many tasks it runs at once, and Checks how many commands.
	Slots  int `json:"slots"`
	Checks int `json:"checks"`
}

// Machine is one that has joined this home's pool.
type Machine struct {
	Name     string
	JoinedAt int64
	Removed  bool
	Standing
}

const selectMachines = `SELECT name, joined_at, removed, standing FROM machines `

func machineColumns(m *Machine) []any {
	return []any{&m.Name, &m.JoinedAt, &m.Removed, database.JSON(&m.Standing)}
}

// Machines returns those that have not been removed, by name.
func (s *Store) Machines(ctx context.Context) ([]Machine, error) {
	if !s.db.Exists() {
		return nil, nil
	}
	return database.Query(ctx, s.db, machineColumns, selectMachines+`WHERE NOT removed ORDER BY name`)
}

// MachineWith returns the machine whose secret has a hash, or nil.
func (s *Store) MachineWith(ctx context.Context, secretHash string) (*Machine, error) {
	found, err := database.Query(ctx, s.db, machineColumns, selectMachines+`WHERE secret_hash = ?`, secretHash)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// SaveStanding records how a machine stands.
func (s *Store) SaveStanding(ctx context.Context, name string, standing Standing) error {
	return s.db.Exec(ctx, database.Unsynced, `UPDATE machines SET standing = ? WHERE name = ?`, database.JSON(&standing), name)
}

// RemoveMachine revokes a machine's secret for good.
func (s *Store) RemoveMachine(ctx context.Context, name string) error {
	return s.db.Exec(ctx, database.Synced, `UPDATE machines SET removed = 1 WHERE name = ?`, name)
}

// AddInvitation stores the hash of a token's secret.
func (s *Store) AddInvitation(ctx context.Context, secretHash string, expiresAt int64) error {
	return s.db.Exec(ctx, database.Synced, `INSERT INTO invitations VALUES (?, ?, '')`, secretHash, expiresAt)
}

// HasInvitation reports whether a token was ever made here, be it used or expired.
func (s *Store) HasInvitation(ctx context.Context, secretHash string) (bool, error) {
	return database.Value[bool](ctx, s.db, `SELECT EXISTS (SELECT 1 FROM invitations WHERE secret_hash = ?)`, secretHash)
}

// Why an invitation is no good.
var (
	ErrInvitationUsed    = errors.New("this token has been used already; each machine needs its own, from dshmcp invite")
	ErrInvitationExpired = errors.New("this token has expired; make another with dshmcp invite")
)

// Enrolment trades an invitation for a lasting secret. All three are hashes.
type Enrolment struct {
	Invitation, Secret string
	// FormerSecret is that of a machine which has joined before. It stays what it was, unless it has been removed.
	FormerSecret string
	// Name gets a number if it is taken.
	Name string
	Now  int64
}

// Enrol returns the machine's name, and whether FormerSecret still holds. It is safe to repeat.
func (s *Store) Enrol(ctx context.Context, e Enrolment) (name string, isFormer bool, err error) {
	var refusal error
	err = s.db.Write(ctx, database.Synced, func(tx *sql.Tx) error {
		var usedBy string
		var expiresAt int64
		err := tx.QueryRow(`SELECT machine, expires_at FROM invitations WHERE secret_hash = ?`, e.Invitation).Scan(&usedBy, &expiresAt)
		if err != nil {
			return err
		}
		err = tx.QueryRow(`SELECT name, secret_hash = ?1 FROM machines WHERE secret_hash IN (?1, ?2) AND NOT removed`,
			e.FormerSecret, e.Secret).Scan(&name, &isFormer)
		switch {
		case err != nil && !errors.Is(err, sql.ErrNoRows):
			return err
		case usedBy != "" && usedBy == name:
			return nil
		case usedBy != "":
			refusal = ErrInvitationUsed
		case e.Now >= expiresAt:
			refusal = ErrInvitationExpired
		case name == "":
			if name, err = e.addMachine(tx); err != nil {
				return err
			}
		}
		if refusal != nil {
			return nil
		}
		_, err = tx.Exec(`UPDATE invitations SET machine = ? WHERE secret_hash = ?`, name, e.Invitation)
		return err
	})
	return name, isFormer, errors.Join(err, refusal)
}

func (e Enrolment) addMachine(tx *sql.Tx) (name string, err error) {
	name = e.Name
	for number := 2; ; number++ {
		var isTaken bool
		if err := tx.QueryRow(`SELECT EXISTS (SELECT 1 FROM machines WHERE name = ?)`, name).Scan(&isTaken); err != nil {
			return "", err
		}
		if !isTaken {
			break
		}
		name = fmt.Sprint(e.Name, "-", number)
	}
	_, err = tx.Exec(`INSERT INTO machines VALUES (?, ?, ?, 0, ?)`, name, e.Secret, e.Now, database.JSON(&Standing{State: Away}))
	return name, err
}
