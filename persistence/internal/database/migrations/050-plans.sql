-- The JSON columns hold types of internal/plan and internal/plan/schedule.
CREATE TABLE plans (
  plan_id    TEXT PRIMARY KEY,
  created_at INTEGER NOT NULL,
  -- What never changes: the rules as submitted, and where the plan's files are.
  terms      TEXT NOT NULL,
  -- Rises with every change, so that a process knows when its copy is stale.
  revision   INTEGER NOT NULL,
  -- 1 while the plan needs a supervisor.
  busy       INTEGER NOT NULL,
  header     TEXT NOT NULL
);

-- A task as it was submitted, before its items were spread.
CREATE TABLE plan_groups (
  plan_id  TEXT NOT NULL REFERENCES plans ON DELETE CASCADE,
  position INTEGER NOT NULL,
  state    TEXT NOT NULL,
  task     TEXT NOT NULL,
  PRIMARY KEY (plan_id, position)
);

CREATE TABLE plan_jobs (
  plan_id    TEXT NOT NULL REFERENCES plans ON DELETE CASCADE,
  position   INTEGER NOT NULL,
  state      TEXT NOT NULL,
  -- The rest is copied from state, for queries.
  status     TEXT NOT NULL,
  replaced   INTEGER NOT NULL,
  holds_slot INTEGER NOT NULL,
  news       INTEGER NOT NULL,
  calls      INTEGER NOT NULL,
  session_id TEXT NOT NULL,
  PRIMARY KEY (plan_id, position)
) WITHOUT ROWID;
CREATE INDEX plan_jobs_in_slots ON plan_jobs (holds_slot) WHERE holds_slot;
CREATE INDEX plan_jobs_with_news ON plan_jobs (plan_id, news) WHERE news > 0;
CREATE INDEX plan_jobs_with_calls ON plan_jobs (plan_id, calls) WHERE calls > 0;
CREATE INDEX plan_jobs_by_session ON plan_jobs (session_id) WHERE session_id != '';

-- What a job's agent last answered, and what it has used.
CREATE TABLE plan_answers (
  plan_id  TEXT NOT NULL REFERENCES plans ON DELETE CASCADE,
  position INTEGER NOT NULL,
  usage    TEXT NOT NULL DEFAULT '{}',
  result   TEXT NOT NULL DEFAULT '',
  output   TEXT NOT NULL DEFAULT '',
  PRIMARY KEY (plan_id, position)
);

-- How the plan's check ended on a Git tree, so that no tree is checked twice. The fault is null for a pass.
CREATE TABLE plan_verdicts (
  plan_id TEXT NOT NULL REFERENCES plans ON DELETE CASCADE,
  tree    TEXT NOT NULL,
  fault   TEXT NOT NULL,
  PRIMARY KEY (plan_id, tree)
);

-- Each submission that had an idempotency key.
CREATE TABLE plan_keys (
  key         TEXT PRIMARY KEY,
  plan_id     TEXT NOT NULL REFERENCES plans ON DELETE CASCADE,
  fingerprint TEXT NOT NULL,
  count       INTEGER NOT NULL
) WITHOUT ROWID;
