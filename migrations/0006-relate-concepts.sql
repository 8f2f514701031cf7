-- Format 6: the hierarchy, propagation and merges of concepts, the paths of keywords, and the regions of predictions.
-- `Keywords::create_nodes_for_stored_keywords` then fills `keyword_node` and `file_keyword`.

ALTER TABLE concept ADD COLUMN propagation TEXT NOT NULL DEFAULT 'auto' CHECK (propagation IN ('auto', 'on', 'off'));
ALTER TABLE concept ADD COLUMN built_in_ancestors TEXT;
ALTER TABLE prediction ADD COLUMN region TEXT;
UPDATE concept SET built_in_ancestors = '[]' WHERE built_in IS NOT NULL;
DELETE FROM state WHERE key = 'vocabulary';
INSERT INTO state VALUES ('stalehierarchy', 1);

DROP VIEW effective_annotation;
DROP TRIGGER label_added;
DROP TRIGGER label_changed;
DROP TRIGGER label_removed;
DROP TRIGGER keyword_added;
DROP TRIGGER keyword_removed;
DROP VIEW concepts;
DROP VIEW block_annotations;
DROP VIEW suggestions;
DROP VIEW regions;

CREATE TABLE concept_ancestor (
    concept_id  INTEGER NOT NULL REFERENCES concept ON DELETE CASCADE,
    ancestor_id INTEGER NOT NULL REFERENCES concept ON DELETE CASCADE,
    distance    INTEGER NOT NULL, -- 1 for the parent
    is_implied  INTEGER NOT NULL, -- a positive label for the concept annotates the ancestor
    PRIMARY KEY (concept_id, ancestor_id)
) WITHOUT ROWID;
CREATE INDEX concept_by_ancestor ON concept_ancestor (ancestor_id);

CREATE TABLE concept_merge (
    id             INTEGER PRIMARY KEY,
    destination_id INTEGER NOT NULL REFERENCES concept ON DELETE CASCADE,
    is_nested      INTEGER NOT NULL DEFAULT 0, -- its destination has since been merged into `destination_id`
    record         TEXT NOT NULL,              -- JSON: both concepts before the merge
    history        TEXT NOT NULL               -- JSON: the source's rows of `training_run`
);

CREATE TABLE merged_label (
    merge_id   INTEGER NOT NULL REFERENCES concept_merge ON DELETE CASCADE,
    picture_id INTEGER NOT NULL REFERENCES picture ON DELETE CASCADE,
    is_source  INTEGER NOT NULL,
    whole      INTEGER,
    yes_blocks INTEGER NOT NULL,
    no_blocks  INTEGER NOT NULL,
    given_at   REAL NOT NULL,
    PRIMARY KEY (merge_id, picture_id, is_source)
) WITHOUT ROWID;
CREATE INDEX merged_label_by_picture ON merged_label (picture_id);

CREATE TABLE keyword_node (
    id         INTEGER PRIMARY KEY,
    path       TEXT NOT NULL, -- JSON: the names from the root to this level
    role       TEXT NOT NULL CHECK (role IN ('leaf', 'heading', 'region')),
    word       TEXT NOT NULL, -- the last name, case-folded
    concept_id INTEGER REFERENCES concept, -- NULL only until the inserting transaction assigns it
    UNIQUE (path, role)
);
CREATE INDEX keyword_node_by_word ON keyword_node (word);
CREATE INDEX keyword_node_by_concept ON keyword_node (concept_id);

CREATE TABLE file_keyword (
    node_id    INTEGER NOT NULL REFERENCES keyword_node,
    file_id    INTEGER NOT NULL REFERENCES file ON DELETE CASCADE,
    yes_blocks INTEGER NOT NULL,
    PRIMARY KEY (node_id, file_id)
) WITHOUT ROWID;
CREATE INDEX file_keyword_by_file ON file_keyword (file_id);
CREATE TRIGGER file_keyword_removed AFTER DELETE ON file_keyword
WHEN NOT EXISTS (SELECT 1 FROM file_keyword WHERE node_id = old.node_id)
BEGIN DELETE FROM keyword_node WHERE id = old.node_id; END;

CREATE VIEW label_implication AS
SELECT ancestor_id AS concept_id, picture_id, source
FROM effective_label l CROSS JOIN concept_ancestor a ON a.concept_id = l.concept_id
WHERE present AND is_implied;

