-- What a task had answered before it was asked why it changed nothing.
ALTER TABLE plan_answers ADD COLUMN set_aside TEXT NOT NULL DEFAULT '';
