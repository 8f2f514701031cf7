-- Format 3: the config's path, two versions of a descriptor, picture signatures, retries and the erasure queues.

CREATE TABLE config_file (
    id            INTEGER PRIMARY KEY CHECK (id = 1),
    path          TEXT, -- NULL for the default settings
    error_message TEXT  -- why the daemon could not reload it
);

CREATE TABLE signature (
    picture_id INTEGER PRIMARY KEY REFERENCES picture ON DELETE CASCADE,
    luma       BLOB NOT NULL
);

CREATE TABLE removed_picture (
    picture_id INTEGER PRIMARY KEY REFERENCES picture ON DELETE CASCADE
);
INSERT INTO removed_picture SELECT id FROM picture WHERE gone_at IS NOT NULL;

CREATE TABLE old_content AS SELECT * FROM content;
DROP TABLE content;
CREATE TABLE content (
    file_hash        BLOB NOT NULL,
    decoding_variant INTEGER NOT NULL, -- the same bytes give other pixels after a decoder fix or a sidecar's rotation
    picture_id       INTEGER NOT NULL REFERENCES picture ON DELETE CASCADE,
    PRIMARY KEY (file_hash, decoding_variant)
) WITHOUT ROWID;
CREATE INDEX content_by_picture ON content (picture_id);
INSERT INTO content SELECT file_hash, 0, picture_id FROM old_content;
DROP TABLE old_content;

ALTER TABLE picture ADD COLUMN is_erased INTEGER AS (gone_at IS NOT NULL AND last_path IS NULL);
DROP INDEX picture_gone;
CREATE INDEX picture_gone ON picture (last_path) WHERE gone_at IS NOT NULL;

ALTER TABLE file ADD COLUMN rejections TEXT;
ALTER TABLE file ADD COLUMN needs_reread INTEGER NOT NULL DEFAULT 0;
ALTER TABLE file ADD COLUMN failure_count INTEGER NOT NULL DEFAULT 0;
ALTER TABLE file ADD COLUMN retry_at INTEGER;
CREATE INDEX file_by_retry_time ON file (retry_at) WHERE retry_at IS NOT NULL;
UPDATE file SET retry_at = 0 WHERE id IN (SELECT file_id FROM problem);

CREATE TABLE orphan_directory (
    path TEXT PRIMARY KEY
) WITHOUT ROWID;
INSERT INTO orphan_directory
SELECT folder FROM file WHERE exported IS NOT NULL
UNION SELECT rtrim(last_path, replace(last_path, '/', '')) FROM picture WHERE last_path IS NOT NULL;

