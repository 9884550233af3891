-- A wait that goes on after its call has returned, and wakes its conversation. Times are Unix milliseconds.
CREATE TABLE wakes (
  wake_id    TEXT PRIMARY KEY,
  caller     TEXT NOT NULL,
  -- The JSON of the wait's arguments.
  wait       TEXT NOT NULL,
  state      TEXT NOT NULL,
  -- The wait's reply, once a client has fetched it.
  reply      TEXT NOT NULL DEFAULT '',
  created_at INTEGER NOT NULL,
  updated_at INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX wakes_by_caller ON wakes (caller, state);

-- An heir is also told what another caller has yet to be told.
CREATE TABLE heirs (
  heir   TEXT NOT NULL,
  caller TEXT NOT NULL,
  since  INTEGER NOT NULL,
  PRIMARY KEY (heir, caller)
) WITHOUT ROWID;
CREATE INDEX heirs_by_caller ON heirs (caller, since);
