-- The Git trees on which a plan's check has passed, so that none is checked twice.
CREATE TABLE plan_passes (
  plan_id TEXT NOT NULL REFERENCES plans ON DELETE CASCADE,
  tree    TEXT NOT NULL,
  PRIMARY KEY (plan_id, tree)
) WITHOUT ROWID;

CREATE TABLE plan_check_counts (
  plan_id TEXT PRIMARY KEY REFERENCES plans ON DELETE CASCADE,
  runs    INTEGER NOT NULL,
  flaky   INTEGER NOT NULL
) WITHOUT ROWID;

INSERT INTO plan_passes SELECT plan_id, tree FROM plan_verdicts WHERE fault = 'null';
INSERT INTO plan_check_counts SELECT plan_id, count(*), 0 FROM plan_verdicts GROUP BY plan_id;
DROP TABLE plan_verdicts;
