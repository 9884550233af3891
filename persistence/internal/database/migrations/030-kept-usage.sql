-- The model calls of tasks that have been removed, so that totals do not shrink.
CREATE TABLE kept_usage (
  session_id TEXT PRIMARY KEY,
  name       TEXT NOT NULL,
  workspace  TEXT NOT NULL,
  -- 0 if a log was missing or partly unreadable.
  whole      INTEGER NOT NULL,
  calls      TEXT NOT NULL
);
