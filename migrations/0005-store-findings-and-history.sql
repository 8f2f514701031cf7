-- Format 5: plugins' findings, suggestions, the reasons for weights, and the history of trainings.

ALTER TABLE descriptor ADD COLUMN build_hash INTEGER;
CREATE INDEX descriptor_by_name ON descriptor (name, status);
ALTER TABLE fusion_weight ADD COLUMN auc REAL;
ALTER TABLE fusion_weight ADD COLUMN reason TEXT;
ALTER TABLE metric_weight ADD COLUMN reason TEXT;

CREATE TABLE finding (
    id         INTEGER PRIMARY KEY, -- in the order of reporting
    picture_id INTEGER NOT NULL REFERENCES picture ON DELETE CASCADE,
    descriptor TEXT NOT NULL,
    scope      TEXT NOT NULL CHECK (scope IN ('Regions', 'Tags', 'TextLines', 'Attributes')),
    concept_id INTEGER REFERENCES concept,
    name       TEXT,
    value,                          -- a text line, or an attribute's text or number
    confidence REAL,
    x          REAL,
    y          REAL,
    width      REAL,
    height     REAL,
    encoding   TEXT,
    vector     BLOB
);
CREATE INDEX finding_by_picture ON finding (picture_id, descriptor);
CREATE INDEX finding_by_concept ON finding (concept_id, picture_id) WHERE concept_id IS NOT NULL;
CREATE INDEX uncertain_tag ON finding (concept_id, confidence) WHERE concept_id IS NOT NULL AND confidence < 0.5;

CREATE VIEW active_finding AS
SELECT * FROM finding x
WHERE EXISTS (SELECT 1 FROM descriptor d WHERE d.name = x.descriptor AND status = 'active');

CREATE VIEW best_tag AS
SELECT concept_id, picture_id, confidence FROM active_finding x
WHERE concept_id IS NOT NULL
  AND NOT EXISTS (SELECT 1 FROM active_finding other
                  WHERE (other.concept_id, other.picture_id) = (x.concept_id, x.picture_id)
                    AND (other.confidence, other.id) > (x.confidence, x.id));

CREATE VIEW tag_concept AS
SELECT id FROM concept c
WHERE built_in IS NULL AND NOT added AND EXISTS (SELECT 1 FROM finding WHERE concept_id = c.id)
  AND NOT EXISTS (SELECT 1 FROM label WHERE concept_id = c.id) AND NOT EXISTS (SELECT 1 FROM keyword WHERE concept_id = c.id);

CREATE TABLE training_run (
    id               INTEGER PRIMARY KEY,
    concept_id       INTEGER NOT NULL REFERENCES concept ON DELETE CASCADE,
    trained_at       TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    trigger          TEXT NOT NULL,
    positive_count   INTEGER NOT NULL,
    negative_count   INTEGER NOT NULL,
    iap              REAL,
    annotation_count INTEGER NOT NULL,
    fusion_weights   TEXT NOT NULL, -- JSON
    metric_weights   TEXT NOT NULL  -- JSON
);
CREATE INDEX training_run_by_concept ON training_run (concept_id);

CREATE TABLE suggestion (
    concept_id INTEGER NOT NULL REFERENCES model ON DELETE CASCADE,
    picture_id INTEGER NOT NULL REFERENCES picture ON DELETE CASCADE,
    confidence REAL NOT NULL,
    PRIMARY KEY (concept_id, picture_id)
) WITHOUT ROWID;
CREATE INDEX suggestion_by_picture ON suggestion (picture_id);

DROP VIEW effective_annotation;
DROP VIEW concepts;
DROP VIEW experts;
DROP VIEW metric_weights;

CREATE VIEW effective_annotation AS
SELECT concept_id, picture_id, CAST(1 AS REAL) AS confidence, source FROM effective_label WHERE present
UNION ALL
SELECT concept_id, picture_id, confidence, source FROM prediction p JOIN model USING (concept_id)
WHERE annotates
  AND NOT EXISTS (SELECT 1 FROM label l
                  WHERE (l.concept_id, l.picture_id) = (p.concept_id, p.picture_id) AND l.present IS NOT NULL)
  AND NOT EXISTS (SELECT 1 FROM keyword k WHERE (k.concept_id, k.picture_id) = (p.concept_id, p.picture_id))
UNION ALL
SELECT concept_id, picture_id, confidence, CAST('plugin' AS TEXT) FROM best_tag t
WHERE confidence >= 0.5
  AND NOT EXISTS (SELECT 1 FROM label l
                  WHERE (l.concept_id, l.picture_id) = (t.concept_id, t.picture_id) AND l.present IS NOT NULL)
  AND NOT EXISTS (SELECT 1 FROM keyword k WHERE (k.concept_id, k.picture_id) = (t.concept_id, t.picture_id))
  AND NOT EXISTS (SELECT 1 FROM prediction p
                  WHERE (p.concept_id, p.picture_id) = (t.concept_id, t.picture_id) AND annotates);
