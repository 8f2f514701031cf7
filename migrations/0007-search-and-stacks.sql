-- Format 7: the search index, saved searches, stacks, and more metadata. Every file is then read again to fill the new
-- columns, since `READER_VERSION` has changed.

ALTER TABLE file ADD COLUMN size_bytes INTEGER;
ALTER TABLE file ADD COLUMN lens TEXT;
ALTER TABLE file ADD COLUMN iso INTEGER;
ALTER TABLE file ADD COLUMN f_number REAL;
ALTER TABLE file ADD COLUMN exposure_seconds REAL;
ALTER TABLE file ADD COLUMN focal_length_mm REAL;
ALTER TABLE file ADD COLUMN sublocation TEXT;
ALTER TABLE file ADD COLUMN city TEXT;
ALTER TABLE file ADD COLUMN admin_region TEXT;
ALTER TABLE file ADD COLUMN country TEXT;
ALTER TABLE picture ADD COLUMN sharpness REAL;
ALTER TABLE picture ADD COLUMN stack_id INTEGER;
ALTER TABLE picture ADD COLUMN is_unstacked INTEGER NOT NULL DEFAULT 0;
CREATE INDEX picture_by_stack ON picture (stack_id);
CREATE INDEX unstacked_picture ON picture (id) WHERE is_unstacked;
INSERT INTO sqlite_stat1 VALUES ('picture', 'picture_by_stack', '100000 1');

CREATE TABLE fingerprint (
    picture_id INTEGER PRIMARY KEY REFERENCES picture ON DELETE CASCADE,
    hashes     BLOB NOT NULL
);

CREATE VIRTUAL TABLE search_text USING fts5(
    keyword, title, caption, file, folder, path, camera, location, text, attribute, tokenize = ascii, columnsize = 0
);

CREATE TABLE stale_search_text (
    file_id INTEGER PRIMARY KEY
);
CREATE TRIGGER file_text_changed AFTER UPDATE OF path, keywords ON file
BEGIN INSERT INTO stale_search_text VALUES (new.id) ON CONFLICT DO NOTHING; END;
CREATE TRIGGER file_text_removed AFTER DELETE ON file WHEN old.picture_id IS NOT NULL
BEGIN INSERT INTO stale_search_text VALUES (old.id) ON CONFLICT DO NOTHING; END;
CREATE TRIGGER finding_text_added AFTER INSERT ON finding WHEN typeof(new.value) = 'text'
BEGIN INSERT INTO stale_search_text SELECT id FROM file WHERE picture_id = new.picture_id ON CONFLICT DO NOTHING; END;
CREATE TRIGGER finding_text_removed AFTER DELETE ON finding WHEN typeof(old.value) = 'text'
BEGIN INSERT INTO stale_search_text SELECT id FROM file WHERE picture_id = old.picture_id ON CONFLICT DO NOTHING; END;
CREATE TRIGGER text_descriptor_changed AFTER UPDATE OF status ON descriptor
WHEN old.status != new.status AND json_extract(new.declaration, '$.scope') IN ('TextLines', 'Attributes')
BEGIN
    INSERT INTO stale_search_text SELECT f.id FROM finding CROSS JOIN file f USING (picture_id)
    WHERE descriptor = new.name AND typeof(value) = 'text' ON CONFLICT DO NOTHING;
END;

CREATE TABLE saved_search (
    key   TEXT PRIMARY KEY, -- the name, case-folded
    name  TEXT NOT NULL,
    query TEXT NOT NULL
) WITHOUT ROWID;

INSERT INTO stale_search_text SELECT id FROM file WHERE picture_id IS NOT NULL;

DROP VIEW photos;
CREATE VIEW photos AS
SELECT f.id, f.path, p.width, p.height, f.taken_at, f.latitude, f.longitude, f.camera, f.online,
       f.title, f.caption, f.rating, f.picture_id,
       CAST('photo' AS TEXT) AS media_type, CAST(NULL AS REAL) AS duration_seconds,
       f.size_bytes, f.lens, f.iso, f.f_number, f.exposure_seconds, f.focal_length_mm,
       coalesce(f.city, (SELECT value FROM active_finding
                         WHERE picture_id = p.id AND scope = 'Attributes' AND name = 'city')) AS city,
       coalesce(f.admin_region, (SELECT value FROM active_finding
                                 WHERE picture_id = p.id AND scope = 'Attributes' AND name = 'admin_region')) AS admin_region,
       coalesce(f.country, (SELECT value FROM active_finding
                            WHERE picture_id = p.id AND scope = 'Attributes' AND name = 'country')) AS country,
       p.sharpness,
       CASE WHEN p.is_unstacked THEN NULL
            WHEN EXISTS (SELECT 1 FROM file WHERE picture_id = p.id AND id != f.id)
              OR EXISTS (SELECT 1 FROM picture other WHERE stack_id = p.stack_id AND id != p.id
                                                       AND NOT is_unstacked AND deleted_at IS NULL)
            THEN coalesce(p.stack_id, p.id) END AS stack_id,
       coalesce(f.taken_at, strftime('%Y-%m-%dT%H:%M:%S', f.modified, 'unixepoch', 'localtime')) AS date
FROM file f JOIN picture p ON p.id = f.picture_id;

CREATE VIEW saved_searches AS SELECT name, query FROM saved_search;
