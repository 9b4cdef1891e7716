-- Each row of `runs` can be rebuilt from the events in `batches`.
CREATE TABLE runs(key INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT UNIQUE, sealed INT, summary BLOB, checksum BLOB);
CREATE INDEX unsealed_runs ON runs(key) WHERE NOT sealed;
CREATE TABLE batches(key INTEGER PRIMARY KEY, run INT, outline BLOB, margin BLOB, head BLOB, tags BLOB, data BLOB);
CREATE INDEX batches_by_run ON batches(run);
CREATE TABLE packs(key INTEGER PRIMARY KEY AUTOINCREMENT, margin BLOB, data BLOB);
CREATE TABLE contents(key INTEGER PRIMARY KEY, tag INT, base_tag INT, pack INT, start INT, len INT);
CREATE INDEX contents_by_tag ON contents(tag);
CREATE INDEX contents_by_base ON contents(base_tag) WHERE base_tag IS NOT NULL;
CREATE INDEX contents_by_pack ON contents(pack);
CREATE TABLE uses(run INT, content INT, PRIMARY KEY(run, content)) WITHOUT ROWID;
CREATE INDEX uses_by_content ON uses(content);
