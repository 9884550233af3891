-- What each follow-up of a request changed. The last two columns have the form of a request's.
CREATE TABLE follow_ups (
  request_id   TEXT NOT NULL REFERENCES requests ON DELETE CASCADE,
  follow_up_id TEXT NOT NULL,
  tree_before  TEXT NOT NULL,
  changes      TEXT NOT NULL,
  PRIMARY KEY (request_id, follow_up_id)
) WITHOUT ROWID;
