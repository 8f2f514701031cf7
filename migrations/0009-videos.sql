-- Format 9: videos and their frames. Every file is then read again, since `READER_VERSION` has changed.

ALTER TABLE file ADD COLUMN utc_offset_seconds INTEGER;
ALTER TABLE file ADD COLUMN content_identifier TEXT;
CREATE INDEX file_by_identifier ON file (content_identifier) WHERE content_identifier IS NOT NULL;
ALTER TABLE finding ADD COLUMN video_offset_seconds REAL;
ALTER TABLE prediction ADD COLUMN video_offset_seconds REAL;
ALTER TABLE face ADD COLUMN video_offset_seconds REAL;

CREATE TABLE video (
    file_id            INTEGER PRIMARY KEY REFERENCES file ON DELETE CASCADE,
    awaits_ffmpeg      INTEGER NOT NULL DEFAULT 0,
    duration_seconds   REAL,
    taken_at           TEXT, -- as it was read; `file.taken_at` follows the photos around it
    ambiguous_time     TEXT, -- the stored time, if that may be either UTC or local time
    is_probably_local  INTEGER NOT NULL DEFAULT 0,
    content_identifier TEXT,
    still_id           INTEGER -- the file of its Live Photo; it then has no picture of its own
);
CREATE INDEX waiting_video ON video (file_id) WHERE awaits_ffmpeg;
CREATE INDEX video_by_still ON video (still_id) WHERE still_id IS NOT NULL;

CREATE TABLE frame (
    picture_id     INTEGER PRIMARY KEY,
    video_id       INTEGER NOT NULL REFERENCES picture ON DELETE CASCADE,
    offset_seconds REAL NOT NULL
);
CREATE INDEX frame_by_video ON frame (video_id, offset_seconds);
CREATE TRIGGER frame_removed AFTER DELETE ON frame WHEN old.picture_id != old.video_id
BEGIN DELETE FROM picture WHERE id = old.picture_id; END;

DROP VIEW photos;
CREATE VIEW photos AS
SELECT f.id, f.path, p.width, p.height, f.taken_at, f.latitude, f.longitude, f.camera, f.online,
       f.title, f.caption, f.rating, f.picture_id,
       CAST(iif(f.id IN (SELECT file_id FROM video), 'video', 'photo') AS TEXT) AS media_type,
       (SELECT duration_seconds FROM video WHERE file_id = f.id) AS duration_seconds,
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
       coalesce(f.taken_at, strftime('%Y-%m-%dT%H:%M:%S', f.modified, 'unixepoch', 'localtime')) AS date,
       (SELECT m.path FROM video CROSS JOIN file m ON m.id = file_id WHERE still_id = f.id) AS live_video_path
FROM file f JOIN picture p ON p.id = f.picture_id;

DROP VIEW annotations;
CREATE VIEW annotations AS
SELECT a.file_id AS photo_id, f.path, c.name AS concept, a.confidence, a.source,
       CASE WHEN f.id NOT IN (SELECT file_id FROM video) THEN NULL
            WHEN a.source = 'plugin' THEN (SELECT video_offset_seconds FROM active_finding t
                                           WHERE concept_id = c.id AND picture_id = f.picture_id AND +t.confidence = a.confidence)
            ELSE (SELECT video_offset_seconds FROM prediction WHERE concept_id = c.id AND picture_id = f.picture_id)
            END AS video_offset_seconds
FROM annotation a JOIN concept c ON c.id = a.concept_id JOIN file f ON f.id = a.file_id
WHERE NOT c.removed;

DROP VIEW tags;
CREATE VIEW tags AS
SELECT f.id AS photo_id, f.path, c.name AS concept, confidence, descriptor, video_offset_seconds
FROM active_finding JOIN concept c ON c.id = concept_id JOIN file f USING (picture_id)
WHERE NOT c.removed;

DROP VIEW regions;
CREATE VIEW regions AS
SELECT f.id AS photo_id, f.path, c.name AS concept, x, y, width, height, confidence, descriptor, encoding, vector,
       video_offset_seconds
FROM active_finding r JOIN file f USING (picture_id) LEFT JOIN concept c ON c.id = concept_id
WHERE scope = 'Regions'
   OR x IS NOT NULL AND confidence >= 0.5 AND NOT c.removed
      AND EXISTS (SELECT 1 FROM annotation a WHERE (a.file_id, a.concept_id) = (f.id, c.id))
UNION ALL
SELECT f.id, f.path, c.name, CAST(json_extract(region, '$[0]') AS REAL), CAST(json_extract(region, '$[1]') AS REAL),
       CAST(json_extract(region, '$[2]') AS REAL), CAST(json_extract(region, '$[3]') AS REAL), a.confidence,
       CAST(NULL AS TEXT), CAST(NULL AS TEXT), CAST(NULL AS BLOB), video_offset_seconds
FROM annotation a JOIN file f ON f.id = a.file_id JOIN concept c ON c.id = a.concept_id
CROSS JOIN prediction p ON (p.concept_id, p.picture_id) = (a.concept_id, f.picture_id)
WHERE region IS NOT NULL AND NOT c.removed;

DROP VIEW text_lines;
CREATE VIEW text_lines AS
SELECT f.id AS photo_id, f.path, CAST(value AS TEXT) AS text, x, y, width, height, confidence, descriptor,
       t.id AS line_id, video_offset_seconds
FROM active_finding t JOIN file f USING (picture_id)
WHERE scope = 'TextLines';

DROP VIEW attributes;
CREATE VIEW attributes AS
SELECT f.id AS photo_id, f.path, name, value, descriptor, video_offset_seconds
FROM active_finding JOIN file f USING (picture_id)
WHERE scope = 'Attributes';

DROP VIEW faces;
CREATE VIEW faces AS
SELECT f.id AS photo_id, f.path, x, y, width, height, person_id, c.name, source,
       CASE WHEN source IS NOT NULL THEN confidence END AS confidence, quality, a.id AS face_id, video_offset_seconds
FROM face a JOIN file f USING (picture_id) LEFT JOIN person p ON p.id = person_id LEFT JOIN concept c ON c.id = concept_id
WHERE (SELECT value FROM state WHERE key = 'facedescriptor');
