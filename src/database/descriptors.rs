//! Stored descriptors and their codebooks.

use anyhow::Result;
use ndarray::Array2;
use photogloss_sdk::{BLOCKS, Descriptor, Input, Scope};
use rusqlite::Params;

use super::{ConceptId, DescriptorId, regions, to_json};
use crate::platform::hashing::compute_fingerprint;

#[derive(Clone, Debug)]
pub struct StoredDescriptor {
    pub id: DescriptorId,
    pub plugin: String,
    pub declaration: Descriptor,
    pub status: DescriptorStatus,
    /// As declared, except for a bag of words: the size of its codebook, or zero before it has one.
    pub dimension: usize,
    /// The number of models that use any version of this descriptor.
    pub model_count: usize,
    /// The mean extraction time per photo.
    pub milliseconds: Option<f64>,
}

/// `schema.sql` describes each status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DescriptorStatus {
    Active,
    Pending,
    Retired,
    Inactive,
}

impl StoredDescriptor {
    /// The number of values stored per picture.
    pub fn get_value_count(&self) -> usize {
        match self.declaration.scope {
            Scope::Blocks => BLOCKS * self.dimension,
            _ if self.has_text_regions() => regions::count_values(self.dimension),
            _ => self.dimension,
        }
    }

    /// Whether it reports regions in a text embedding's space. Those are stored as one feature, and not as findings.
    pub fn has_text_regions(&self) -> bool {
        self.declaration.scope == Scope::Regions && self.declaration.embeds_text
    }

    /// Whether its output depends on the photo's metadata.
    pub fn is_contextual(&self) -> bool {
        !self.needs_file() || self.declaration.uses_metadata
    }

    /// Whether a worker must have the photo's file open.
    pub fn needs_file(&self) -> bool {
        !matches!(self.declaration.input, Input::Text | Input::Capture)
    }

    /// Whether `declaration` gives the same values as this. A field that is not listed invalidates no feature.
    pub fn has_same_key(&self, declaration: &Descriptor) -> bool {
        let get_key = |Descriptor { name, version, input, scope, dimension, .. }: &Descriptor| {
            (name.clone(), version.clone(), *input, *scope, *dimension)
        };
        get_key(&self.declaration) == get_key(declaration)
    }

    /// A bag of words always counts as costly, because it needs a codebook first.
    pub fn is_costly(&self) -> bool {
        self.declaration.costly || self.declaration.scope == Scope::Points
    }
}

define_part! {
    /// The descriptors and their codebooks.
    descriptors -> Descriptors
}

