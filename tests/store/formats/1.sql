PRAGMA page_size = 1024;
PRAGMA application_id = 1146246980;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    age_s REAL NOT NULL,
    time TEXT NOT NULL,
    type TEXT NOT NULL,
    camera TEXT NOT NULL,
    visit_id INTEGER REFERENCES visits ON DELETE CASCADE,
    person_id TEXT,  -- the name is looked up on reading, so it stands in one place
    details TEXT NOT NULL  -- the event's other fields, as JSON
);
INSERT INTO "events" VALUES(1,5.0,'2027-01-03T02:01:46.207Z','appeared','door',1,NULL,'{"track":"t1","media_time":1.0,"box":[1,2,3,4],"probability":null,"evidence":{"faces":3,"posterior":0.9,"gsim":null}}');
INSERT INTO "events" VALUES(2,5.0,'2027-01-03T02:01:46.207Z','identified','door',1,'paa78f9c55de0','{"track":"t1","media_time":1.0,"box":[1,2,3,4],"probability":null,"evidence":{"faces":3,"posterior":0.9,"gsim":null}}');
INSERT INTO "events" VALUES(3,5.0,'2027-01-03T02:01:46.207Z','left','door',1,'paa78f9c55de0','{"track":"t1","media_time":1.0,"box":[1,2,3,4],"probability":null,"evidence":{"faces":3,"posterior":0.9,"gsim":null},"outcome":"identified"}');
CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
INSERT INTO "meta" VALUES('age_read_at_s',1.79894170621084690088e+09);
INSERT INTO "meta" VALUES('age_s',1.72949999068805482238e-05);
INSERT INTO "meta" VALUES('expired_to',0);
INSERT INTO "meta" VALUES('forked_at',0);
INSERT INTO "meta" VALUES('gallery_revision',6);
INSERT INTO "meta" VALUES('has_run_neural',1);
INSERT INTO "meta" VALUES('log','395937d7ff0aabdf');
CREATE TABLE origins (  -- a process numbers the events that it sends, so that one sent twice is stored once
    id TEXT PRIMARY KEY,
    stored_to INTEGER NOT NULL,
    age_s REAL NOT NULL
) WITHOUT ROWID;
INSERT INTO "origins" VALUES('worker',6,5.0);
CREATE TABLE people (
    id TEXT NOT NULL PRIMARY KEY,
    revision INTEGER NOT NULL,  -- the gallery's, when this person's portraits or expiry last changed
    name_bucket INTEGER NOT NULL,  -- 16 bits of a hash: enough to find a name, too few to tell it
    enrolled TEXT NOT NULL,
    expires TEXT,
    lapsed_age_s REAL,  -- when the daemon found the expiry passed
    padding BLOB NOT NULL DEFAULT (zeroblob(1024)),
    name TEXT NOT NULL,
    consent TEXT
);
INSERT INTO "people" VALUES('paa78f9c55de0',3,60692,'2027-01-03T02:01:46.202Z','2999-01-01T00:00:00.000Z',NULL,zeroblob(1024),'Zoë','signed form');
CREATE TABLE portraits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    added TEXT NOT NULL,
    padding BLOB NOT NULL DEFAULT (zeroblob(1024)),
    source TEXT NOT NULL,
    jpeg BLOB NOT NULL
);
INSERT INTO "portraits" VALUES(1,'paa78f9c55de0','2027-01-03T02:01:46.203Z',zeroblob(1024),'a.jpg',X'6F6E65');
INSERT INTO "portraits" VALUES(2,'paa78f9c55de0','2027-01-03T02:01:46.203Z',zeroblob(1024),'b.jpg',X'74776F');
CREATE TABLE templates (  -- a cache, derived from all of a person's portraits in the order of their ids
    person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    key TEXT NOT NULL,
    crc INTEGER NOT NULL,
    padding BLOB NOT NULL DEFAULT (zeroblob(1024)),
    data BLOB NOT NULL,
    UNIQUE (person_id, key)
);
INSERT INTO "templates" VALUES('paa78f9c55de0','key',2539659139,zeroblob(1024),X'74656D706C617465');
CREATE TABLE thumbnails (
    visit_id INTEGER PRIMARY KEY REFERENCES visits ON DELETE CASCADE,
    age_s REAL NOT NULL,
    padding BLOB NOT NULL DEFAULT (zeroblob(1024)),
    jpeg BLOB NOT NULL
);
INSERT INTO "thumbnails" VALUES(1,5.0,zeroblob(1024),X'7468756D626E61696C');
CREATE TABLE visits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    origin TEXT NOT NULL,
    camera TEXT NOT NULL,
    track TEXT NOT NULL,
    started TEXT NOT NULL,
    ended TEXT,
    age_s REAL NOT NULL,  -- of its latest event
    outcome TEXT NOT NULL DEFAULT 'unsure',  -- the standing verdict while it is open
    person_id TEXT,
    portrait_id INTEGER,  -- the closest one, which may since have been removed
    withdrawn TEXT,  -- why its name was taken away: 'erased' or 'corrected'
    details TEXT NOT NULL  -- of its latest event
);
INSERT INTO "visits" VALUES(1,'worker','door','t1','2027-01-03T02:01:46.207Z','2027-01-03T02:01:46.207Z',5.0,'identified','paa78f9c55de0',2,NULL,'{"track":"t1","media_time":1.0,"box":[1,2,3,4],"probability":null,"evidence":{"faces":3,"posterior":0.9,"gsim":null},"outcome":"identified"}');
CREATE TABLE watches (  -- when a node of a cluster had a camera up, by the age clock
    camera TEXT NOT NULL,
    node TEXT NOT NULL,
    from_s REAL NOT NULL,
    to_s REAL
);
CREATE INDEX watches_by_camera ON watches (camera, to_s);
CREATE UNIQUE INDEX open_watches ON watches (camera) WHERE to_s IS NULL;
CREATE UNIQUE INDEX people_by_revision ON people (revision);
CREATE INDEX people_by_name ON people (name_bucket);
CREATE INDEX people_by_expiry ON people (expires) WHERE expires IS NOT NULL;
CREATE INDEX portraits_by_person ON portraits (person_id);
CREATE UNIQUE INDEX open_visits ON visits (origin, camera, track) WHERE ended IS NULL;
CREATE INDEX visits_by_time ON visits (started);
CREATE INDEX visits_by_person ON visits (person_id, started) WHERE person_id IS NOT NULL;
CREATE INDEX visits_by_camera ON visits (camera, started);
CREATE INDEX visits_by_camera_and_outcome ON visits (camera, outcome, started);
CREATE INDEX visits_by_person_and_camera ON visits (person_id, camera, started) WHERE person_id IS NOT NULL;
CREATE INDEX visits_by_outcome ON visits (outcome, started);
CREATE INDEX events_by_visit ON events (visit_id);
CREATE INDEX events_by_person ON events (person_id) WHERE person_id IS NOT NULL;
CREATE INDEX events_by_camera ON events (camera);
CREATE INDEX events_by_type ON events (type);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('portraits',3);
INSERT INTO "sqlite_sequence" VALUES('visits',2);
INSERT INTO "sqlite_sequence" VALUES('events',6);
COMMIT;
