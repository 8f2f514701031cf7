-- The one definition of photogloss's database. The tables (singular names) are private and may change;
-- the views at the end (plural names) are public, and docs/sql.md describes them.
-- Every change needs a step in migrations/. The views use nothing newer than SQLite 3.37.

-- Counters and fingerprints. `StateKey` in src/database/state.rs lists them.
CREATE TABLE state (
    key   TEXT PRIMARY KEY,
    value INTEGER NOT NULL
) WITHOUT ROWID;

-- The config that the library was last indexed with.
CREATE TABLE config_file (
    id            INTEGER PRIMARY KEY CHECK (id = 1),
    path          TEXT, -- NULL for the default settings
    error_message TEXT  -- why the daemon could not reload it
);

------------------------------------------------------------------------------------------------ the library

-- The root directories. A byte of a path that is not UTF-8 is written as U+FFFD and two hex digits.
CREATE TABLE root (
    path    TEXT PRIMARY KEY,
    online  INTEGER NOT NULL DEFAULT 1,
    polled  TEXT, -- the reason that it is polled instead of watched
    photos  INTEGER NOT NULL DEFAULT 0,
    prefix  TEXT AS (rtrim(path, '/') || '/') STORED
) WITHOUT ROWID;

-- Roots and mount points as last seen with files in them. An empty directory with another identity is unmounted.
CREATE TABLE mount (
    path     TEXT PRIMARY KEY,
    identity INTEGER NOT NULL
) WITHOUT ROWID;

-- Decoded pixel content. Features and labels reference a picture, so they survive a move of its file.
CREATE TABLE picture (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    pixel_hash BLOB NOT NULL UNIQUE,
    width      INTEGER NOT NULL,
    height     INTEGER NOT NULL,
    first_seen REAL NOT NULL DEFAULT (unixepoch('subsec')),
    revision   INTEGER NOT NULL DEFAULT 0, -- increases when features are stored; above the watermark, it needs scoring
    context    INTEGER,                    -- hash of the text and capture data that its features were extracted from
    deleted_at    INTEGER,                    -- when its last file was deleted
    last_path  TEXT,                       -- that file's path
    is_erased  INTEGER AS (deleted_at IS NOT NULL AND last_path IS NULL), -- it is excluded, and kept only for its labels
    sharpness    REAL,
    stack_id     INTEGER,                   -- shared with its near-duplicates; NULL until it has been compared
    is_unstacked INTEGER NOT NULL DEFAULT 0 -- the user has taken it out of its stack
);
CREATE INDEX picture_by_stack ON picture (stack_id);
CREATE INDEX unstacked_picture ON picture (id) WHERE is_unstacked;
CREATE INDEX picture_by_revision ON picture (revision);
CREATE INDEX picture_gone ON picture (last_path) WHERE deleted_at IS NOT NULL;

-- Every file content seen, so that a moved or copied file is recognised without decoding it.
CREATE TABLE content (
    file_hash        BLOB NOT NULL,
    decoding_variant INTEGER NOT NULL, -- the same bytes give other pixels after a decoder fix or a sidecar's rotation
    picture_id       INTEGER NOT NULL REFERENCES picture ON DELETE CASCADE,
    PRIMARY KEY (file_hash, decoding_variant)
) WITHOUT ROWID;
CREATE INDEX content_by_picture ON content (picture_id);

-- A small greyscale thumbnail, which distinguishes an edit of a picture from another picture at its path.
CREATE TABLE signature (
    picture_id INTEGER PRIMARY KEY REFERENCES picture ON DELETE CASCADE,
    luma       BLOB NOT NULL
);

-- The hashes by which a picture's copies are found. crates/algorithms/src/fingerprint.rs describes them.
CREATE TABLE fingerprint (
    picture_id INTEGER PRIMARY KEY REFERENCES picture ON DELETE CASCADE,
    hashes     BLOB NOT NULL
);

-- The queue of pictures that have lost their last file, and whose thumbnails are still to be erased.
CREATE TABLE removed_picture (
    picture_id INTEGER PRIMARY KEY REFERENCES picture ON DELETE CASCADE
);

