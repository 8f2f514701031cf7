//! Feature vectors.

use anyhow::Result;
use ndarray::{Array2, ArrayView1};
use photogloss_algorithms::matrix::select_rows;
use photogloss_sdk::{Descriptor, Finding};

use super::encoding::{Decoder, encode};
use super::{DescriptorId, PictureId, StateKey, StoredDescriptor, to_json};

/// The result of running one descriptor on one picture.
pub enum Feature {
    Vector(Vec<f32>),
    /// What a descriptor reported, and the vector that summarises it for training.
    Findings(Vec<Finding>, Vec<f32>),
    /// The descriptor returned no vector, as for a photo without text.
    None,
    Failed,
}

impl Feature {
    pub fn get_findings(&self) -> &[Finding] {
        if let Self::Findings(findings, _) = self { findings } else { &[] }
    }

    pub fn get_vector(&self) -> Option<&[f32]> {
        if let Self::Vector(values) | Self::Findings(_, values) = self { Some(values) } else { None }
    }

    /// Returns the values of the columns `feature.encoding` and `feature.vector`.
    fn encode(&self, descriptor: &Descriptor) -> (&'static str, Vec<u8>) {
        match self {
            Self::Vector(values) | Self::Findings(_, values) => encode(descriptor, values),
            Self::None => ("none", Vec::new()),
            Self::Failed => ("failed", Vec::new()),
        }
    }
}

/// One descriptor's vectors for a list of pictures. A row is zero where there is none.
pub struct Vectors {
    pub values: Array2<f32>,
    pub present: Vec<bool>,
}

impl Vectors {
    pub fn get_row(&self, index: usize) -> Option<ArrayView1<'_, f32>> {
        self.present[index].then(|| self.values.row(index))
    }

    /// The rows that hold a vector.
    pub fn select_present_rows(&self) -> Array2<f32> {
        let rows: Vec<usize> = (0..self.present.len()).filter(|&row| self.present[row]).collect();
        select_rows(self.values.view(), &rows)
    }
}

define_part! {
    /// Feature vectors.
    features -> Features
}

