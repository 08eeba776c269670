-- An event of a tenant alone has an empty sandbox. Those that an older version wrote have no cause.
ALTER TABLE events ADD COLUMN details TEXT; -- a JSON object of strings
ALTER TABLE events ADD COLUMN cause TEXT;
ALTER TABLE events ADD COLUMN request TEXT;
ALTER TABLE events ADD COLUMN key_id TEXT;
ALTER TABLE events ADD COLUMN key_name TEXT;