CREATE TRIGGER refresh_annotation INSTEAD OF INSERT ON effective_annotation
BEGIN
    DELETE FROM annotation
    WHERE concept_id = new.concept_id AND file_id IN (SELECT id FROM file WHERE picture_id = new.picture_id);
    INSERT INTO annotation SELECT id, concept_id, confidence, source FROM effective_annotation c CROSS JOIN file f
    WHERE c.concept_id = new.concept_id AND c.picture_id = new.picture_id AND f.picture_id = new.picture_id;
END;
CREATE TRIGGER tag_added AFTER INSERT ON finding WHEN new.concept_id IS NOT NULL
BEGIN INSERT INTO effective_annotation (concept_id, picture_id) VALUES (new.concept_id, new.picture_id); END;
CREATE TRIGGER tag_removed AFTER DELETE ON finding WHEN old.concept_id IS NOT NULL
BEGIN INSERT INTO effective_annotation (concept_id, picture_id) VALUES (old.concept_id, old.picture_id); END;
CREATE TRIGGER tag_merged AFTER UPDATE OF concept_id ON finding
BEGIN
    INSERT INTO effective_annotation (concept_id, picture_id)
    VALUES (old.concept_id, old.picture_id), (new.concept_id, new.picture_id);
END;
CREATE TRIGGER tagger_changed AFTER UPDATE OF status ON descriptor WHEN json_extract(new.declaration, '$.scope') = 'Tags'
BEGIN
    INSERT INTO effective_annotation (concept_id, picture_id)
    SELECT concept_id, picture_id FROM finding WHERE concept_id IS NOT NULL AND descriptor = new.name;
END;
CREATE TRIGGER last_version_removed AFTER DELETE ON descriptor
WHEN NOT EXISTS (SELECT 1 FROM descriptor
                 WHERE name = old.name AND json_extract(declaration, '$.scope') = json_extract(old.declaration, '$.scope'))
BEGIN DELETE FROM finding WHERE descriptor = old.name AND scope = json_extract(old.declaration, '$.scope'); END;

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
       m.learned_at
FROM concept c LEFT JOIN model m ON m.concept_id = c.id
WHERE NOT c.removed;

CREATE VIEW experts AS
SELECT c.name AS concept, w.expert, w.weight, w.iap, w.auc, w.reason
FROM fusion_weight w JOIN concept c ON c.id = w.concept_id;

CREATE VIEW metric_weights AS
SELECT c.name AS concept, w.descriptor, w.weight, w.reason FROM metric_weight w JOIN concept c ON c.id = w.concept_id;

CREATE VIEW model_history AS
SELECT c.name AS concept, trained_at, trigger, positive_count, negative_count, iap, annotation_count, fusion_weights,
       metric_weights
FROM training_run JOIN concept c ON c.id = concept_id
WHERE NOT c.removed;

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
      GROUP BY c.name, picture_id)
JOIN file f USING (picture_id)
WHERE rank <= 100;

CREATE VIEW tags AS
SELECT f.id AS photo_id, f.path, c.name AS concept, confidence, descriptor
FROM active_finding JOIN concept c ON c.id = concept_id JOIN file f USING (picture_id)
WHERE NOT c.removed;

CREATE VIEW regions AS
SELECT f.id AS photo_id, f.path, c.name AS concept, x, y, width, height, confidence, descriptor, encoding, vector
FROM active_finding r JOIN file f USING (picture_id) LEFT JOIN concept c ON c.id = concept_id
WHERE scope = 'Regions'
   OR x IS NOT NULL AND confidence >= 0.5 AND NOT c.removed
      AND EXISTS (SELECT 1 FROM annotation a WHERE (a.file_id, a.concept_id) = (f.id, c.id));

CREATE VIEW text_lines AS
SELECT f.id AS photo_id, f.path, CAST(value AS TEXT) AS text, x, y, width, height, confidence, descriptor,
       t.id AS line_id
FROM active_finding t JOIN file f USING (picture_id)
WHERE scope = 'TextLines';

CREATE VIEW attributes AS
SELECT f.id AS photo_id, f.path, name, value, descriptor
FROM active_finding JOIN file f USING (picture_id)
WHERE scope = 'Attributes';

INSERT INTO sqlite_stat1 VALUES
    ('finding', 'finding_by_concept', '200000 500 1'),
    ('finding', 'finding_by_picture', '200000 4 2'),
    ('finding', 'uncertain_tag', '100000 250 1');