-- Features and models refer to descriptors by id, so the ids and their sequence are kept.
CREATE TABLE old_descriptor AS SELECT * FROM descriptor;
UPDATE sqlite_sequence SET name = 'old_descriptor' WHERE name = 'descriptor';
DROP TABLE descriptor;
CREATE TABLE descriptor (
    id          INTEGER PRIMARY KEY AUTOINCREMENT, -- a new version or codebook is a new row
    name        TEXT NOT NULL,
    version     TEXT NOT NULL,
    plugin      TEXT NOT NULL,
    declaration TEXT NOT NULL, -- JSON
    dimension   INTEGER NOT NULL,
    status      TEXT NOT NULL DEFAULT 'active' CHECK (status IN ('active', 'pending', 'retired', 'inactive')),
    seconds     REAL NOT NULL DEFAULT 0, -- spent on so many photos
    photos      INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX active_descriptor ON descriptor (name) WHERE status = 'active';
UPDATE sqlite_sequence SET name = 'descriptor' WHERE name = 'old_descriptor';
INSERT INTO descriptor
SELECT id, name, version, plugin, declaration, dimension, iif(active, 'active', 'inactive'), seconds, photos
FROM old_descriptor;
DROP TABLE old_descriptor;
CREATE TRIGGER descriptor_removed AFTER DELETE ON descriptor
BEGIN DELETE FROM feature WHERE id >= old.id << 32 AND id < (old.id + 1) << 32; END;

CREATE TABLE awaited_feature (
    picture_id    INTEGER NOT NULL REFERENCES picture ON DELETE CASCADE,
    descriptor_id INTEGER NOT NULL REFERENCES descriptor ON DELETE CASCADE,
    PRIMARY KEY (picture_id, descriptor_id)
) WITHOUT ROWID;

CREATE TABLE name_vector (
    descriptor_id INTEGER NOT NULL REFERENCES descriptor ON DELETE CASCADE,
    name          TEXT NOT NULL,
    vector        BLOB NOT NULL,
    UNIQUE (descriptor_id, name)
);

INSERT INTO state
SELECT 'revision', max(coalesce(max(revision), 0), coalesce((SELECT value FROM state WHERE key = 'watermark'), 0))
FROM picture;

DROP TRIGGER file_read;
CREATE TRIGGER file_read AFTER UPDATE OF picture_id ON file WHEN old.picture_id IS NOT new.picture_id
BEGIN
    UPDATE state SET value = value + (new.picture_id IS NOT NULL) - (old.picture_id IS NOT NULL) WHERE key = 'photos';
    UPDATE root SET photos = photos + (new.picture_id IS NOT NULL) - (old.picture_id IS NOT NULL)
    WHERE substr(new.path, 1, length(prefix)) = prefix;
    DELETE FROM annotation WHERE file_id = new.id;
    INSERT INTO annotation SELECT new.id, concept_id, confidence, source FROM conclusion WHERE picture_id = new.picture_id;
    UPDATE picture SET gone_at = unixepoch(), last_path = old.path
    WHERE id = old.picture_id AND NOT EXISTS (SELECT 1 FROM file WHERE picture_id = old.picture_id);
    UPDATE state SET value = value + 1 WHERE key = 'revision';
    UPDATE picture SET gone_at = NULL, last_path = NULL, revision = (SELECT value FROM state WHERE key = 'revision')
    WHERE id = new.picture_id AND gone_at IS NOT NULL;
END;
DROP TRIGGER picture_removed;
CREATE TRIGGER picture_removed AFTER DELETE ON picture
BEGIN
    DELETE FROM feature WHERE id IN (SELECT d.id << 32 | old.id FROM descriptor d);
    UPDATE state SET value = value + 1 WHERE key = 'inputs';
END;
CREATE TRIGGER picture_lost_last_file AFTER UPDATE OF gone_at ON picture WHEN new.gone_at IS NOT NULL
BEGIN INSERT INTO removed_picture VALUES (new.id) ON CONFLICT DO NOTHING; END;
CREATE TRIGGER file_with_sidecar_removed AFTER DELETE ON file WHEN old.sidecars != '' OR old.exported IS NOT NULL
BEGIN INSERT INTO orphan_directory VALUES (old.folder) ON CONFLICT DO NOTHING; END;

DROP VIEW features;
CREATE VIEW features AS
SELECT f.id AS photo_id, d.name AS descriptor, d.version || coalesce('+' || b.hash, '') AS version, d.dimension,
       x.encoding, x.vector
FROM descriptor d JOIN file f CROSS JOIN feature x ON x.id = d.id << 32 | f.picture_id
LEFT JOIN codebook b ON b.descriptor_id = d.id
WHERE d.status = 'active' AND x.encoding NOT IN ('none', 'failed');
DROP VIEW expert_scores;
CREATE VIEW expert_scores AS
SELECT f.id AS photo_id, c.name AS concept, w.expert, json_extract(p.experts, '$[' || w.place || ']') AS score
FROM prediction p JOIN concept c ON c.id = p.concept_id JOIN file f USING (picture_id)
CROSS JOIN fusion_weight w ON w.concept_id = p.concept_id
WHERE w.place IS NOT NULL AND score IS NOT NULL;