CREATE TABLE implied_label (
    picture_id INTEGER NOT NULL,
    concept_id INTEGER NOT NULL,
    source     TEXT NOT NULL,
    PRIMARY KEY (picture_id, concept_id)
) WITHOUT ROWID;
CREATE TRIGGER refresh_implied_labels INSTEAD OF INSERT ON label_implication
BEGIN
    DELETE FROM implied_label WHERE picture_id = new.picture_id;
    INSERT INTO implied_label SELECT new.picture_id, concept_id, max(source) FROM label_implication
    WHERE picture_id = new.picture_id GROUP BY concept_id;
END;

CREATE VIEW implied_rejection AS
SELECT a.concept_id, picture_id, ancestor_id FROM concept_ancestor a CROSS JOIN label l ON l.concept_id = a.ancestor_id
WHERE l.present = 0;

CREATE VIEW effective_annotation AS
SELECT concept_id, picture_id, CAST(1 AS REAL) AS confidence, source FROM effective_label WHERE present
UNION ALL
SELECT concept_id, picture_id, CAST(1 AS REAL), source FROM implied_label i
WHERE NOT EXISTS (SELECT 1 FROM label l
                  WHERE (l.concept_id, l.picture_id) = (i.concept_id, i.picture_id) AND l.present IS NOT NULL)
  AND NOT EXISTS (SELECT 1 FROM keyword k WHERE (k.concept_id, k.picture_id) = (i.concept_id, i.picture_id))
UNION ALL
SELECT concept_id, picture_id, confidence, source FROM prediction p JOIN model USING (concept_id)
WHERE annotates
  AND NOT EXISTS (SELECT 1 FROM label l
                  WHERE (l.concept_id, l.picture_id) = (p.concept_id, p.picture_id) AND l.present IS NOT NULL)
  AND NOT EXISTS (SELECT 1 FROM keyword k WHERE (k.concept_id, k.picture_id) = (p.concept_id, p.picture_id))
  AND NOT EXISTS (SELECT 1 FROM implied_label i WHERE (i.concept_id, i.picture_id) = (p.concept_id, p.picture_id))
  AND NOT EXISTS (SELECT 1 FROM implied_rejection r WHERE (r.concept_id, r.picture_id) = (p.concept_id, p.picture_id))
UNION ALL
SELECT concept_id, picture_id, confidence, CAST('plugin' AS TEXT) FROM best_tag t
WHERE confidence >= 0.5
  AND NOT EXISTS (SELECT 1 FROM label l
                  WHERE (l.concept_id, l.picture_id) = (t.concept_id, t.picture_id) AND l.present IS NOT NULL)
  AND NOT EXISTS (SELECT 1 FROM keyword k WHERE (k.concept_id, k.picture_id) = (t.concept_id, t.picture_id))
  AND NOT EXISTS (SELECT 1 FROM implied_label i WHERE (i.concept_id, i.picture_id) = (t.concept_id, t.picture_id))
  AND NOT EXISTS (SELECT 1 FROM implied_rejection r WHERE (r.concept_id, r.picture_id) = (t.concept_id, t.picture_id))
  AND NOT EXISTS (SELECT 1 FROM prediction p
                  WHERE (p.concept_id, p.picture_id) = (t.concept_id, t.picture_id) AND annotates);
CREATE TRIGGER refresh_annotation INSTEAD OF INSERT ON effective_annotation
BEGIN
    DELETE FROM annotation
    WHERE concept_id = new.concept_id AND file_id IN (SELECT id FROM file WHERE picture_id = new.picture_id);
    INSERT INTO annotation SELECT id, concept_id, confidence, source FROM effective_annotation c CROSS JOIN file f
    WHERE c.concept_id = new.concept_id AND c.picture_id = new.picture_id AND f.picture_id = new.picture_id;
END;
CREATE TRIGGER implied_label_added AFTER INSERT ON implied_label
BEGIN INSERT INTO effective_annotation (concept_id, picture_id) VALUES (new.concept_id, new.picture_id); END;
CREATE TRIGGER implied_label_removed AFTER DELETE ON implied_label
BEGIN INSERT INTO effective_annotation (concept_id, picture_id) VALUES (old.concept_id, old.picture_id); END;
CREATE TRIGGER ancestor_removed AFTER DELETE ON concept WHEN old.built_in_ancestors IS NOT NULL
BEGIN DELETE FROM implied_label WHERE concept_id = old.id; END;
CREATE TRIGGER refresh_descendants INSTEAD OF INSERT ON implied_rejection
WHEN EXISTS (SELECT 1 FROM concept_ancestor WHERE ancestor_id = new.ancestor_id)
BEGIN
    INSERT INTO effective_annotation (concept_id, picture_id)
    SELECT concept_id, new.picture_id
    FROM (SELECT concept_id FROM prediction WHERE picture_id = new.picture_id
          UNION SELECT concept_id FROM finding WHERE picture_id = new.picture_id)
    CROSS JOIN concept_ancestor USING (concept_id) WHERE ancestor_id = new.ancestor_id;