CREATE TABLE file (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    path       TEXT NOT NULL UNIQUE,
    folder     TEXT AS (rtrim(path, replace(path, '/', ''))), -- ends in a slash
    stat_hash      INTEGER NOT NULL, -- hash of the size and times of the file and its sidecars
    modified   INTEGER NOT NULL,
    sidecars   TEXT NOT NULL,    -- their names, separated by slashes
    online     INTEGER NOT NULL DEFAULT 1,
    pending    INTEGER,          -- queue priority, highest first; NULL if not queued
    kind       TEXT NOT NULL DEFAULT 'unread' CHECK (kind IN ('unread', 'photo', 'raw', 'other', 'unreadable')),
    picture_id INTEGER REFERENCES picture, -- NULL unless the kind is photo or raw
    taken_at   TEXT,
    latitude   REAL,
    longitude  REAL,
    camera     TEXT,
    title      TEXT,
    caption    TEXT,
    rating     INTEGER,
    keywords   TEXT,             -- JSON: a list of paths from root to leaf
    capture    BLOB,             -- postcard: exposure, time and location, for capture descriptors
    exported   TEXT,             -- JSON: the annotations last exported to its sidecar
    rejections TEXT,             -- JSON: the annotations deleted from its sidecar that are stored as labels already
    needs_reread  INTEGER NOT NULL DEFAULT 0, -- it is unchanged, but must be read again
    failure_count INTEGER NOT NULL DEFAULT 0, -- consecutive transient failures
    retry_at      INTEGER,                    -- the time of the next retry
    size_bytes       INTEGER,
    lens             TEXT,
    iso              INTEGER,
    f_number         REAL,
    exposure_seconds REAL,
    focal_length_mm  REAL,
    sublocation      TEXT, -- this and the next three as the owner typed them
    city             TEXT,
    admin_region     TEXT,
    country          TEXT,
    regions          TEXT, -- JSON: [folded name, x, y, width, height] of each named region; NULL if there is none
    utc_offset_seconds INTEGER,
    content_identifier TEXT -- Apple's, which the two files of a Live Photo share
);
CREATE INDEX file_by_folder ON file (folder, picture_id);
CREATE INDEX file_by_picture ON file (picture_id);
CREATE INDEX file_by_date ON file (taken_at);
CREATE INDEX file_skipped ON file (kind) WHERE kind = 'other';
CREATE INDEX file_queue ON file (pending, modified) WHERE pending IS NOT NULL AND online;
CREATE INDEX file_with_regions ON file (picture_id) WHERE regions IS NOT NULL;
CREATE INDEX file_by_retry_time ON file (retry_at) WHERE retry_at IS NOT NULL;
CREATE INDEX file_by_identifier ON file (content_identifier) WHERE content_identifier IS NOT NULL;

-- The files that are videos.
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

-- The sampled frames of a video. The first is the video's own picture, which has all of its labels, findings, faces and
-- predictions, each with its frame's offset. The pictures of the other frames have only features.
CREATE TABLE frame (
    picture_id     INTEGER PRIMARY KEY,
    video_id       INTEGER NOT NULL REFERENCES picture ON DELETE CASCADE,
    offset_seconds REAL NOT NULL
);
CREATE INDEX frame_by_video ON frame (video_id, offset_seconds);
CREATE TRIGGER frame_removed AFTER DELETE ON frame WHEN old.picture_id != old.video_id
BEGIN DELETE FROM picture WHERE id = old.picture_id; END;

-- The queue of directories in which a removed file may have left a sidecar.
CREATE TABLE orphan_directory (
    path TEXT PRIMARY KEY
) WITHOUT ROWID;

CREATE TABLE problem (
    path    TEXT NOT NULL,
    stage   TEXT NOT NULL, -- 'scan', 'read', 'describe' or 'export'; each clears its own rows
    reason  TEXT NOT NULL,
    file_id INTEGER REFERENCES file ON DELETE CASCADE,
    PRIMARY KEY (path, stage)
) WITHOUT ROWID;
CREATE INDEX problem_by_file ON problem (file_id);

------------------------------------------------------------------------------------------------ descriptors

CREATE TABLE plugin (
    name    TEXT PRIMARY KEY,
    source  TEXT NOT NULL,
    error_message TEXT
) WITHOUT ROWID;

-- A new version is 'pending' until its features are computed. It then becomes 'active', and the version before it is
-- 'retired' until nothing needs it. The descriptors of a disabled plugin are 'inactive'.
CREATE TABLE descriptor (
    id          INTEGER PRIMARY KEY AUTOINCREMENT, -- a new version or codebook is a new row
    name        TEXT NOT NULL,
    version     TEXT NOT NULL,
    plugin      TEXT NOT NULL,
    declaration TEXT NOT NULL, -- JSON
    dimension   INTEGER NOT NULL,
    status      TEXT NOT NULL DEFAULT 'active' CHECK (status IN ('active', 'pending', 'retired', 'inactive')),
    seconds     REAL NOT NULL DEFAULT 0, -- total extraction time, over `photos` photos
    photos      INTEGER NOT NULL DEFAULT 0,
    build_hash  INTEGER -- of the plugin file and settings that its features were last verified against
);
CREATE INDEX descriptor_by_name ON descriptor (name, status);
CREATE UNIQUE INDEX active_descriptor ON descriptor (name) WHERE status = 'active';

