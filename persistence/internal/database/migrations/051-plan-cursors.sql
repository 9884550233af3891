-- How much of a plan's news each caller has been given.
CREATE TABLE plan_cursors (
  plan_id TEXT NOT NULL REFERENCES plans ON DELETE CASCADE,
  caller  TEXT NOT NULL,
  news    INTEGER NOT NULL,
  PRIMARY KEY (caller, plan_id)
) WITHOUT ROWID;
CREATE INDEX plan_cursors_by_plan ON plan_cursors (plan_id);

-- As tellings, which can refer only to tasks.
CREATE TABLE plan_tellings (
  plan_id    TEXT NOT NULL REFERENCES plans ON DELETE CASCADE,
  telling_id TEXT NOT NULL,
  caller     TEXT NOT NULL,
  connection INTEGER NOT NULL,
  told_at    INTEGER NOT NULL,
  lost       INTEGER NOT NULL,
  -- The caller's news before the reply.
  previous   INTEGER NOT NULL,
  PRIMARY KEY (plan_id, telling_id)
) WITHOUT ROWID;
