-- The machines that have joined this home's pool. A removed one keeps its row, so that its name is not given again.
CREATE TABLE machines (
  name        TEXT PRIMARY KEY,
  secret_hash TEXT NOT NULL UNIQUE,
  joined_at   INTEGER NOT NULL,
  removed     INTEGER NOT NULL DEFAULT 0,
  -- JSON: how the supervisor last found it.
  standing    TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE invitations (
  secret_hash TEXT PRIMARY KEY,
  expires_at  INTEGER NOT NULL,
  -- The machine that has used it.
  machine     TEXT NOT NULL DEFAULT ''
) WITHOUT ROWID;

-- Copied from state, for queries. It is empty for a task that works here.
ALTER TABLE plan_tasks ADD COLUMN machine TEXT NOT NULL DEFAULT '';

-- How many sessions its task had lost before it.
ALTER TABLE plan_sessions ADD COLUMN losses INTEGER NOT NULL DEFAULT 0;