-- The visual words to which a descriptor's local vectors are quantised.
CREATE TABLE codebook (
    descriptor_id INTEGER PRIMARY KEY REFERENCES descriptor ON DELETE CASCADE,
    hash          TEXT NOT NULL,
    words         BLOB NOT NULL
);

-- The id keeps each descriptor's vectors together in the order of the pictures, so a search reads no others.
CREATE TABLE feature (
    id       INTEGER PRIMARY KEY, -- descriptor << 32 | picture
    encoding TEXT NOT NULL,       -- or 'none' if the descriptor returned no vector, or 'failed'
    vector   BLOB
);
CREATE TRIGGER descriptor_removed AFTER DELETE ON descriptor
BEGIN DELETE FROM feature WHERE id >= old.id << 32 AND id < (old.id + 1) << 32; END;

-- The features that replace earlier ones and do not exist yet. A picture keeps its predictions while it awaits any.
CREATE TABLE awaited_feature (
    picture_id    INTEGER NOT NULL REFERENCES picture ON DELETE CASCADE,
    descriptor_id INTEGER NOT NULL REFERENCES descriptor ON DELETE CASCADE,
    PRIMARY KEY (picture_id, descriptor_id)
) WITHOUT ROWID;

-- The text vectors of the user's concept names, which are too private for the cache that all databases share.
CREATE TABLE name_vector (
    descriptor_id INTEGER NOT NULL REFERENCES descriptor ON DELETE CASCADE,
    name          TEXT NOT NULL,
    vector        BLOB NOT NULL,
    UNIQUE (descriptor_id, name)
);

------------------------------------------------------------------------------------------------ concepts and labels

CREATE TABLE concept (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    name     TEXT NOT NULL UNIQUE,
    built_in TEXT UNIQUE,                -- its name in the vocabulary
    added    INTEGER NOT NULL DEFAULT 0, -- by `concepts add`
    removed  INTEGER NOT NULL DEFAULT 0, -- hidden, with its labels kept
    propagation TEXT NOT NULL DEFAULT 'auto' CHECK (propagation IN ('auto', 'on', 'off')),
    built_in_ancestors TEXT              -- JSON: the names above it in the vocabulary, nearest first; NULL if never built in
);

-- The transitive closure of the hierarchy, without removed concepts. src/database/hierarchy.rs computes it.
CREATE TABLE concept_ancestor (
    concept_id  INTEGER NOT NULL REFERENCES concept ON DELETE CASCADE,
    ancestor_id INTEGER NOT NULL REFERENCES concept ON DELETE CASCADE,
    distance    INTEGER NOT NULL, -- 1 for the parent
    is_implied  INTEGER NOT NULL, -- a positive label for the concept annotates the ancestor
    PRIMARY KEY (concept_id, ancestor_id)
) WITHOUT ROWID;
CREATE INDEX concept_by_ancestor ON concept_ancestor (ancestor_id);

-- Every name of a concept, case-folded. Former names are kept, so that keywords follow a rename.
-- A key that starts with `|` is the end of a keyword path, and assigns the keywords that end in it.
CREATE TABLE concept_name (
    key        TEXT PRIMARY KEY,
    concept_id INTEGER NOT NULL REFERENCES concept ON DELETE CASCADE
) WITHOUT ROWID;

-- User labels: the only data that cannot be recomputed. Bit n of a mask is block n.
CREATE TABLE label (
    concept_id INTEGER NOT NULL REFERENCES concept,
    picture_id INTEGER NOT NULL REFERENCES picture,
    whole      INTEGER,
    yes_blocks INTEGER NOT NULL DEFAULT 0,
    no_blocks  INTEGER NOT NULL DEFAULT 0,
    given_at   REAL NOT NULL DEFAULT (unixepoch('subsec')),
    present    INTEGER AS (CASE WHEN yes_blocks THEN 1 ELSE whole END),
    PRIMARY KEY (concept_id, picture_id)
) WITHOUT ROWID;
CREATE INDEX label_by_picture ON label (picture_id);

-- What undoes each merge. `MergeRecord` in src/database/merges.rs describes the JSON.
CREATE TABLE concept_merge (
    id             INTEGER PRIMARY KEY,
    destination_id INTEGER NOT NULL REFERENCES concept ON DELETE CASCADE,
    is_nested      INTEGER NOT NULL DEFAULT 0, -- its destination has since been merged into `destination_id`
    record         TEXT NOT NULL,              -- JSON: both concepts before the merge
    history        TEXT NOT NULL               -- JSON: the source's rows of `training_run`
);

-- Both concepts' labels before a merge, for each picture that the source had labelled. A new label for the destination
-- deletes the destination's row.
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

-- The distinct keywords of the library: each level of each hierarchy, and each name of a region.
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

