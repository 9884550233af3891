-- A job is a background command, so a plan's tasks lose that name. An older supervisor then cannot change them.
ALTER TABLE plan_jobs RENAME TO plan_tasks;

-- For an older server that is still open, as in 100-one-cursor.sql.
CREATE VIEW plan_jobs (plan_id, position, state, status, replaced, holds_slot, news, calls, session_id) AS
  SELECT it, it, it, it, it, it, it, it, it FROM advice;
