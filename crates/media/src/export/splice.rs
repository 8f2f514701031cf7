//! Edits XMP as text, so that every byte that photogloss did not write is preserved.

use std::ops::Range;

use roxmltree::Node;

use super::serialize::{serialize_description, serialize_member};
use crate::escape_xml;
use crate::metadata::namespaces::RDF;
use crate::metadata::packet::{Packet, Value};
use crate::metadata::property::{Property, Schema};

/// Ends the end tag of an element that was self-closing, so that removing its members can restore that form.
const EXPANDED_TAG_END: &str = " >";

pub struct Splice<'p> {
    packet: &'p Packet<'p>,
    /// Ranges of the packet's XML that do not overlap, and their replacements.
    edits: Vec<(Range<usize>, String)>,
    new_properties: Vec<Property>,
}

impl<'p> Splice<'p> {
    pub fn new(packet: &'p Packet<'p>) -> Self {
        Self { packet, edits: Vec::new(), new_properties: Vec::new() }
    }

    /// Removes a property or an item, with the indentation before it.
    pub fn remove_value(&mut self, value: Value) {
        let range = match value {
            Value::Attribute(attribute) => attribute.range(),
            Value::Element(element) => element.range(),
        };
        self.edits.push((self.find_indent_start(range.start)..range.end, String::new()));
    }

    pub fn set_text(&mut self, value: Value, text: &str) {
        let range = match value {
            Value::Attribute(attribute) => attribute.range_value(),
            Value::Element(element) => {
                element.first_child().map_or(self.find_end_tag(element), |child| child.range().start)
                    ..self.find_end_tag(element)
            }
        };
        self.edits.push((range, escape_xml(text)));
    }

    pub fn add_property(&mut self, property: Property) {
        self.new_properties.push(property);
    }

    /// Appends `items` to an array, which is created if it does not exist.
    pub fn append_items(&mut self, schema: Schema, items: Vec<String>) {
        if items.is_empty() {
            return;
        }
        let find_properties = || self.packet.find_all(schema.namespace, schema.name);
        let arrays = find_properties().filter_map(Value::find_array);
        if let Some((array, last)) = arrays.filter_map(|array| Some((array, array.last_element_child()?))).last() {
            let indent = &self.packet.get_xml()[self.find_indent_start(last.range().start)..last.range().start];
            let prefix = self.get_qualified_name(array).strip_suffix(array.tag_name().name()).unwrap_or_default();
            let lines = items.iter().map(|item| format!("{indent}<{prefix}li>{}</{prefix}li>", escape_xml(item)));
            self.edits.push((last.range().end..last.range().end, lines.collect()));
        } else {
            // An empty array or a scalar value is replaced by a new array.
            find_properties().collect::<Vec<_>>().into_iter().for_each(|property| self.remove_value(property));
            self.new_properties.extend(schema.build_property(&[schema.read_items(self.packet), items].concat()));
        }
    }

    /// Appends fields to a structure, or items to an array.
    pub fn append_members(&mut self, parent: Node, members: &[Property]) {
        let text = members.iter().map(|member| serialize_member(member, is_rdf_declared(parent))).collect();
        self.append_text(parent, text, EXPANDED_TAG_END);
    }

    /// The inverse of [`Self::append_members`]. `members` have one parent.
    pub fn remove_members(&mut self, members: &[Value]) {
        if let Some(Value::Element(member)) = members.first()
            && let Some(parent) = member.parent()
            && self.packet.get_xml()[parent.range()].ends_with(EXPANDED_TAG_END)
            && let [first, others @ ..] = &parent.children().filter(|child| !child.is_text()).collect::<Vec<_>>()[..]
            && others.len() + 1 == members.len()
        {
            self.edits.push((self.find_indent_start(first.range().start) - 1..parent.range().end, "/>".into()));
        } else {
            members.iter().for_each(|&member| self.remove_value(member));
        }
    }

    pub fn finish(mut self) -> String {
        self.edits.sort_by_key(|(range, _)| range.start);
        self.remove_emptied_descriptions();
        if !self.new_properties.is_empty() {
            self.add_description();
        }
        let (before, after) = self.packet.get_padding();
        let xml = self.packet.get_xml();
        let mut text = String::from(before);
        let mut position = 0;
        for (range, replacement) in &self.edits {
            text.extend([&xml[position..range.start], replacement]);
            position = range.end;
        }
        text + &xml[position..] + after
    }

    fn remove_emptied_descriptions(&mut self) {
        let is_removed = |node: Node| {
            let edit = self.edits.binary_search_by_key(&node.range().end, |(range, _)| range.end);
            edit.is_ok_and(|index| self.edits[index].0.start <= node.range().start)
        };
        let is_emptied = |description: &Node| {
            description.first_element_child().is_some()
                && description.attributes().all(|attribute| attribute.name() == "about")
                && description.children().all(|child| child.is_text() || is_removed(child))
        };
        let emptied: Vec<_> = self.packet.get_root().children().filter(is_emptied).collect();
        self.edits.retain(|(range, _)| {
            let enclosing = emptied.get(emptied.partition_point(|description| description.range().end <= range.start));
            enclosing.is_none_or(|description| range.start < description.range().start)
        });
        emptied.into_iter().for_each(|description| self.remove_value(Value::Element(description)));
        self.edits.sort_by_key(|(range, _)| range.start);
    }

    fn add_description(&mut self) {
        let root = self.packet.get_root();
        // Adobe's toolkit rejects a packet whose descriptions have different `rdf:about` values.
        let about = root.children().find_map(|description| description.attribute((RDF, "about"))).unwrap_or_default();
        self.append_text(root, serialize_description(&self.new_properties, about, is_rdf_declared(root)), ">");
    }

    /// `tag_end` ends the end tag that a self-closing `parent` gets.
    fn append_text(&mut self, parent: Node, mut text: String, tag_end: &str) {
        if self.packet.get_xml().contains("\r\n") {
            text = text.replace('\n', "\r\n");
        }

        let end = parent.range().end;
        self.edits.push(if self.packet.get_xml()[..end].ends_with("/>") {
            (end - 2..end, format!(">{text}</{}{tag_end}", self.get_qualified_name(parent)))
        } else {
            let position = self.find_indent_start(self.find_end_tag(parent));
            (position..position, text)
        });
    }

    fn find_indent_start(&self, position: usize) -> usize {
        self.packet.get_xml()[..position].trim_ascii_end().len()
    }

    /// Returns the offset of the last tag of `element`.
    fn find_end_tag(&self, element: Node) -> usize {
        self.packet.get_xml()[..element.range().end].rfind('<').unwrap_or_default()
    }

    fn get_qualified_name(&self, element: Node) -> &'p str {
        let tag = &self.packet.get_xml()[element.range().start + 1..];
        tag.split(['>', '/', ' ', '\t', '\r', '\n']).next().unwrap_or_default()
    }
}

fn is_rdf_declared(element: Node) -> bool {
    element.lookup_namespace_uri(Some("rdf")) == Some(RDF)
}