-- `file_keyword` by concept. The blocks come from face and pet regions.
CREATE TABLE keyword (
    concept_id INTEGER NOT NULL REFERENCES concept,
    picture_id INTEGER NOT NULL REFERENCES picture,
    file_id    INTEGER NOT NULL REFERENCES file ON DELETE CASCADE,
    yes_blocks INTEGER NOT NULL DEFAULT 0,
    personal   INTEGER NOT NULL DEFAULT 0, -- categorised as a person's name
    PRIMARY KEY (concept_id, picture_id, file_id)
) WITHOUT ROWID;
CREATE INDEX keyword_by_picture ON keyword (picture_id);
CREATE INDEX keyword_by_file ON keyword (file_id);

-- One label for each concept and picture: the user's, or else a keyword's.
-- SQLite uses indexes through a UNION ALL in a join only where its columns agree in type, hence the casts.
CREATE VIEW effective_label AS
SELECT concept_id, picture_id, present, CAST('user' AS TEXT) AS source FROM label WHERE present IS NOT NULL
UNION ALL
SELECT concept_id, picture_id, CAST(1 AS INTEGER), CAST('keyword' AS TEXT) FROM keyword k
WHERE NOT EXISTS (SELECT 1 FROM label l
                  WHERE (l.concept_id, l.picture_id) = (k.concept_id, k.picture_id) AND l.present IS NOT NULL)
  AND NOT EXISTS (SELECT 1 FROM keyword twin
                  WHERE (twin.concept_id, twin.picture_id) = (k.concept_id, k.picture_id) AND twin.file_id < k.file_id);

-- The ancestors that each positive label implies.
CREATE VIEW label_implication AS
SELECT ancestor_id AS concept_id, picture_id, source
FROM effective_label l CROSS JOIN concept_ancestor a ON a.concept_id = l.concept_id
WHERE present AND is_implied;

-- `label_implication` without duplicates. Only triggers write it.
CREATE TABLE implied_label (
    picture_id INTEGER NOT NULL,
    concept_id INTEGER NOT NULL,
    source     TEXT NOT NULL,
    PRIMARY KEY (picture_id, concept_id)
) WITHOUT ROWID;

-- Inserting a picture into `label_implication` recomputes its rows in `implied_label`.
CREATE TRIGGER refresh_implied_labels INSTEAD OF INSERT ON label_implication
BEGIN
    DELETE FROM implied_label WHERE picture_id = new.picture_id;
    INSERT INTO implied_label SELECT new.picture_id, concept_id, max(source) FROM label_implication
    WHERE picture_id = new.picture_id GROUP BY concept_id;
END;

-- The descendants of each rejected concept.
CREATE VIEW implied_rejection AS
SELECT a.concept_id, picture_id, ancestor_id FROM concept_ancestor a CROSS JOIN label l ON l.concept_id = a.ancestor_id
WHERE l.present = 0;

------------------------------------------------------------------------------------------------ findings

-- What descriptors report besides a vector. It is keyed by the descriptor's name, so that it stays until a new version's
-- findings replace it. A column that its scope lacks is NULL.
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
    vector     BLOB,
    video_offset_seconds REAL
);
CREATE INDEX finding_by_picture ON finding (picture_id, descriptor);
CREATE INDEX finding_by_concept ON finding (concept_id, picture_id) WHERE concept_id IS NOT NULL;
CREATE INDEX uncertain_tag ON finding (concept_id, confidence) WHERE concept_id IS NOT NULL AND confidence < 0.5;

-- The findings of the plugins that are not disabled.
CREATE VIEW active_finding AS
SELECT * FROM finding x
WHERE EXISTS (SELECT 1 FROM descriptor d WHERE d.name = x.descriptor AND status = 'active');

-- The most confident tag of each concept and picture.
CREATE VIEW best_tag AS
SELECT concept_id, picture_id, confidence FROM active_finding x
WHERE concept_id IS NOT NULL
  AND NOT EXISTS (SELECT 1 FROM active_finding other
                  WHERE (other.concept_id, other.picture_id) = (x.concept_id, x.picture_id)
                    AND (other.confidence, other.id) > (x.confidence, x.id));

-- The concepts that only plugins' tags name. They get no model.
CREATE VIEW tag_concept AS
SELECT id FROM concept c
WHERE built_in IS NULL AND NOT added AND EXISTS (SELECT 1 FROM finding WHERE concept_id = c.id)
  AND NOT EXISTS (SELECT 1 FROM label WHERE concept_id = c.id) AND NOT EXISTS (SELECT 1 FROM keyword WHERE concept_id = c.id);

------------------------------------------------------------------------------------------------ training and models

-- The pictures that training reads: those that get the costly descriptors, and the background sample.
CREATE TABLE sample (
    purpose    TEXT NOT NULL CHECK (purpose IN ('background', 'training')),
    picture_id INTEGER NOT NULL REFERENCES picture ON DELETE CASCADE,
    PRIMARY KEY (picture_id, purpose)
) WITHOUT ROWID;

