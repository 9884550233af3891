-- News that went out in a reply, until its client shows that the reply arrived.
CREATE TABLE tellings (
  session_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
  telling_id TEXT NOT NULL,
  caller     TEXT NOT NULL,
  -- The client's connection, named by when it was opened, in Unix microseconds like told_at.
  connection INTEGER NOT NULL,
  told_at    INTEGER NOT NULL,
  -- 1 once the reply is known not to have arrived.
  lost       INTEGER NOT NULL,
  -- The JSON of the caller's cursor before the reply.
  previous   TEXT NOT NULL,
  PRIMARY KEY (session_id, telling_id)
) WITHOUT ROWID;
CREATE INDEX tellings_by_caller ON tellings (caller, telling_id);

-- How long a task's log was when a caller had been told all of it. A longer log may hold news.
CREATE TABLE closings (
  session_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
  caller     TEXT NOT NULL,
  log_size   INTEGER NOT NULL,
  PRIMARY KEY (session_id, caller)
) WITHOUT ROWID;

-- The newest connection on which each caller has waited of late.
CREATE TABLE listeners (
  caller     TEXT PRIMARY KEY,
  connection INTEGER NOT NULL,
  waited_at  INTEGER NOT NULL
) WITHOUT ROWID;
