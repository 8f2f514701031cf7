//! Removes everything that photogloss wrote from a sidecar's text.

use roxmltree::{Document, Node};

use super::faces::remove_faces;
use super::splice::Splice;
use crate::metadata::keywords::{ANNOTATION_ROOT, DIGIKAM, LIGHTROOM, Lists, MAIN_LISTS, SECONDARY_LISTS};
use crate::metadata::namespaces::{ACDSEE, PHOTOGLOSS, is_same_namespace};
use crate::metadata::notes::{COPIED_LISTS, Notes};
use crate::metadata::packet::{Packet, Value, list_fields};

/// Returns the text of the packet without annotations, faces, unedited copies and notes.
pub fn strip_packet(lists: &Lists) -> String {
    let packet = lists.packet;
    let mut splice = Splice::new(packet);
    for list in MAIN_LISTS.into_iter().chain(SECONDARY_LISTS) {
        let is_copy = lists.is_copy(list);
        let is_annotation = |item: &Value| item.get_text().is_some_and(|item| lists.is_annotation_item(list, &item));
        for property in packet.find_all(list.schema.namespace, list.schema.name) {
            let (annotations, others): (Vec<_>, Vec<_>) = property.list_items().into_iter().partition(is_annotation);
            if is_copy || (others.is_empty() && !annotations.is_empty()) {
                splice.remove_value(property);
            } else {
                annotations.into_iter().for_each(|item| splice.remove_value(item));
            }
        }
    }
    let copies = lists.notes.find_unedited_copies(packet);
    remove_faces(&mut splice, packet, lists.notes, &copies);
    for copy in copies {
        packet.find_all(&copy.namespace, &copy.name).for_each(|property| splice.remove_value(property));
    }
    let properties = packet.list_descriptions().flat_map(list_fields);
    let notes = properties.filter(|property| is_same_namespace(property.get_name().0, PHOTOGLOSS));
    notes.for_each(|note| splice.remove_value(note));
    for property in packet.find_all(ACDSEE, "categories") {
        if let Some(categories) = property.get_text().and_then(|text| remove_annotation_categories(&text, lists)) {
            splice.set_text(property, &categories);
        }
    }
    remove_namespace_declarations(&splice.finish())
}

/// The declaration of the notes' namespace remains if an editor has merged their description with another.
fn remove_namespace_declarations(text: &str) -> String {
    let declaration = format!("xmlns:{ANNOTATION_ROOT}=\"{PHOTOGLOSS}\"");
    text.split_inclusive(&declaration).map(|part| part.strip_suffix(&declaration).map_or(part, str::trim_end)).collect()
}

/// digiKam also repeats its tags for ACDSee, as XML inside a string.
fn remove_annotation_categories(categories: &str, lists: &Lists) -> Option<String> {
    let tree = Document::parse(categories).ok()?;
    let is_face_tag = |category: Node| {
        let mut path: Vec<_> = category.ancestors().map_while(|level| level.text().map(String::from)).collect();
        path.reverse();
        category.first_element_child().is_none() && lists.face_tags.contains(&path)
    };
    let is_root =
        |category: Node| category.parent() == Some(tree.root_element()) && category.text() == Some(ANNOTATION_ROOT);
    let (mut text, mut position) = (String::new(), 0);
    for category in tree.root_element().descendants().filter(Node::is_element) {
        if category.range().start >= position && (is_root(category) || is_face_tag(category)) {
            text.push_str(&categories[position..category.range().start]);
            position = category.range().end;
        }
    }
    (position > 0).then(|| text + &categories[position..])
}

/// Whether photogloss created the sidecar, as opposed to adding to another program's.
pub fn is_created(packet: &Packet, notes: &Notes) -> bool {
    if notes.has_baseline {
        return notes.is_created;
    }
    // Version 0.1 noted no flag, and editors overwrite the toolkit's name. That version created both hierarchies in
    // a new sidecar, whereas in an existing one it appended a description that has its lists and its notes.
    let is_appended = packet.list_descriptions().skip(1).any(|description| {
        let has_field = |name| list_fields(description).any(|field| field.get_name().1 == name);
        has_field(COPIED_LISTS.name) && has_field(LIGHTROOM.schema.name)
    });
    let has_created_lists = notes.has_created_list(LIGHTROOM.schema) && notes.has_created_list(DIGIKAM.schema);
    packet.get_toolkit() == ANNOTATION_ROOT || (has_created_lists && !is_appended)
}

/// Whether `packet` has neither properties nor comments.
pub fn is_blank(packet: &Packet) -> bool {
    packet.list_descriptions().flat_map(list_fields).next().is_none()
        && !packet.get_root().document().descendants().any(|node| node.is_comment())
}
