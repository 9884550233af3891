-- Times are Unix milliseconds.
CREATE TABLE tasks (
  session_id    TEXT PRIMARY KEY,
  name          TEXT NOT NULL,
  workspace     TEXT NOT NULL,
  origin        TEXT NOT NULL,
  takeover      INTEGER NOT NULL,
  worktree      TEXT NOT NULL,
  created_at    INTEGER NOT NULL,
  last_baseline INTEGER NOT NULL DEFAULT 0,
  -- The rest is a summary of the log, kept so that a listing need not read it.
  log_path      TEXT NOT NULL DEFAULT '',
  log_size      INTEGER NOT NULL DEFAULT 0,
  status        TEXT NOT NULL DEFAULT '',
  model         TEXT NOT NULL DEFAULT '',
  tokens        INTEGER NOT NULL DEFAULT 0,
  active_at     INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;

CREATE TABLE aliases (
  alias      TEXT PRIMARY KEY,
  session_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE
) WITHOUT ROWID;

CREATE TABLE requests (
  request_id        TEXT PRIMARY KEY,
  session_id        TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
  baseline_seq      INTEGER NOT NULL,
  after_message_seq INTEGER NOT NULL,
  fingerprint       TEXT NOT NULL,
  preface           INTEGER NOT NULL,
  state             TEXT NOT NULL,
  attempt           INTEGER NOT NULL,
  attempted_at      INTEGER NOT NULL,
  created_at        INTEGER NOT NULL,
  deadline_at       INTEGER NOT NULL,
  shared            INTEGER NOT NULL DEFAULT 0,
  tree_before       TEXT NOT NULL DEFAULT '',
  changes           TEXT NOT NULL DEFAULT '',
  UNIQUE (session_id, baseline_seq)
) WITHOUT ROWID;

-- The last report that each caller has been given.
CREATE TABLE cursors (
  session_id  TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
  caller      TEXT NOT NULL,
  message_seq INTEGER NOT NULL,
  PRIMARY KEY (session_id, caller)
) WITHOUT ROWID;

-- The last state of a request that each caller has been told.
CREATE TABLE marks (
  session_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
  caller     TEXT NOT NULL,
  request_id TEXT NOT NULL,
  told       TEXT NOT NULL,
  follow_ups INTEGER NOT NULL,
  done       INTEGER NOT NULL,
  PRIMARY KEY (session_id, caller, request_id)
) WITHOUT ROWID;
CREATE INDEX marks_by_caller ON marks (caller);

CREATE TABLE preferences (
  name  TEXT PRIMARY KEY,
  value TEXT NOT NULL
) WITHOUT ROWID;