END;
CREATE TRIGGER label_added AFTER INSERT ON label
BEGIN
    UPDATE state SET value = value + 1 WHERE key IN ('inputs', 'labels');
    INSERT INTO effective_annotation (concept_id, picture_id) VALUES (new.concept_id, new.picture_id);
    INSERT INTO label_implication (picture_id) SELECT new.picture_id FROM concept_ancestor
    WHERE concept_id = new.concept_id AND is_implied LIMIT 1;
    INSERT INTO implied_rejection (ancestor_id, picture_id) SELECT new.concept_id, new.picture_id
    WHERE new.present = 0;
END;
CREATE TRIGGER label_changed AFTER UPDATE ON label
BEGIN
    UPDATE state SET value = value + 1 WHERE key IN ('inputs', 'labels');
    INSERT INTO effective_annotation (concept_id, picture_id) VALUES (new.concept_id, new.picture_id);
    INSERT INTO label_implication (picture_id) SELECT new.picture_id FROM concept_ancestor
    WHERE concept_id = new.concept_id AND is_implied LIMIT 1;
    INSERT INTO implied_rejection (ancestor_id, picture_id) SELECT new.concept_id, new.picture_id
    WHERE 0 IN (old.present, new.present);
END;
CREATE TRIGGER label_removed AFTER DELETE ON label
BEGIN
    UPDATE state SET value = value + 1 WHERE key IN ('inputs', 'labels');
    INSERT INTO effective_annotation (concept_id, picture_id) VALUES (old.concept_id, old.picture_id);
    INSERT INTO label_implication (picture_id) SELECT old.picture_id FROM concept_ancestor
    WHERE concept_id = old.concept_id AND is_implied LIMIT 1;
    INSERT INTO implied_rejection (ancestor_id, picture_id) SELECT old.concept_id, old.picture_id
    WHERE old.present = 0;
END;
CREATE TRIGGER keyword_added AFTER INSERT ON keyword
BEGIN
    UPDATE state SET value = value + 1 WHERE key = 'inputs';
    INSERT INTO effective_annotation (concept_id, picture_id) VALUES (new.concept_id, new.picture_id);
    INSERT INTO label_implication (picture_id) SELECT new.picture_id FROM concept_ancestor
    WHERE concept_id = new.concept_id AND is_implied LIMIT 1;
END;
CREATE TRIGGER keyword_removed AFTER DELETE ON keyword
BEGIN
    UPDATE state SET value = value + 1 WHERE key = 'inputs';
    INSERT INTO effective_annotation (concept_id, picture_id) VALUES (old.concept_id, old.picture_id);
    INSERT INTO label_implication (picture_id) SELECT old.picture_id FROM concept_ancestor
    WHERE concept_id = old.concept_id AND is_implied LIMIT 1;
END;
CREATE TRIGGER hierarchy_extended AFTER INSERT ON concept
BEGIN UPDATE state SET value = 1 WHERE key = 'stalehierarchy'; END;
CREATE TRIGGER hierarchy_changed AFTER UPDATE ON concept
BEGIN UPDATE state SET value = 1 WHERE key = 'stalehierarchy'; END;
CREATE TRIGGER keyword_node_assigned AFTER UPDATE ON keyword_node
BEGIN UPDATE state SET value = iif(key = 'inputs', value + 1, 1) WHERE key IN ('inputs', 'stalehierarchy'); END;
CREATE TRIGGER keyword_node_removed AFTER DELETE ON keyword_node
BEGIN UPDATE state SET value = iif(key = 'inputs', value + 1, 1) WHERE key IN ('inputs', 'stalehierarchy'); END;

CREATE VIEW concepts AS
SELECT c.name,
       (SELECT count(*) FROM label l JOIN picture p ON p.id = l.picture_id
        WHERE l.concept_id = c.id AND l.present AND p.deleted_at IS NULL)
       + (SELECT count(DISTINCT picture_id) FROM keyword k
          WHERE k.concept_id = c.id
            AND NOT EXISTS (SELECT 1 FROM label l WHERE (l.concept_id, l.picture_id) = (c.id, k.picture_id)
                                                    AND l.present IS NOT NULL)) AS positives,
       (SELECT count(*) FROM label l JOIN picture p ON p.id = l.picture_id
        WHERE l.concept_id = c.id AND NOT l.present AND p.deleted_at IS NULL) AS negatives,
       m.iap,
       CASE WHEN m.withheld IS NOT NULL THEN 'withheld'
            WHEN m.source IS NOT NULL THEN m.source
            WHEN c.id IN (SELECT id FROM tag_concept) THEN 'plugin'
            ELSE 'waiting' END AS state,
       m.withheld AS reason,
       c.built_in IS NOT NULL AS built_in,
       m.learned_at,
       (SELECT name FROM concept_ancestor CROSS JOIN concept ON id = ancestor_id
        WHERE concept_id = c.id AND distance = 1) AS parent,
       c.propagation
