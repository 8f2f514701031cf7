//! Stacks: the fingerprints that find near-duplicates, and the groups that they form.

use anyhow::Result;
use photogloss_algorithms::fingerprint::Fingerprint;

use super::photos::RAW_TWIN_CONDITION;
use super::{DescriptorId, FILES_PER_TRANSACTION, FileId, PictureId, StackId, StateKey, to_json};

/// A file whose stack has other files.
#[derive(Clone, Debug, serde::Serialize)]
pub struct StackMember {
    pub id: FileId,
    pub path: String,
    pub width: u32,
    pub height: u32,
    pub size_bytes: Option<i64>,
    pub sharpness: Option<f64>,
    /// It is the RAW file of a camera's RAW and JPEG pair.
    pub is_raw_twin: bool,
    #[serde(skip)]
    pub picture: PictureId,
    #[serde(skip)]
    pub stack: StackId,
    #[serde(skip)]
    pub online: bool,
}

/// When a camera took a picture, in seconds of local time.
pub struct Exposure {
    pub camera: String,
    pub time: i64,
}

define_part! {
    /// Groups of copies, near-duplicates and bursts.
    stacks -> Stacks
}

impl Stacks<'_> {
    /// Queues every picture if the stored fingerprints are of another `embedding`.
    pub fn set_embedding(&self, embedding: Option<DescriptorId>) -> Result<()> {
        let embedding_id = embedding.map_or(0, |id| id.0);
        if self.state().get(StateKey::FingerprintDescriptor)? == embedding_id {
            return Ok(());
        }
        self.write(|| {
            self.execute("DELETE FROM fingerprint", [])?;
            self.execute("UPDATE picture SET stack_id = NULL WHERE stack_id IS NOT NULL", [])?;
            self.state().set(StateKey::FingerprintDescriptor, embedding_id)
        })
    }

    /// Dissolves each stack with a picture whose text may have been read since the last call, since that is a later stage.
    pub fn queue_stacks_with_new_text(&self) -> Result<()> {
        if self.state().get(StateKey::StackedRevision)? == self.state().get(StateKey::LatestRevision)? {
            return Ok(());
        }
        self.write(|| {
            let sql = "UPDATE picture SET stack_id = NULL WHERE stack_id IN (
                           SELECT stack_id FROM picture p WHERE revision > ?
                             AND EXISTS (SELECT 1 FROM finding WHERE picture_id = p.id AND scope = 'TextLines')
                             AND EXISTS (SELECT 1 FROM picture WHERE stack_id = p.stack_id AND id != p.id))
                       RETURNING id";
            let pictures: Vec<PictureId> = self.query_column(sql, [self.state().get(StateKey::StackedRevision)?])?;
            self.execute(
                "DELETE FROM fingerprint WHERE picture_id IN (SELECT value FROM json_each(?))",
                [to_json(&pictures)],
            )?;
            self.state().set(StateKey::StackedRevision, self.state().get(StateKey::LatestRevision)?)
        })
    }

    /// The photos that have not been compared yet, and have a signature and a feature row of `embedding`.
    pub fn list_uncompared(&self, embedding: Option<DescriptorId>) -> Result<Vec<PictureId>> {
        let sql = "SELECT id FROM picture p WHERE stack_id IS NULL AND deleted_at IS NULL
                     AND (?1 IS NULL OR EXISTS (SELECT 1 FROM feature WHERE id = ?1 << 32 | p.id))
                     AND id NOT IN (SELECT picture_id FROM frame)
                     AND EXISTS (SELECT 1 FROM signature WHERE picture_id = p.id) ORDER BY id";
        self.query_column(sql, [embedding])
    }

    /// The fingerprints of the pictures that have been compared.
    pub fn list_fingerprints(&self) -> Result<Vec<(PictureId, Fingerprint)>> {
        self.query_rows("SELECT * FROM fingerprint", [], |row| Ok(row.try_into()?))
    }

    /// `None` unless a file of `picture` has both a camera and a time.
    pub fn get_exposure(&self, picture: PictureId) -> Result<Option<Exposure>> {
        let sql = "SELECT camera, unixepoch(taken_at) FROM file
                   WHERE picture_id = ? AND camera IS NOT NULL AND +taken_at IS NOT NULL ORDER BY id LIMIT 1";
        let mut exposures: Vec<_> =
            self.query_rows(sql, [picture], |row| Ok(Exposure { camera: row.get(0)?, time: row.get(1)? }))?;
        Ok(exposures.pop())
    }

    /// The pictures that the same camera took just before and just after `picture`, within `max_seconds`.
    pub fn list_adjacent_exposures(&self, picture: PictureId, max_seconds: i64) -> Result<Vec<PictureId>> {
        let sql = "WITH own AS (SELECT id, camera, taken_at, unixepoch(taken_at) AS time FROM file
                                WHERE picture_id = ?1 AND camera IS NOT NULL LIMIT 1)
                   SELECT (SELECT picture_id FROM file f WHERE f.camera = own.camera
                             AND (f.taken_at, f.id) < (own.taken_at, own.id)
                             AND f.taken_at >= strftime('%Y-%m-%dT%H:%M:%S', time - ?2, 'unixepoch')
                           ORDER BY f.taken_at DESC, f.id DESC) FROM own
                   UNION
                   SELECT (SELECT picture_id FROM file f WHERE f.camera = own.camera
                             AND (f.taken_at, f.id) > (own.taken_at, own.id)
                             AND f.taken_at <= strftime('%Y-%m-%dT%H:%M:%S', time + ?2, 'unixepoch')
                           ORDER BY f.taken_at, f.id) FROM own";
        let pictures: Vec<Option<PictureId>> = self.query_column(sql, (picture, max_seconds))?;
        Ok(pictures.into_iter().flatten().collect())
    }

    /// Marks the pictures of `fingerprints` as compared, and then merges the stacks of each of `pairs`.
    pub fn store_comparisons(
        &self,
        fingerprints: &[(PictureId, Fingerprint)],
        pairs: &[(PictureId, PictureId)],
    ) -> Result<()> {
        self.write(|| {
            for (picture, fingerprint) in fingerprints {
                let sql = "UPDATE picture SET stack_id = id WHERE id = ? AND stack_id IS NULL AND NOT is_erased";
                if self.execute(sql, [picture])? > 0 {
                    self.execute("INSERT OR REPLACE INTO fingerprint VALUES (?, ?)", (picture, fingerprint))?;
                }
            }
            for &pair in pairs {
                let sql = "UPDATE picture SET stack_id = min(first, second)
                           FROM (SELECT (SELECT stack_id FROM picture WHERE id = ?1) AS first,
                                        (SELECT stack_id FROM picture WHERE id = ?2) AS second)
                           WHERE stack_id = max(first, second) AND first != second";
                self.execute(sql, pair)?;
            }
            self.state().increment(StateKey::StacksVersion)
        })
    }

    /// Merges the stacks of each RAW file and its JPEG.
    pub fn merge_raw_twins(&self) -> Result<()> {
        let sql = format!(
            "SELECT p.id, other.id FROM file f CROSS JOIN file twin ON {RAW_TWIN_CONDITION}
             CROSS JOIN picture p ON p.id = f.picture_id CROSS JOIN picture other ON other.id = twin.picture_id
             WHERE f.kind = 'raw' AND p.stack_id != other.stack_id"
        );
        let pairs: Vec<_> = self.query_rows(&sql, [], |row| Ok(row.try_into()?))?;
        pairs.chunks(FILES_PER_TRANSACTION).try_for_each(|pairs| self.store_comparisons(&[], pairs))
    }

    /// Takes `pictures` out of their stacks, or puts them back.
    pub fn set_unstacked(&self, pictures: &[PictureId], is_unstacked: bool) -> Result<()> {
        self.write_durably(|| {
            let sql = "UPDATE picture SET is_unstacked = ? WHERE id IN (SELECT value FROM json_each(?))";
            self.execute(sql, (is_unstacked, to_json(&pictures)))?;
            self.state().increment(StateKey::StacksVersion)
        })
    }

    /// The members of the stack that contains `picture`, or of all stacks.
    pub fn list_members(&self, picture: Option<PictureId>) -> Result<Vec<StackMember>> {
        // Scans of two indexes find the candidates, since the view's `stack_id` is costly for every photo.
        let candidates = match picture {
            Some(_) => "SELECT ?1",
            None => {
                "SELECT picture_id FROM file WHERE ?1 IS NULL GROUP BY 1 HAVING count(*) > 1
                 UNION ALL SELECT id FROM picture INDEXED BY picture_by_stack WHERE stack_id != id"
            }
        };
        let sql = format!(
            "WITH candidate (id) AS ({candidates})
             SELECT v.id, v.path, width, height, v.size_bytes, sharpness, v.picture_id, stack_id, v.online,
                    f.kind = 'raw' AND EXISTS (SELECT 1 FROM file twin WHERE {RAW_TWIN_CONDITION})
             FROM photos v JOIN file f USING (id)
             WHERE stack_id IS NOT NULL AND v.picture_id IN (
                 SELECT id FROM candidate
                 UNION SELECT id FROM picture WHERE stack_id IN (SELECT stack_id FROM picture WHERE id IN candidate))"
        );
        self.query_rows(&sql, [picture], |row| {
            let (id, path, width, height, size_bytes, sharpness, picture, stack, online, is_raw_twin) =
                row.try_into()?;
            Ok(StackMember { id, path, width, height, size_bytes, sharpness, is_raw_twin, picture, stack, online })
        })
    }
}
