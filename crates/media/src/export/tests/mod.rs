mod copies;
mod deletions;
mod faces;
mod hierarchy;
mod keywords;

use tempfile::TempDir;

use super::*;
use crate::metadata::keywords::{DIGIKAM, FLAT, LIGHTROOM, List, SECONDARY_LISTS};
use crate::metadata::property::Schema;
use crate::metadata::tests::{build_bag, build_xmp, corrupt_bytes, embed_xmp, format_paths};
use crate::metadata::{Metadata, read_photo_metadata};

struct Photo {
    _directory: TempDir,
    path: PathBuf,
    sidecar: PathBuf,
    /// The XMP inside the photo.
    embedded: String,
    orientation: u8,
    options: Options,
    /// The faces that each write includes.
    faces: Vec<Region>,
}

impl Photo {
    fn new(embedded_elements: &str, sidecar_text: Option<&str>) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let (path, sidecar) = (directory.path().join("a.jpg"), directory.path().join("a.jpg.xmp"));
        fs::write(&path, "pixels").unwrap();
        sidecar_text.into_iter().for_each(|text| fs::write(&sidecar, text).unwrap());
        let embedded = build_xmp("", embedded_elements);
        Self {
            _directory: directory,
            path,
            sidecar,
            embedded,
            orientation: 1,
            options: Options::default(),
            faces: Vec::new(),
        }
    }

    fn read_embedded(&self) -> EmbeddedMetadata {
        EmbeddedMetadata { orientation: self.orientation, ..embed_xmp(&self.embedded) }
    }

    fn list_sidecars(&self) -> Vec<PathBuf> {
        let mut paths = vec![self.sidecar.clone(), self.path.with_extension("xmp")];
        paths.dedup();
        paths.into_iter().filter(|path| path.exists()).collect()
    }

    /// Returns the plans that change a sidecar.
    /// In `concepts`, `>` follows each ancestor.
    fn plan_write(&self, concepts: &[&str]) -> Result<Vec<Plan>> {
        let concepts: Vec<_> = concepts.iter().map(|path| path.split(" > ").map(String::from).collect()).collect();
        let (sidecars, embedded) = (self.list_sidecars(), || Ok(self.read_embedded()));
        let annotations = Annotations { concepts, faces: self.faces.clone(), upright_size: (1200, 800) };
        let plans = plan_photo(&self.path, &sidecars, self.options, &Default::default(), embedded, &annotations)?;
        Ok(plans.into_iter().filter(|plan| plan.get_outcome() != Outcome::Unchanged).collect())
    }

    /// Also asserts that the write changes no label or region, leaves no rejection and is idempotent.
    fn write_concepts(&self, concepts: &[&str]) -> Outcome {
        let (labels, regions, old_text) = (self.read_labels(), self.read_metadata().regions, self.read_text());
        let context = || format!("{concepts:?}\n{}\n{old_text}\n{}", self.embedded, self.read_text());
        let plans = self.plan_write(concepts).unwrap_or_else(|error| panic!("{error}: {}", context()));
        let outcome = plans.first().map_or(Outcome::Unchanged, Plan::get_outcome);
        plans.into_iter().for_each(|plan| plan.apply().unwrap());
        assert_eq!(self.read_labels(), labels, "{}", context());
        assert_eq!(self.read_metadata().regions, regions, "{}", context());
        assert_eq!(self.read_metadata().rejections, [""; 0], "{}", context());
        assert!(self.plan_write(concepts).unwrap().is_empty(), "not idempotent: {}", context());
        outcome
    }

    fn read_metadata(&self) -> Metadata {
        read_photo_metadata(&self.path, &self.read_embedded(), &self.list_sidecars(), &Default::default()).0
    }

    fn read_labels(&self) -> Vec<String> {
        format_paths(&self.read_metadata().keywords)
    }

    fn read_text(&self) -> String {
        sidecar::read_text(&self.sidecar, sidecar::MAX_XMP_BYTES).unwrap_or_default()
    }

    fn read_items(&self, list: List) -> Vec<String> {
        self.read_property(list.schema)
    }

    fn read_property(&self, schema: Schema) -> Vec<String> {
        schema.read_items(&Packet::parse(&self.read_text()).unwrap())
    }

    /// Edits one list as another program would.
    fn edit_list(&self, list: List, removed: &[&str], added: &[&str]) {
        let items = self.read_items(list);
        let kept = items.iter().map(String::as_str).filter(|item| !removed.contains(item));
        self.set_property(list.schema, &kept.chain(added.iter().copied()).collect::<Vec<_>>());
    }

    /// Replaces a property of the sidecar, or deletes it if `items` is empty.
    fn set_property(&self, schema: Schema, items: &[&str]) {
        let text = self.read_text();
        let packet = Packet::parse(&text).unwrap();
        let mut splice = splice::Splice::new(&packet);
        packet.find_all(schema.namespace, schema.name).for_each(|property| splice.remove_value(property));
        let items: Vec<_> = items.iter().map(|&item| item.into()).collect();
        schema.build_property(&items).into_iter().for_each(|property| splice.add_property(property));
        fs::write(&self.sidecar, splice.finish()).unwrap();
    }
}
