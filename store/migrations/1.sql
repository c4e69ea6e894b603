-- Format 1. Times are UTC text such as 2027-01-02T08:15:03.120Z, which sorts. An `age_s` is read off the age clock.
--
-- Why `padding`: secure_delete wipes a deleted row, but not the stale copies that SQLite leaves in a page's free space
-- when it moves rows between pages. Only the start of a row, less than a page, is ever moved; the rest lies in overflow
-- pages, which are wiped when freed. So names and faces follow one page of zeros, and are in no index.

CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
INSERT INTO meta VALUES
    ('gallery_revision', 0),
    ('log', lower(hex(randomblob(8)))),  -- a restored log gets a new one, and notes the last seq that it shares
    ('forked_at', 0),
    ('expired_to', 0);  -- a missing seq up to this one was removed by retention; a later one was erased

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
CREATE UNIQUE INDEX people_by_revision ON people (revision);
CREATE INDEX people_by_name ON people (name_bucket);
CREATE INDEX people_by_expiry ON people (expires) WHERE expires IS NOT NULL;

CREATE TABLE portraits (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    added TEXT NOT NULL,
    padding BLOB NOT NULL DEFAULT (zeroblob(1024)),
    source TEXT NOT NULL,
    jpeg BLOB NOT NULL
);
CREATE INDEX portraits_by_person ON portraits (person_id);

CREATE TABLE templates (  -- a cache, derived from all of a person's portraits in the order of their ids
    person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
    key TEXT NOT NULL,
    crc INTEGER NOT NULL,
    padding BLOB NOT NULL DEFAULT (zeroblob(1024)),
    data BLOB NOT NULL,
    UNIQUE (person_id, key)
);

CREATE TABLE origins (  -- a process numbers the events that it sends, so that one sent twice is stored once
    id TEXT PRIMARY KEY,
    stored_to INTEGER NOT NULL,
    age_s REAL NOT NULL
) WITHOUT ROWID;

CREATE TABLE watches (  -- when a node of a cluster had a camera up, by the age clock
    camera TEXT NOT NULL,
    node TEXT NOT NULL,
    from_s REAL NOT NULL,
    to_s REAL
);
CREATE INDEX watches_by_camera ON watches (camera, to_s);
CREATE UNIQUE INDEX open_watches ON watches (camera) WHERE to_s IS NULL;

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
CREATE UNIQUE INDEX open_visits ON visits (origin, camera, track) WHERE ended IS NULL;
CREATE INDEX visits_by_time ON visits (started);
CREATE INDEX visits_by_person ON visits (person_id, started) WHERE person_id IS NOT NULL;
CREATE INDEX visits_by_camera ON visits (camera, started);
CREATE INDEX visits_by_camera_and_outcome ON visits (camera, outcome, started);
CREATE INDEX visits_by_person_and_camera ON visits (person_id, camera, started) WHERE person_id IS NOT NULL;
CREATE INDEX visits_by_outcome ON visits (outcome, started);

CREATE TABLE thumbnails (
    visit_id INTEGER PRIMARY KEY REFERENCES visits ON DELETE CASCADE,
    age_s REAL NOT NULL,
    padding BLOB NOT NULL DEFAULT (zeroblob(1024)),
    jpeg BLOB NOT NULL
);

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
CREATE INDEX events_by_visit ON events (visit_id);
CREATE INDEX events_by_person ON events (person_id) WHERE person_id IS NOT NULL;
CREATE INDEX events_by_camera ON events (camera);
CREATE INDEX events_by_type ON events (type);
