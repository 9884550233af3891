-- A subject is a task or a plan, named by its id. Each caller has one cursor on each of its subjects.
CREATE TABLE news_cursors (
  subject   TEXT NOT NULL,
  caller    TEXT NOT NULL,
  -- The last of a task's reports, or of a plan's news, that the caller has been given.
  position  INTEGER NOT NULL,
  -- How long a task's log was when the caller had been told all of it. A longer log may hold news.
  closed_at INTEGER,
  PRIMARY KEY (subject, caller)
) WITHOUT ROWID;
CREATE INDEX news_cursors_by_caller ON news_cursors (caller);

INSERT INTO news_cursors
  SELECT session_id, caller, message_seq, log_size FROM cursors LEFT JOIN closings USING (session_id, caller);
INSERT INTO news_cursors SELECT plan_id, caller, news, NULL FROM plan_cursors;

ALTER TABLE tellings RENAME TO task_tellings;

-- News that went out in a reply, until its client shows that the reply arrived.
CREATE TABLE tellings (
  subject    TEXT NOT NULL,
  telling_id TEXT NOT NULL,
  caller     TEXT NOT NULL,
  -- The client's connection, named by when it was opened, in Unix microseconds like told_at.
  connection INTEGER NOT NULL,
  told_at    INTEGER NOT NULL,
  -- 1 once the reply is known not to have arrived.
  lost       INTEGER NOT NULL,
  -- The JSON of the caller's cursor before the reply.
  previous   TEXT NOT NULL,
  PRIMARY KEY (subject, telling_id)
) WITHOUT ROWID;

INSERT INTO tellings SELECT * FROM task_tellings;
INSERT INTO tellings
  SELECT plan_id, telling_id, caller, connection, told_at, lost, json_object('MessageSeq', previous) FROM plan_tellings;

DROP TABLE cursors;
DROP TABLE closings;
DROP TABLE plan_cursors;
DROP TABLE task_tellings;
DROP TABLE plan_tellings;

CREATE INDEX tellings_by_caller ON tellings (caller, telling_id);

-- When a subject's outcome was last read in a way that moves no cursor, such as at a terminal.
CREATE TABLE readings (
  subject TEXT PRIMARY KEY,
  read_at INTEGER NOT NULL
) WITHOUT ROWID;

-- A foreign key cannot name two tables, so these do what ON DELETE CASCADE would.
CREATE TRIGGER forget_task AFTER DELETE ON tasks BEGIN
  DELETE FROM news_cursors WHERE subject = old.session_id;
  DELETE FROM tellings WHERE subject = old.session_id;
  DELETE FROM readings WHERE subject = old.session_id;
END;
CREATE TRIGGER forget_plan AFTER DELETE ON plans BEGIN
  DELETE FROM news_cursors WHERE subject = old.plan_id;
  DELETE FROM tellings WHERE subject = old.plan_id;
  DELETE FROM readings WHERE subject = old.plan_id;
END;

-- An older server that is still open has checked the version already, but reads these names before it sends or tells
-- anything. A view cannot raise an error of its own, so it has SQLite quote the advice as a bad path.
CREATE VIEW advice (it) AS
  SELECT json_extract('{}', 'a newer dshmcp has converted this database; restart the client, so that it starts that one');
CREATE VIEW cursors (session_id, caller, message_seq) AS SELECT it, it, it FROM advice;
CREATE VIEW closings (session_id, caller, log_size) AS SELECT it, it, it FROM advice;
CREATE VIEW plan_cursors (plan_id, caller, news) AS SELECT it, it, it FROM advice;
CREATE VIEW plan_tellings (plan_id, telling_id, caller, connection, told_at, lost, previous) AS
  SELECT it, it, it, it, it, it, it FROM advice;