CREATE TABLE model (
    concept_id INTEGER PRIMARY KEY REFERENCES concept ON DELETE CASCADE,
    inputs     INTEGER NOT NULL, -- hash of all training inputs
    learned_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    source     TEXT NOT NULL CHECK (source IN ('learned', 'zero-shot')),
    withheld   TEXT,             -- the reason that it annotates nothing
    iap        REAL,
    curve      TEXT NOT NULL,    -- JSON: held-out iAP by number of experts
    body       BLOB NOT NULL
);

-- The descriptors that a model needs of every photo.
CREATE TABLE model_descriptor (
    concept_id    INTEGER NOT NULL REFERENCES model ON DELETE CASCADE,
    descriptor_id INTEGER NOT NULL REFERENCES descriptor ON DELETE CASCADE,
    PRIMARY KEY (descriptor_id, concept_id)
) WITHOUT ROWID;
CREATE INDEX model_descriptor_by_concept ON model_descriptor (concept_id);

CREATE TABLE fusion_weight (
    concept_id INTEGER NOT NULL REFERENCES model ON DELETE CASCADE,
    expert     TEXT NOT NULL,
    weight     REAL NOT NULL,
    iap        REAL,
    place      INTEGER, -- index in `prediction.experts`, if the expert is selected
    auc        REAL,
    reason     TEXT,
    PRIMARY KEY (concept_id, expert)
) WITHOUT ROWID;

CREATE TABLE metric_weight (
    concept_id INTEGER NOT NULL REFERENCES model ON DELETE CASCADE,
    descriptor TEXT NOT NULL,
    weight     REAL NOT NULL,
    reason     TEXT,
    PRIMARY KEY (concept_id, descriptor)
) WITHOUT ROWID;

-- A model's output, kept only where it annotates the picture or the picture is labelled.
CREATE TABLE prediction (
    concept_id INTEGER NOT NULL REFERENCES model ON DELETE CASCADE,
    picture_id INTEGER NOT NULL REFERENCES picture ON DELETE CASCADE,
    confidence REAL NOT NULL,
    annotates  INTEGER NOT NULL,
    experts    TEXT NOT NULL, -- JSON: each selected expert's score, or null
    blocks     TEXT,          -- JSON: matching block to distance
    region     TEXT,          -- JSON: [x, y, width, height]
    video_offset_seconds REAL, -- of the most confident frame
    PRIMARY KEY (concept_id, picture_id)
) WITHOUT ROWID;
CREATE INDEX prediction_by_picture ON prediction (picture_id);

-- The latest trainings of each concept that is labelled or added.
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

-- A model's most confident outputs below the threshold.
CREATE TABLE suggestion (
    concept_id INTEGER NOT NULL REFERENCES model ON DELETE CASCADE,
    picture_id INTEGER NOT NULL REFERENCES picture ON DELETE CASCADE,
    confidence REAL NOT NULL,
    PRIMARY KEY (concept_id, picture_id)
) WITHOUT ROWID;
CREATE INDEX suggestion_by_picture ON suggestion (picture_id);

------------------------------------------------------------------------------------------------ annotations

-- A picture's concepts: its positive effective labels; where it has no label, the ancestors that those imply; and else,
-- unless an ancestor is rejected, predictions and then plugins' tags.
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

-- `effective_annotation` for every file, stored so that any client can page through it by an index. Only triggers write it.
CREATE TABLE annotation (
    file_id    INTEGER NOT NULL REFERENCES file ON DELETE CASCADE,
    concept_id INTEGER NOT NULL,
    confidence REAL NOT NULL,
    source     TEXT NOT NULL,
    PRIMARY KEY (file_id, concept_id)
) WITHOUT ROWID;
CREATE INDEX annotation_by_concept ON annotation (concept_id, file_id, confidence, source);
CREATE INDEX annotation_by_confidence ON annotation (concept_id, confidence);

-- Inserting a concept and a picture into `effective_annotation` recomputes their rows in `annotation`.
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
CREATE TRIGGER implied_label_added AFTER INSERT ON implied_label
BEGIN INSERT INTO effective_annotation (concept_id, picture_id) VALUES (new.concept_id, new.picture_id); END;
CREATE TRIGGER implied_label_removed AFTER DELETE ON implied_label
BEGIN INSERT INTO effective_annotation (concept_id, picture_id) VALUES (old.concept_id, old.picture_id); END;
CREATE TRIGGER ancestor_removed AFTER DELETE ON concept WHEN old.built_in_ancestors IS NOT NULL
BEGIN DELETE FROM implied_label WHERE concept_id = old.id; END;
-- Inserting an ancestor and a picture into `implied_rejection` recomputes the annotations of its descendants.
CREATE TRIGGER refresh_descendants INSTEAD OF INSERT ON implied_rejection
WHEN EXISTS (SELECT 1 FROM concept_ancestor WHERE ancestor_id = new.ancestor_id)
BEGIN
    INSERT INTO effective_annotation (concept_id, picture_id)
    SELECT concept_id, new.picture_id
    FROM (SELECT concept_id FROM prediction WHERE picture_id = new.picture_id
          UNION SELECT concept_id FROM finding WHERE picture_id = new.picture_id)
    CROSS JOIN concept_ancestor USING (concept_id) WHERE ancestor_id = new.ancestor_id;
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

