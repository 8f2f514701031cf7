-- Format 8: faces and people. Every file is then read again for its named regions, since `READER_VERSION` has changed.

ALTER TABLE file ADD COLUMN regions TEXT;
CREATE INDEX file_with_regions ON file (picture_id) WHERE regions IS NOT NULL;

CREATE TABLE person (
    id               INTEGER PRIMARY KEY AUTOINCREMENT,
    concept_id       INTEGER REFERENCES concept ON DELETE CASCADE,
    name_key         TEXT, -- in `concept_name`, by which it returns to its own concept if a merge is undone
    is_hidden        INTEGER NOT NULL DEFAULT 0,
    has_unlike_faces INTEGER NOT NULL DEFAULT 0 -- its name is on faces that look like different people
);
CREATE INDEX person_by_concept ON person (concept_id) WHERE concept_id IS NOT NULL;

CREATE TABLE face_label (
    id         INTEGER PRIMARY KEY,
    picture_id INTEGER NOT NULL REFERENCES picture ON DELETE CASCADE,
    person_id  INTEGER NOT NULL REFERENCES person ON DELETE CASCADE,
    x          REAL NOT NULL,
    y          REAL NOT NULL,
    width      REAL NOT NULL,
    height     REAL NOT NULL,
    UNIQUE (picture_id, person_id)
);
CREATE INDEX face_label_by_person ON face_label (person_id);

CREATE VIEW effective_face_label AS
SELECT a.*, concept_id FROM face_label a JOIN person p ON p.id = person_id
WHERE concept_id IS NULL
   OR EXISTS (SELECT 1 FROM label l WHERE (l.concept_id, l.picture_id) = (p.concept_id, a.picture_id) AND present);

CREATE TABLE face (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    picture_id    INTEGER NOT NULL REFERENCES picture ON DELETE CASCADE,
    x             REAL NOT NULL,
    y             REAL NOT NULL,
    width         REAL NOT NULL,
    height        REAL NOT NULL,
    quality       REAL NOT NULL,
    descriptor_id INTEGER NOT NULL,
    encoding      TEXT NOT NULL,
    vector        BLOB NOT NULL,
    cluster_id    INTEGER, -- the lowest id of the faces that look alike; NULL until it has been compared
    person_id     INTEGER REFERENCES person ON DELETE SET NULL,
    source        TEXT,    -- 'user', 'region', 'keyword' or 'learned', if the person is named or was answered for
    suggested_id  INTEGER REFERENCES person ON DELETE SET NULL,
    confidence    REAL     -- in `suggested_id`, or else in `person_id`
);
CREATE INDEX face_by_picture ON face (picture_id);
CREATE INDEX face_by_person ON face (person_id, picture_id) WHERE person_id IS NOT NULL;
CREATE INDEX face_by_suggestion ON face (suggested_id, confidence) WHERE suggested_id IS NOT NULL;

CREATE TABLE stale_face (
    picture_id INTEGER PRIMARY KEY
);
CREATE TRIGGER region_added AFTER INSERT ON finding WHEN new.scope = 'Regions'
BEGIN INSERT INTO stale_face VALUES (new.picture_id) ON CONFLICT DO NOTHING; END;
CREATE TRIGGER region_removed AFTER DELETE ON finding WHEN old.scope = 'Regions'
BEGIN INSERT INTO stale_face VALUES (old.picture_id) ON CONFLICT DO NOTHING; END;

CREATE VIEW faces AS
SELECT f.id AS photo_id, f.path, x, y, width, height, person_id, c.name, source,
       CASE WHEN source IS NOT NULL THEN confidence END AS confidence, quality, a.id AS face_id
FROM face a JOIN file f USING (picture_id) LEFT JOIN person p ON p.id = person_id LEFT JOIN concept c ON c.id = concept_id
WHERE (SELECT value FROM state WHERE key = 'facedescriptor');

CREATE VIEW people AS
SELECT * FROM (SELECT p.id, c.name,
                      (SELECT count(DISTINCT f.id) FROM face JOIN file f USING (picture_id)
                       WHERE person_id = p.id) AS photo_count,
                      is_hidden, has_unlike_faces
               FROM person p LEFT JOIN concept c ON c.id = concept_id)
WHERE photo_count > 0 AND (SELECT value FROM state WHERE key = 'facedescriptor');

-- The vectors of text lines no longer count numbers. The lines stay until they are read again.
DELETE FROM feature WHERE id >> 32 IN (SELECT id FROM descriptor WHERE declaration ->> 'scope' = 'TextLines');

DROP INDEX annotation_by_concept;
CREATE INDEX annotation_by_concept ON annotation (concept_id, file_id, confidence, source);
INSERT INTO sqlite_stat1 VALUES ('annotation', 'annotation_by_concept', '200000 500 1 1 1');
