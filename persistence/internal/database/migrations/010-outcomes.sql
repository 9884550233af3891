-- How a request ended, kept for when DSH's log of it is gone.
CREATE TABLE outcomes (
  request_id TEXT PRIMARY KEY REFERENCES requests ON DELETE CASCADE,
  -- 1 if the outcome was never known, and a caller gave up on it.
  dismissed  INTEGER NOT NULL,
  view       TEXT NOT NULL
);
