-- Every session that a plan has made: a task's own, and those of its reviewers.
CREATE TABLE plan_sessions (
  session_id TEXT PRIMARY KEY,
  plan_id    TEXT NOT NULL REFERENCES plans ON DELETE CASCADE,
  position   INTEGER NOT NULL,
  reviews    INTEGER NOT NULL,
  usage      TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX plan_sessions_by_plan ON plan_sessions (plan_id);

INSERT OR IGNORE INTO plan_sessions
  SELECT session_id, plan_id, position, 0, coalesce(usage, '{}')
  FROM plan_tasks LEFT JOIN plan_answers USING (plan_id, position) WHERE session_id != '';
ALTER TABLE plan_answers DROP COLUMN usage;

-- What came with each item that was found. The key is a hash of it.
CREATE TABLE plan_details (
  plan_id TEXT NOT NULL REFERENCES plans ON DELETE CASCADE,
  key     TEXT NOT NULL,
  detail  TEXT NOT NULL,
  PRIMARY KEY (plan_id, key)
);

-- What callers have asked of a plan's tasks, numbered from 1 for each task.
CREATE TABLE plan_requests (
  plan_id     TEXT NOT NULL REFERENCES plans ON DELETE CASCADE,
  position    INTEGER NOT NULL,
  number      INTEGER NOT NULL,
  -- The caller's idempotency key, and what a repeat must share with the first.
  key         TEXT UNIQUE,
  fingerprint TEXT NOT NULL,
  message     TEXT NOT NULL,
  PRIMARY KEY (plan_id, position, number)
);

-- A head used to have one commit for each batch, so a task's own work is taken as it was judged. It was last prompted
-- after all that it rests on had landed, which gives an order in which the work can be played again.
UPDATE plan_tasks SET state = json_set(state, '$.nothingNew', json('true'),
    '$.judged', json(merged.change), '$.landed', json_array(json_set(merged.change, '$.order', merged.place)))
  FROM (
    SELECT plan_id, position, json_object('from', state ->> 'onto', 'to', state ->> 'tree') AS change,
      row_number() OVER (PARTITION BY plan_id ORDER BY coalesce(
        (SELECT max(created_at) FROM requests WHERE requests.session_id = plan_tasks.session_id),
        state ->> 'startedAt'), position) AS place
    FROM plan_tasks WHERE status = 'completed' AND state ->> 'tree' != ''
  ) AS merged
  WHERE merged.plan_id = plan_tasks.plan_id AND merged.position = plan_tasks.position;

UPDATE plans SET revision = revision + 1, header = json_set(json_remove(header, '$.batches'), '$.landings',
  (SELECT count(*) FROM plan_tasks WHERE plan_tasks.plan_id = plans.plan_id AND state ->> 'landed' IS NOT NULL));
