-- Each row of `runs` can be rebuilt from the events in `batches`.
CREATE TABLE runs(key INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, sealed INT, summary BLOB, checksum BLOB);
CREATE TABLE batches(key INTEGER PRIMARY KEY, run INT, head BLOB, tags BLOB, data BLOB);
CREATE INDEX batches_by_run ON batches(run);
CREATE TABLE contents(key INTEGER PRIMARY KEY, hash BLOB UNIQUE, base BLOB, codec INT, checksum BLOB, data BLOB);
CREATE INDEX contents_by_base ON contents(base) WHERE base IS NOT NULL;
CREATE TABLE uses(run INT, content INT, PRIMARY KEY(run, content)) WITHOUT ROWID;
CREATE INDEX uses_by_content ON uses(content);
