//! An XMP property as an owned tree, which can be fingerprinted and written into another packet.

use std::collections::BTreeSet;

use roxmltree::Node;

use super::packet::{Packet, Value, list_fields};

/// Bounds recursion. The deepest standard schema has 6 levels.
const MAX_DEPTH: usize = 32;

#[derive(Clone)]
pub struct Property {
    pub namespace: String,
    pub prefix: String,
    pub name: String,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Text(String),
    /// `kind` is `Bag`, `Seq` or `Alt`. Each item has an optional `xml:lang`.
    Array {
        kind: String,
        items: Vec<(Option<String>, Content)>,
    },
    Structure(Vec<Property>),
}

/// The name and type of a property that photogloss builds from text.
#[derive(Clone, Copy, PartialEq)]
pub struct Schema {
    pub namespace: &'static str,
    pub prefix: &'static str,
    pub name: &'static str,
    /// `Bag`, `Seq` or `Alt`, or `None` for plain text.
    pub array_kind: Option<&'static str>,
}

impl Schema {
    pub const fn new(namespace: &'static str, prefix: &'static str, name: &'static str) -> Self {
        Self { namespace, prefix, name, array_kind: None }
    }

    pub const fn with_array(self, kind: &'static str) -> Self {
        Self { array_kind: Some(kind), ..self }
    }

    pub fn read_items(self, packet: &Packet) -> Vec<String> {
        packet.list_items(self.namespace, self.name).filter_map(Value::get_text).collect()
    }

    /// Returns `None` if `items` is empty. Only a `Bag` or `Seq` takes more than the first item.
    pub fn build_property(self, items: &[String]) -> Option<Property> {
        let first = Content::from_text(items.first()?);
        let content = match self.array_kind {
            None => first,
            Some("Alt") => Content::Array { kind: "Alt".into(), items: vec![(Some("x-default".into()), first)] },
            Some(kind) => {
                let items = items.iter().map(|item| (None, Content::from_text(item))).collect();
                Content::Array { kind: kind.into(), items }
            }
        };
        Some(Property { namespace: self.namespace.into(), prefix: self.prefix.into(), name: self.name.into(), content })
    }
}

impl Property {
    /// Returns the top-level properties whose namespace and name pass `filter`.
    pub fn read_all(packet: &Packet, filter: impl Fn(&str, &str) -> bool) -> Vec<Self> {
        let fields =
            packet.list_descriptions().flat_map(|parent| list_fields(parent).map(move |field| (parent, field)));
        let selected = fields.filter(|(_, field)| filter(field.get_name().0, field.get_name().1));
        selected.map(|(parent, field)| Self::read(parent, field, 0)).collect()
    }

    fn read(parent: Node, field: Value, depth: usize) -> Self {
        let (namespace, name) = field.get_name();
        let scope = if let Value::Element(element) = field { element } else { parent };
        let prefix = scope.lookup_prefix(namespace).unwrap_or("ns").into();
        Self { namespace: namespace.into(), prefix, name: name.into(), content: Content::read(field, depth) }
    }

    pub fn get_key(&self) -> String {
        format_key(&self.namespace, &self.name)
    }

    /// The result is the same for every RDF syntax of the same value.
    pub fn compute_fingerprint(&self) -> String {
        let mut leaves = Vec::new();
        self.content.collect_leaves("", &mut leaves);
        hash_items(&leaves)
    }
}

impl Content {
    /// Removes the characters that XML forbids, and normalises line ends as an XML parser does.
    fn from_text(text: &str) -> Self {
        let is_forbidden = |character| matches!(character, '\0'..='\x08' | '\x0b'..='\x1f' | '\u{fffe}' | '\u{ffff}');
        Self::Text(text.replace("\r\n", "\n").replace('\r', "\n").replace(is_forbidden, "").trim().into())
    }

    fn read(value: Value, depth: usize) -> Self {
        if depth == MAX_DEPTH {
            return Self::Text(String::new());
        }
        if let Some(array) = value.find_array() {
            let read_item = |item: Value| (item.get_language().map(String::from), Self::read(item, depth + 1));
            let items = value.list_items().into_iter().map(read_item).collect();
            return Self::Array { kind: array.tag_name().name().into(), items };
        }
        let read_fields = |parent| list_fields(parent).map(move |field| Property::read(parent, field, depth + 1));
        let fields: Vec<_> = value.list_field_parents().flat_map(read_fields).collect();
        match value.get_text() {
            None if !fields.is_empty() => Self::Structure(fields),
            text => Self::from_text(&text.unwrap_or_default()),
        }
    }

    /// Appends `path=text` for each non-empty text. Editors change an array of one item to that item, and back.
    fn collect_leaves(&self, path: &str, leaves: &mut Vec<String>) {
        match self {
            Self::Text(text) => leaves.extend((!text.is_empty()).then(|| format!("{path}={text}"))),
            Self::Array { items, .. } if items.len() == 1 => items[0].1.collect_leaves(path, leaves),
            Self::Array { items, .. } => {
                for (index, (language, item)) in items.iter().enumerate() {
                    let key = language.as_ref().map_or(index.to_string(), |language| language.to_lowercase());
                    item.collect_leaves(&format!("{path}[{key}]"), leaves);
                }
            }
            Self::Structure(fields) => {
                fields.iter().for_each(|field| field.content.collect_leaves(&format!("{path}/{}", field.name), leaves));
            }
        }
    }
}

/// Returns a string that identifies a property in photogloss's notes.
pub fn format_key(namespace: &str, name: &str) -> String {
    format!("{}/{name}", namespace.trim_end_matches('/'))
}

/// Hashes `items` as a set. The hash is stored in sidecars, so it must remain FNV-1a.
pub fn hash_items(items: &[String]) -> String {
    let sorted: BTreeSet<_> = items.iter().collect();
    let bytes = sorted.into_iter().flat_map(|item| item.bytes().chain([0]));
    let hash =
        bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    format!("{hash:016x}")
}