------------------------------------------------------------------------------------------------ people

-- A group of faces. It is named if it has a concept, whose model then has no body: its predictions come from `face`.
-- After a merge of concepts, several rows have the same one, and the lowest id stands for all.
CREATE TABLE person (
    id               INTEGER PRIMARY KEY AUTOINCREMENT,
    concept_id       INTEGER REFERENCES concept ON DELETE CASCADE,
    name_key         TEXT, -- in `concept_name`, by which it returns to its own concept if a merge is undone
    is_hidden        INTEGER NOT NULL DEFAULT 0,
    has_unlike_faces INTEGER NOT NULL DEFAULT 0 -- its name is on faces that look like different people
);
CREATE INDEX person_by_concept ON person (concept_id) WHERE concept_id IS NOT NULL;

-- The user's answer that a box is a person's face. For a named person it applies only beside a positive `label`.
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

-- A copy of a finding of `people.descriptor`. It outlives that finding, so that a new model's face keeps its person.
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
    confidence    REAL,    -- in `suggested_id`, or else in `person_id`
    video_offset_seconds REAL
);
CREATE INDEX face_by_picture ON face (picture_id);
CREATE INDEX face_by_person ON face (person_id, picture_id) WHERE person_id IS NOT NULL;
CREATE INDEX face_by_suggestion ON face (suggested_id, confidence) WHERE suggested_id IS NOT NULL;

-- The queue of pictures whose findings of regions have changed.
CREATE TABLE stale_face (
    picture_id INTEGER PRIMARY KEY
);
CREATE TRIGGER region_added AFTER INSERT ON finding WHEN new.scope = 'Regions'
BEGIN INSERT INTO stale_face VALUES (new.picture_id) ON CONFLICT DO NOTHING; END;
CREATE TRIGGER region_removed AFTER DELETE ON finding WHEN old.scope = 'Regions'
BEGIN INSERT INTO stale_face VALUES (old.picture_id) ON CONFLICT DO NOTHING; END;

------------------------------------------------------------------------------------------------ search

-- The words of each file, by its id. src/search/tokens.rs splits and folds them. `folder` lies below the root, and
-- `path` starts with the root's name. It has no option that an old SQLite client would refuse.
CREATE VIRTUAL TABLE search_text USING fts5(
    keyword, title, caption, file, folder, path, camera, location, text, attribute, tokenize = ascii, columnsize = 0
);

-- The queue of files whose row in `search_text` is out of date.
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

------------------------------------------------------------------------------------------------ bookkeeping

-- `inputs` counts changes to training inputs, whichever process makes them.
INSERT INTO state VALUES ('inputs', 1), ('labels', 0), ('photos', 0), ('pending', 0), ('revision', 0),
                         ('identity', random()), ('stalehierarchy', 0);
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
CREATE TRIGGER concept_added AFTER INSERT ON concept
BEGIN UPDATE state SET value = value + 1 WHERE key = 'inputs'; END;
CREATE TRIGGER concept_changed AFTER UPDATE ON concept
BEGIN UPDATE state SET value = value + 1 WHERE key = 'inputs'; END;
CREATE TRIGGER example_changed AFTER UPDATE OF revision, deleted_at ON picture
WHEN EXISTS (SELECT 1 FROM label WHERE picture_id = new.id)
  OR EXISTS (SELECT 1 FROM keyword WHERE picture_id = new.id)
  OR EXISTS (SELECT 1 FROM sample WHERE picture_id = new.id)
BEGIN UPDATE state SET value = value + 1 WHERE key = 'inputs'; END;

-- `stalehierarchy` is 1 while the keywords' concepts and `concept_ancestor` may be out of date.
CREATE TRIGGER hierarchy_extended AFTER INSERT ON concept
BEGIN UPDATE state SET value = 1 WHERE key = 'stalehierarchy'; END;
CREATE TRIGGER hierarchy_changed AFTER UPDATE ON concept
BEGIN UPDATE state SET value = 1 WHERE key = 'stalehierarchy'; END;
CREATE TRIGGER keyword_node_assigned AFTER UPDATE ON keyword_node
BEGIN UPDATE state SET value = iif(key = 'inputs', value + 1, 1) WHERE key IN ('inputs', 'stalehierarchy'); END;
CREATE TRIGGER keyword_node_removed AFTER DELETE ON keyword_node
BEGIN UPDATE state SET value = iif(key = 'inputs', value + 1, 1) WHERE key IN ('inputs', 'stalehierarchy'); END;

