-- The plans that may have a reference or branches which lead to a snapshot of the checkout.
-- A row goes once those have been taken away.
CREATE TABLE unconverted_plans (
  plan_id TEXT PRIMARY KEY REFERENCES plans ON DELETE CASCADE
) WITHOUT ROWID;

INSERT INTO unconverted_plans
  SELECT plan_id FROM plans WHERE header ->> 'start' IS NOT NULL AND header ->> 'discarded' IS NULL;