FROM concept c LEFT JOIN model m ON m.concept_id = c.id
WHERE NOT c.removed;

CREATE VIEW block_annotations AS
SELECT f.id AS photo_id, f.path, c.name AS concept, CAST(b.key AS INTEGER) AS block, b.value AS distance
FROM prediction p JOIN concept c ON c.id = p.concept_id JOIN file f USING (picture_id), json_each(p.blocks) b
WHERE NOT EXISTS (SELECT 1 FROM label l WHERE (l.concept_id, l.picture_id) = (p.concept_id, p.picture_id)
                                          AND (l.present = 0 OR l.no_blocks >> CAST(b.key AS INTEGER) & 1))
  AND (NOT EXISTS (SELECT 1 FROM implied_rejection r WHERE (r.concept_id, r.picture_id) = (p.concept_id, p.picture_id))
       OR EXISTS (SELECT 1 FROM annotation a WHERE (a.file_id, a.concept_id) = (f.id, p.concept_id)));

CREATE VIEW suggestions AS
SELECT f.id AS photo_id, f.path, concept, confidence
FROM (SELECT c.name AS concept, picture_id, max(confidence) AS confidence,
             row_number() OVER (PARTITION BY c.name ORDER BY max(confidence) DESC, picture_id) AS rank
      FROM (SELECT concept_id, picture_id, confidence FROM suggestion
            UNION ALL
            SELECT concept_id, picture_id, confidence FROM concept c CROSS JOIN finding
            WHERE finding.id IN (SELECT id FROM active_finding t
                                 WHERE concept_id = c.id AND confidence < 0.5
                                   AND NOT EXISTS (SELECT 1 FROM label l
                                                   WHERE (l.concept_id, l.picture_id) = (c.id, t.picture_id))
                                 ORDER BY confidence DESC LIMIT 100)) s
      JOIN concept c ON c.id = s.concept_id
      WHERE NOT c.removed
        AND EXISTS (SELECT 1 FROM file f WHERE f.picture_id = s.picture_id
                    AND NOT EXISTS (SELECT 1 FROM annotation a WHERE (a.file_id, a.concept_id) = (f.id, c.id)))
        AND NOT EXISTS (SELECT 1 FROM label l
                        WHERE (l.concept_id, l.picture_id) = (c.id, s.picture_id) AND l.present IS NOT NULL)
        AND NOT EXISTS (SELECT 1 FROM implied_rejection r WHERE (r.concept_id, r.picture_id) = (c.id, s.picture_id))
      GROUP BY c.name, picture_id)
JOIN file f USING (picture_id)
WHERE rank <= 100;

CREATE VIEW regions AS
SELECT f.id AS photo_id, f.path, c.name AS concept, x, y, width, height, confidence, descriptor, encoding, vector
FROM active_finding r JOIN file f USING (picture_id) LEFT JOIN concept c ON c.id = concept_id
WHERE scope = 'Regions'
   OR x IS NOT NULL AND confidence >= 0.5 AND NOT c.removed
      AND EXISTS (SELECT 1 FROM annotation a WHERE (a.file_id, a.concept_id) = (f.id, c.id))
UNION ALL
SELECT f.id, f.path, c.name, CAST(json_extract(region, '$[0]') AS REAL), CAST(json_extract(region, '$[1]') AS REAL),
       CAST(json_extract(region, '$[2]') AS REAL), CAST(json_extract(region, '$[3]') AS REAL), a.confidence,
       CAST(NULL AS TEXT), CAST(NULL AS TEXT), CAST(NULL AS BLOB)
FROM annotation a JOIN file f ON f.id = a.file_id JOIN concept c ON c.id = a.concept_id
CROSS JOIN prediction p ON (p.concept_id, p.picture_id) = (a.concept_id, f.picture_id)
WHERE region IS NOT NULL AND NOT c.removed;

INSERT INTO sqlite_stat1 VALUES
    ('concept_ancestor', 'concept_ancestor', '5000 2 1'),
    ('concept_ancestor', 'concept_by_ancestor', '5000 20');

-- Earlier models have another layout. Their predictions stay until the next training replaces them.
UPDATE model SET inputs = 0, body = x'';
