-- The tasks that may have files in the first release's layout. A row goes once they have been converted.
CREATE TABLE unconverted (
  session_id TEXT PRIMARY KEY REFERENCES tasks ON DELETE CASCADE
) WITHOUT ROWID;

INSERT INTO unconverted
  SELECT session_id FROM tasks WHERE worktree != '' AND session_id NOT IN (SELECT session_id FROM plan_tasks)
  UNION
  SELECT session_id FROM requests WHERE tree_before != '' AND instr(tree_before, '"Repository":') = 0;