impl Descriptors<'_> {
    /// The active descriptors, by name.
    pub fn list_active(&self) -> Result<Vec<StoredDescriptor>> {
        self.list_by_status(&[DescriptorStatus::Active])
    }

    /// The descriptors that features are computed for.
    pub fn list_for_extraction(&self) -> Result<Vec<StoredDescriptor>> {
        self.list_by_status(&[DescriptorStatus::Active, DescriptorStatus::Pending])
    }

    /// The descriptors that a published model can score with.
    pub fn list_for_scoring(&self) -> Result<Vec<StoredDescriptor>> {
        self.list_by_status(&[DescriptorStatus::Active, DescriptorStatus::Pending, DescriptorStatus::Retired])
    }

    pub(super) fn list_by_status(&self, statuses: &[DescriptorStatus]) -> Result<Vec<StoredDescriptor>> {
        self.select("status IN (SELECT value FROM json_each(?))", [to_json(&statuses)])
    }

    /// The descriptors that a concept's published model uses.
    pub fn list_for_model(&self, concept: ConceptId) -> Result<Vec<StoredDescriptor>> {
        self.select("id IN (SELECT descriptor_id FROM model_descriptor WHERE concept_id = ?)", [concept])
    }

    pub(super) fn select(&self, condition: &str, params: impl Params) -> Result<Vec<StoredDescriptor>> {
        let sql = format!(
            "SELECT id, plugin, declaration, dimension, json_quote(status), 1000 * seconds / photos,
                    (SELECT count(*) FROM model_descriptor
                     WHERE descriptor_id IN (SELECT id FROM descriptor WHERE name = d.name))
             FROM descriptor d WHERE {condition} ORDER BY name, id"
        );
        self.query_rows(&sql, params, |row| {
            Ok(StoredDescriptor {
                id: row.get(0)?,
                plugin: row.get(1)?,
                declaration: serde_json::from_str(row.get_ref(2)?.as_str()?)?,
                dimension: row.get::<_, u32>(3)? as usize,
                status: serde_json::from_str(row.get_ref(4)?.as_str()?)?,
                milliseconds: row.get(5)?,
                model_count: row.get::<_, u32>(6)? as usize,
            })
        })
    }

    pub fn add_cost(&self, descriptor: DescriptorId, seconds: f64) -> Result<()> {
        self.execute(
            "UPDATE descriptor SET seconds = seconds + ?, photos = photos + 1 WHERE id = ?",
            (seconds, descriptor),
        )
        .map(drop)
    }

    pub fn get_codebook(&self, descriptor: DescriptorId) -> Result<Option<Array2<f32>>> {
        let words: Option<Vec<u8>> =
            self.query_optional("SELECT words FROM codebook WHERE descriptor_id = ?", [descriptor])?;
        Ok(words.map(|words| postcard::from_bytes(&words)).transpose()?)
    }

    /// Inserts a new row for `descriptor` with the codebook `words`, and retires the previous row.
    pub fn replace_codebook(&self, descriptor: &StoredDescriptor, words: &Array2<f32>) -> Result<()> {
        let declared = &descriptor.declaration;
        self.write(|| {
            self.descriptor_versions().set_status(descriptor.id, DescriptorStatus::Retired)?;
            let id = self.descriptor_versions().insert(&descriptor.plugin, declared, words.nrows())?;
            self.descriptor_versions().set_status(id, DescriptorStatus::Active)?;
            let hash = format!("{:08x}", compute_fingerprint(words) as u32);
            self.execute("INSERT INTO codebook VALUES (?, ?, ?)", (id, hash, postcard::to_stdvec(words)?)).map(drop)
        })
    }
}

#[cfg(test)]
mod tests {
    use photogloss_sdk::Kernel;

    use super::*;

    #[test]
    fn declaration_of_format_2_is_parsed() {
        let expected =
            Descriptor { embeds_text: true, ..Descriptor::new("toy", Input::Square(16), 48, Kernel::Embedding) };
        let json = concat!(
            r#"{"name":"toy","version":"1","input":{"Square":16},"scope":"Photo","dimension":48,"#,
            r#""kernel":"Embedding","costly":false,"embeds_text":true,"own_distance":false}"#
        );
        assert_eq!(serde_json::from_str::<Descriptor>(json).unwrap(), expected);
    }

    #[test]
    fn declaration_enums_have_stable_json() {
        let inputs = [Input::Square(16), Input::Fitted(128), Input::Text, Input::Capture, Input::OnDemand];
        assert_eq!(to_json(&inputs), r#"[{"Square":16},{"Fitted":128},"Text","Capture","OnDemand"]"#);
        assert_eq!(to_json(&Scope::ALL), r#"["Photo","Blocks","Points","Regions","Tags","TextLines","Attributes"]"#);
        let kernels = [Kernel::Rbf, Kernel::ChiSquared, Kernel::Embedding];
        assert_eq!(to_json(&kernels), r#"["Rbf","ChiSquared","Embedding"]"#);
    }

    #[test]
    fn descriptor_statuses_have_stable_stored_names() {
        use DescriptorStatus::{Active, Inactive, Pending, Retired};
        assert_eq!(to_json(&[Active, Pending, Retired, Inactive]), r#"["active","pending","retired","inactive"]"#);
    }
}
