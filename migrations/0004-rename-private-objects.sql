-- Format 4: standard names for private columns and views. No public view changes.

ALTER TABLE file RENAME COLUMN stamp TO stat_hash;
ALTER TABLE picture RENAME COLUMN gone_at TO deleted_at;
ALTER TABLE plugin RENAME COLUMN trouble TO error_message;

-- SQLite cannot rename a view, so these and all that refers to them are created again.
DROP VIEW labels;
DROP VIEW conclusion;
DROP VIEW verdict;
DROP TRIGGER prediction_added;
DROP TRIGGER prediction_removed;
DROP TRIGGER label_added;
DROP TRIGGER label_changed;
DROP TRIGGER label_removed;
DROP TRIGGER keyword_added;
DROP TRIGGER keyword_removed;
DROP TRIGGER file_read;

CREATE VIEW effective_label AS
SELECT concept_id, picture_id, present, CAST('user' AS TEXT) AS source FROM label WHERE present IS NOT NULL
UNION ALL
SELECT concept_id, picture_id, CAST(1 AS INTEGER), CAST('keyword' AS TEXT) FROM keyword k
WHERE NOT EXISTS (SELECT 1 FROM label l
                  WHERE (l.concept_id, l.picture_id) = (k.concept_id, k.picture_id) AND l.present IS NOT NULL)
  AND NOT EXISTS (SELECT 1 FROM keyword twin
                  WHERE (twin.concept_id, twin.picture_id) = (k.concept_id, k.picture_id) AND twin.file_id < k.file_id);
CREATE VIEW effective_annotation AS
SELECT concept_id, picture_id, CAST(1 AS REAL) AS confidence, source FROM effective_label WHERE present
UNION ALL
SELECT concept_id, picture_id, confidence, source FROM prediction p JOIN model USING (concept_id)
WHERE annotates
  AND NOT EXISTS (SELECT 1 FROM label l
                  WHERE (l.concept_id, l.picture_id) = (p.concept_id, p.picture_id) AND l.present IS NOT NULL)
  AND NOT EXISTS (SELECT 1 FROM keyword k WHERE (k.concept_id, k.picture_id) = (p.concept_id, p.picture_id));
CREATE VIEW labels AS
SELECT f.id AS photo_id, f.path, c.name AS concept, l.present, l.block, l.origin
FROM (SELECT concept_id, picture_id, whole AS present, NULL AS block, 'user' AS origin
      FROM label WHERE whole IS NOT NULL
      UNION ALL
      SELECT concept_id, picture_id, CAST(yes_blocks >> block & 1 AS INTEGER), +block, 'user'
      FROM label JOIN block_number WHERE yes_blocks | no_blocks AND (yes_blocks | no_blocks) >> block & 1
      UNION ALL
      SELECT concept_id, picture_id, present, NULL, 'keyword' FROM effective_label WHERE source = 'keyword'
      UNION ALL
      SELECT concept_id, picture_id, CAST(1 AS INTEGER), +block, 'keyword'
      FROM keyword k JOIN block_number
      WHERE yes_blocks AND yes_blocks >> block & 1
        AND NOT EXISTS (SELECT 1 FROM keyword twin
                        WHERE (twin.concept_id, twin.picture_id) = (k.concept_id, k.picture_id)
                          AND twin.file_id < k.file_id AND twin.yes_blocks >> block & 1)
        AND NOT EXISTS (SELECT 1 FROM label l WHERE (l.concept_id, l.picture_id) = (k.concept_id, k.picture_id)
                                                AND (l.whole = 0 OR l.yes_blocks | l.no_blocks))) l
JOIN concept c ON c.id = l.concept_id JOIN file f USING (picture_id)
WHERE NOT c.removed;

CREATE TRIGGER refresh_annotation INSTEAD OF INSERT ON effective_annotation
BEGIN
    DELETE FROM annotation
    WHERE concept_id = new.concept_id AND file_id IN (SELECT id FROM file WHERE picture_id = new.picture_id);
    INSERT INTO annotation SELECT id, concept_id, confidence, source FROM effective_annotation c CROSS JOIN file f
    WHERE c.concept_id = new.concept_id AND c.picture_id = new.picture_id AND f.picture_id = new.picture_id;
END;
CREATE TRIGGER prediction_added AFTER INSERT ON prediction WHEN new.annotates
BEGIN INSERT INTO effective_annotation (concept_id, picture_id) VALUES (new.concept_id, new.picture_id); END;
CREATE TRIGGER prediction_removed AFTER DELETE ON prediction WHEN old.annotates
BEGIN INSERT INTO effective_annotation (concept_id, picture_id) VALUES (old.concept_id, old.picture_id); END;
CREATE TRIGGER label_added AFTER INSERT ON label
BEGIN
    UPDATE state SET value = value + 1 WHERE key IN ('inputs', 'labels');
    INSERT INTO effective_annotation (concept_id, picture_id) VALUES (new.concept_id, new.picture_id);
END;
CREATE TRIGGER label_changed AFTER UPDATE ON label
BEGIN
    UPDATE state SET value = value + 1 WHERE key IN ('inputs', 'labels');
    INSERT INTO effective_annotation (concept_id, picture_id) VALUES (new.concept_id, new.picture_id);
END;
CREATE TRIGGER label_removed AFTER DELETE ON label
BEGIN
    UPDATE state SET value = value + 1 WHERE key IN ('inputs', 'labels');
    INSERT INTO effective_annotation (concept_id, picture_id) VALUES (old.concept_id, old.picture_id);
END;
CREATE TRIGGER keyword_added AFTER INSERT ON keyword
BEGIN
    UPDATE state SET value = value + 1 WHERE key = 'inputs';
    INSERT INTO effective_annotation (concept_id, picture_id) VALUES (new.concept_id, new.picture_id);
END;
CREATE TRIGGER keyword_removed AFTER DELETE ON keyword
BEGIN
    UPDATE state SET value = value + 1 WHERE key = 'inputs';
    INSERT INTO effective_annotation (concept_id, picture_id) VALUES (old.concept_id, old.picture_id);
END;
CREATE TRIGGER file_read AFTER UPDATE OF picture_id ON file WHEN old.picture_id IS NOT new.picture_id
BEGIN
    UPDATE state SET value = value + (new.picture_id IS NOT NULL) - (old.picture_id IS NOT NULL) WHERE key = 'photos';
    UPDATE root SET photos = photos + (new.picture_id IS NOT NULL) - (old.picture_id IS NOT NULL)
    WHERE substr(new.path, 1, length(prefix)) = prefix;
    DELETE FROM annotation WHERE file_id = new.id;
    INSERT INTO annotation SELECT new.id, concept_id, confidence, source FROM effective_annotation WHERE picture_id = new.picture_id;
    UPDATE picture SET deleted_at = unixepoch(), last_path = old.path
    WHERE id = old.picture_id AND NOT EXISTS (SELECT 1 FROM file WHERE picture_id = old.picture_id);
    UPDATE state SET value = value + 1 WHERE key = 'revision';
    UPDATE picture SET deleted_at = NULL, last_path = NULL, revision = (SELECT value FROM state WHERE key = 'revision')
    WHERE id = new.picture_id AND deleted_at IS NOT NULL;
END;
