-- 'independent' outlives its sandbox, 'with_sandbox' is deleted with it, and 'kept' was marked by a user.
-- Earlier versions promised that every checkpoint outlives its sandbox, so the default keeps that promise for theirs.
ALTER TABLE checkpoints ADD COLUMN retention TEXT NOT NULL DEFAULT 'independent';