-- `pending` counts the files in the queue.
CREATE TRIGGER file_queued AFTER INSERT ON file WHEN new.pending IS NOT NULL AND new.online
BEGIN UPDATE state SET value = value + 1 WHERE key = 'pending'; END;
CREATE TRIGGER file_requeued AFTER UPDATE OF pending, online ON file
BEGIN
    UPDATE state SET value = value + (new.pending IS NOT NULL AND new.online) - (old.pending IS NOT NULL AND old.online)
    WHERE key = 'pending';
END;
CREATE TRIGGER file_unqueued AFTER DELETE ON file WHEN old.pending IS NOT NULL AND old.online
BEGIN UPDATE state SET value = value - 1 WHERE key = 'pending'; END;

-- A picture without a file keeps its last path. `photos` counts the files with a picture, in total and per root.
CREATE TRIGGER file_removed AFTER DELETE ON file WHEN old.picture_id IS NOT NULL
BEGIN
    UPDATE state SET value = value - 1 WHERE key = 'photos';
    UPDATE root SET photos = photos - 1 WHERE substr(old.path, 1, length(prefix)) = prefix;
    UPDATE picture SET deleted_at = unixepoch(), last_path = old.path
    WHERE id = old.picture_id AND NOT EXISTS (SELECT 1 FROM file WHERE picture_id = old.picture_id);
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

CREATE TRIGGER picture_removed AFTER DELETE ON picture
BEGIN
    DELETE FROM feature WHERE id IN (SELECT d.id << 32 | old.id FROM descriptor d);
    UPDATE state SET value = value + 1 WHERE key = 'inputs';
END;

-- These queue the cleanup of a removed file's thumbnails and sidecars.
CREATE TRIGGER picture_lost_last_file AFTER UPDATE OF deleted_at ON picture WHEN new.deleted_at IS NOT NULL
BEGIN INSERT INTO removed_picture VALUES (new.id) ON CONFLICT DO NOTHING; END;
CREATE TRIGGER file_with_sidecar_removed AFTER DELETE ON file WHEN old.sidecars != '' OR old.exported IS NOT NULL
BEGIN INSERT INTO orphan_directory VALUES (old.folder) ON CONFLICT DO NOTHING; END;

CREATE VIEW block_number (block) AS
VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9), (10), (11), (12), (13), (14), (15);

-- Fixed statistics of a large library, so that every client's query planner pages through the views by an index.
ANALYZE sqlite_schema;
INSERT INTO sqlite_stat1 VALUES
    ('annotation', 'annotation', '200000 2 1'),
    ('annotation', 'annotation_by_concept', '200000 500 1 1 1'),
    ('annotation', 'annotation_by_confidence', '200000 500 1'),
    ('concept', 'sqlite_autoindex_concept_1', '700 1'),
    ('concept_ancestor', 'concept_ancestor', '5000 2 1'),
    ('concept_ancestor', 'concept_by_ancestor', '5000 20'),
    ('file', 'file_by_date', '100000 1'),
    ('file', 'file_by_folder', '100000 200 1'),
    ('file', 'file_by_picture', '100000 1'),
    ('file', 'sqlite_autoindex_file_1', '100000 1'),
    ('finding', 'finding_by_concept', '200000 500 1'),
    ('finding', 'finding_by_picture', '200000 4 2'),
    ('finding', 'uncertain_tag', '100000 250 1'),
    ('keyword', 'keyword', '50000 100 1 1'),
    ('keyword', 'keyword_by_file', '50000 2'),
    ('keyword', 'keyword_by_picture', '50000 2'),
    ('label', 'label', '50000 100 1'),
    ('label', 'label_by_picture', '50000 1'),
    ('picture', 'picture_by_stack', '100000 1'),
    ('picture', 'sqlite_autoindex_picture_1', '100000 1'),
    ('prediction', 'prediction', '200000 500 1'),
    ('prediction', 'prediction_by_picture', '200000 2');

------------------------------------------------------------------------------------------------ public views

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

CREATE VIEW annotations AS
SELECT a.file_id AS photo_id, f.path, c.name AS concept, a.confidence, a.source,
       CASE WHEN f.id NOT IN (SELECT file_id FROM video) THEN NULL
            WHEN a.source = 'plugin' THEN (SELECT video_offset_seconds FROM active_finding t
                                           WHERE concept_id = c.id AND picture_id = f.picture_id AND +t.confidence = a.confidence)
            ELSE (SELECT video_offset_seconds FROM prediction WHERE concept_id = c.id AND picture_id = f.picture_id)
            END AS video_offset_seconds