impl Features<'_> {
    /// The descriptors that have a feature row for `picture`, including failed ones.
    pub fn list_descriptor_ids(&self, picture: PictureId) -> Result<Vec<DescriptorId>> {
        self.query_column("SELECT d.id FROM descriptor d CROSS JOIN feature x ON x.id = d.id << 32 | ?", [picture])
    }

    /// The `pictures` that have a non-failed feature for `descriptor`. Fastest if `pictures` is sorted.
    pub fn filter_described(&self, descriptor: DescriptorId, pictures: &[PictureId]) -> Result<Vec<PictureId>> {
        let sql =
            "SELECT value FROM json_each(?) CROSS JOIN feature x ON x.id = ? << 32 | value WHERE encoding != 'failed'";
        self.query_column(sql, (to_json(&pictures), descriptor))
    }

    /// Up to `limit` online photos that have a feature of `descriptor`, and as many that have its findings.
    pub fn sample_described(&self, descriptor: &StoredDescriptor, limit: i64) -> Result<Vec<PictureId>> {
        let described_sql = "SELECT id & 0xffffffff AS picture_id FROM feature x
             WHERE id >= ?1 << 32 AND id < (?1 + 1) << 32 AND encoding != 'failed'
               AND EXISTS (SELECT 1 FROM file WHERE picture_id = x.id & 0xffffffff AND online AND kind != 'unread')
               AND id & 0xffffffff NOT IN (SELECT picture_id FROM frame)";
        let sql = format!(
            "SELECT * FROM ({described_sql} LIMIT ?2) UNION
             SELECT * FROM ({described_sql} AND ?4
                            AND EXISTS (SELECT 1 FROM finding WHERE picture_id = x.id & 0xffffffff AND descriptor = ?3)
                            LIMIT ?2)"
        );
        let Descriptor { name, scope, .. } = &descriptor.declaration;
        self.query_column(&sql, (descriptor.id, limit, name, scope.has_findings()))
    }

    pub fn has_any(&self, descriptor: DescriptorId) -> Result<bool> {
        self.query_value(
            "SELECT EXISTS (SELECT 1 FROM feature WHERE id >= ?1 << 32 AND id < (?1 + 1) << 32)",
            [descriptor],
        )
    }

    /// Stores features, and so queues the picture for scoring. Skips what was purged or replaced meanwhile.
    pub fn insert(&self, picture: PictureId, features: &[(&StoredDescriptor, Feature)]) -> Result<()> {
        let frame = self.frames().get(picture)?;
        for (descriptor, feature) in features {
            let (encoding, vector) = feature.encode(&descriptor.declaration);
            let inserted_count = self.execute(
                "INSERT OR REPLACE INTO feature SELECT d.id << 32 | p.id, ?, ? FROM descriptor d, picture p
                 WHERE d.id = ? AND p.id = ? AND NOT p.is_erased",
                (encoding, vector, descriptor.id, picture),
            )?;
            if inserted_count > 0 && !matches!(feature, Feature::Failed) {
                if descriptor.declaration.scope.has_findings() {
                    self.findings().replace(frame, descriptor, feature.get_findings())?;
                }
                let sql = "DELETE FROM awaited_feature WHERE picture_id = ? AND descriptor_id = ?";
                self.execute(sql, (picture, descriptor.id))?;
            }
        }
        if !features.is_empty() {
            self.state().increment(StateKey::LatestRevision)?;
            self.execute(
                // A video counts as described from its first frame on, which is stored last.
                "UPDATE picture SET revision = ? WHERE id = ? AND (id = ? OR revision > 0)",
                (self.state().get(StateKey::LatestRevision)?, frame.owner, picture),
            )?;
        }
        Ok(())
    }

    pub fn delete(&self, picture: PictureId, descriptors: &[DescriptorId]) -> Result<()> {
        let sql = "DELETE FROM feature WHERE id IN (SELECT value << 32 | ? FROM json_each(?))";
        self.execute(sql, (picture, to_json(&descriptors))).map(drop)
    }

    pub fn read_vectors(&self, descriptor: &StoredDescriptor, pictures: &[PictureId]) -> Result<Vectors> {
        let mut vectors = Vectors {
            values: Array2::zeros((pictures.len(), descriptor.get_value_count())),
            present: vec![false; pictures.len()],
        };
        self.for_each_vector(descriptor, pictures, |index, vector| {
            vectors.values.row_mut(index).assign(&ArrayView1::from(vector));
            vectors.present[index] = true;
        })?;
        Ok(vectors)
    }

    /// Calls `visit` with each stored vector and its picture's index in `pictures`.
    pub fn for_each_vector(
        &self,
        descriptor: &StoredDescriptor,
        pictures: &[PictureId],
        mut visit: impl FnMut(usize, &[f32]),
    ) -> Result<()> {
        // Reading in primary key order reads each page once.
        let mut sorted: Vec<(PictureId, usize)> = pictures.iter().copied().zip(0..).collect();
        sorted.sort_unstable();
        let (sorted, original_indices): (Vec<_>, Vec<_>) = sorted.into_iter().unzip();
        let mut statement = self.connection.prepare_cached(
            "SELECT j.key, x.encoding, x.vector FROM json_each(?) j
             CROSS JOIN feature x ON x.id = ? << 32 | j.value WHERE length(x.vector) > 0",
        )?;
        let mut rows = statement.query((to_json(&sorted), descriptor.id))?;
        let mut decoder = Decoder::new(descriptor.get_value_count());
        while let Some(row) = rows.next()? {
            let vector = decoder.decode(row.get_ref(1)?.as_str()?, row.get_ref(2)?.as_blob()?)?;
            visit(original_indices[row.get::<_, u32>(0)? as usize], vector);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use photogloss_sdk::{Input, Kernel, Scope};

    use super::*;

    #[test]
    fn encodings_have_stable_stored_names() {
        let mut sparse = vec![0.0; 1024];
        sparse[3] = 0.5;
        for (scope, feature, expected) in [
            (Scope::Photo, Feature::Vector(vec![0.5]), "f16"),
            (Scope::Photo, Feature::Vector(vec![2.0]), "f32"),
            (Scope::Photo, Feature::Vector(sparse), "sparse-f16"),
            (Scope::Blocks, Feature::Vector(vec![0.5]), "scaled-i8"),
            (Scope::Photo, Feature::None, "none"),
            (Scope::Photo, Feature::Failed, "failed"),
        ] {
            let descriptor = Descriptor { scope, ..Descriptor::new("test", Input::Square(8), 1, Kernel::Embedding) };
            assert_eq!(feature.encode(&descriptor).0, expected);
        }
    }
}