FROM annotation a JOIN concept c ON c.id = a.concept_id JOIN file f ON f.id = a.file_id
WHERE NOT c.removed;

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

CREATE VIEW features AS
SELECT f.id AS photo_id, d.name AS descriptor, d.version || coalesce('+' || b.hash, '') AS version, d.dimension,
       x.encoding, x.vector
FROM descriptor d JOIN file f CROSS JOIN feature x ON x.id = d.id << 32 | f.picture_id
LEFT JOIN codebook b ON b.descriptor_id = d.id
WHERE d.status = 'active' AND x.encoding NOT IN ('none', 'failed');

CREATE VIEW expert_scores AS
SELECT f.id AS photo_id, c.name AS concept, w.expert, json_extract(p.experts, '$[' || w.place || ']') AS score
FROM prediction p JOIN concept c ON c.id = p.concept_id JOIN file f USING (picture_id)
CROSS JOIN fusion_weight w ON w.concept_id = p.concept_id
WHERE w.place IS NOT NULL AND score IS NOT NULL;

CREATE VIEW fusion_weights AS
SELECT c.name AS concept, w.expert, w.weight, w.iap
FROM fusion_weight w JOIN concept c ON c.id = w.concept_id
WHERE w.weight > 0;

CREATE VIEW experts AS
SELECT c.name AS concept, w.expert, w.weight, w.iap, w.auc, w.reason
FROM fusion_weight w JOIN concept c ON c.id = w.concept_id;

CREATE VIEW metric_weights AS
SELECT c.name AS concept, w.descriptor, w.weight, w.reason FROM metric_weight w JOIN concept c ON c.id = w.concept_id;

CREATE VIEW block_annotations AS
SELECT f.id AS photo_id, f.path, c.name AS concept, CAST(b.key AS INTEGER) AS block, b.value AS distance
FROM prediction p JOIN concept c ON c.id = p.concept_id JOIN file f USING (picture_id), json_each(p.blocks) b
WHERE NOT EXISTS (SELECT 1 FROM label l WHERE (l.concept_id, l.picture_id) = (p.concept_id, p.picture_id)
                                          AND (l.present = 0 OR l.no_blocks >> CAST(b.key AS INTEGER) & 1))
  AND (NOT EXISTS (SELECT 1 FROM implied_rejection r WHERE (r.concept_id, r.picture_id) = (p.concept_id, p.picture_id))
       OR EXISTS (SELECT 1 FROM annotation a WHERE (a.file_id, a.concept_id) = (f.id, p.concept_id)));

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
        AND NOT EXISTS (SELECT 1 FROM implied_rejection r WHERE (r.concept_id, r.picture_id) = (c.id, s.picture_id))
      GROUP BY c.name, picture_id)
JOIN file f USING (picture_id)
WHERE rank <= 100;

CREATE VIEW tags AS
SELECT f.id AS photo_id, f.path, c.name AS concept, confidence, descriptor, video_offset_seconds
FROM active_finding JOIN concept c ON c.id = concept_id JOIN file f USING (picture_id)
WHERE NOT c.removed;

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

CREATE VIEW text_lines AS
SELECT f.id AS photo_id, f.path, CAST(value AS TEXT) AS text, x, y, width, height, confidence, descriptor,
       t.id AS line_id, video_offset_seconds
FROM active_finding t JOIN file f USING (picture_id)
WHERE scope = 'TextLines';

CREATE VIEW attributes AS
SELECT f.id AS photo_id, f.path, name, value, descriptor, video_offset_seconds
FROM active_finding JOIN file f USING (picture_id)
WHERE scope = 'Attributes';

CREATE VIEW faces AS
SELECT f.id AS photo_id, f.path, x, y, width, height, person_id, c.name, source,
       CASE WHEN source IS NOT NULL THEN confidence END AS confidence, quality, a.id AS face_id, video_offset_seconds
FROM face a JOIN file f USING (picture_id) LEFT JOIN person p ON p.id = person_id LEFT JOIN concept c ON c.id = concept_id
WHERE (SELECT value FROM state WHERE key = 'facedescriptor');

CREATE VIEW people AS
SELECT * FROM (SELECT p.id, c.name,
                      (SELECT count(DISTINCT f.id) FROM face JOIN file f USING (picture_id)
                       WHERE person_id = p.id) AS photo_count,
                      is_hidden, has_unlike_faces
               FROM person p LEFT JOIN concept c ON c.id = concept_id)
WHERE photo_count > 0 AND (SELECT value FROM state WHERE key = 'facedescriptor');

CREATE VIEW saved_searches AS SELECT name, query FROM saved_search;

CREATE VIEW problems AS SELECT path, reason FROM problem;
