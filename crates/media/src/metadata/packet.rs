//! XMP's data model over its XML: properties are looked up by namespace, independently of prefix and RDF syntax.

use anyhow::{Context, Result, bail, ensure};
use roxmltree::{Attribute, Document, Error, NS_XML_URI, Node, NodeId, ParsingOptions};

use super::namespaces::{RDF, XMP_META, is_same_namespace};
use super::values::{is_padding, normalize_text};

const MAX_NODE_COUNT: u32 = 1_000_000;
const MAX_NAMESPACE_COUNT: usize = 5_000;
const MAX_ATTRIBUTE_COUNT: usize = 10_000;

pub struct Packet<'t> {
    document: Document<'t>,
    /// The `rdf:RDF` elements. A JPEG with extended XMP has two.
    root_ids: Vec<NodeId>,
    padding: (&'t str, &'t str),
    /// The namespace and name of each property that lookups skip.
    hidden_properties: Vec<(String, String)>,
}

/// A property, a field of a structure or an item of an array.
#[derive(Clone, Copy)]
pub enum Value<'p> {
    Attribute(Attribute<'p, 'p>),
    Element(Node<'p, 'p>),
}

impl<'t> Packet<'t> {
    /// Rejects a DTD, and therefore entity expansion and external entities.
    pub fn parse(text: &'t str) -> Result<Self> {
        let (before, text) = text.split_at(text.len() - text.trim_start_matches(is_padding).len());
        let (text, after) = text.split_at(text.trim_end_matches(is_padding).len());
        ensure!(!text.is_empty(), "the XMP is empty");
        // The parser's time is quadratic in both counts.
        let namespace_count = text.matches("xmlns").count();
        ensure!(namespace_count <= MAX_NAMESPACE_COUNT, "the XMP has over {MAX_NAMESPACE_COUNT} namespaces");
        let attribute_pairs: usize = text.split('<').map(|tag| tag.matches('=').count().pow(2)).sum();
        ensure!(attribute_pairs <= MAX_ATTRIBUTE_COUNT.pow(2), "the XMP has over {MAX_ATTRIBUTE_COUNT} attributes");

        let options = ParsingOptions { nodes_limit: MAX_NODE_COUNT, ..ParsingOptions::default() };
        let document = match Document::parse_with_options(text, options) {
            Err(Error::NodesLimitReached) => bail!("the XMP has over {MAX_NODE_COUNT} XML nodes"),
            result => result.context("not valid XMP")?,
        };
        let roots = document.descendants().filter(|node| node.has_tag_name((RDF, "RDF")));
        let root_ids: Vec<_> = roots.map(|node| node.id()).collect();
        ensure!(!root_ids.is_empty(), "not valid XMP: it has no rdf:RDF element");
        Ok(Self { document, root_ids, padding: (before, after), hidden_properties: Vec::new() })
    }

    /// Returns the text that the ranges of nodes index.
    pub fn get_xml(&self) -> &'t str {
        self.document.input_text()
    }

    /// Returns the text before and after [`Self::get_xml`].
    pub fn get_padding(&self) -> (&'t str, &'t str) {
        self.padding
    }

    /// Returns the first `rdf:RDF` element.
    pub fn get_root(&self) -> Node<'_, '_> {
        self.document.get_node(self.root_ids[0]).expect("the id is from this document")
    }

    /// Returns the name of the library that last serialised the packet.
    pub fn get_toolkit(&self) -> &str {
        self.document.root_element().attribute((XMP_META, "xmptk")).unwrap_or_default()
    }

    pub fn list_descriptions(&self) -> impl Iterator<Item = Node<'_, '_>> {
        let roots = self.root_ids.iter().filter_map(|&id| self.document.get_node(id));
        roots.flat_map(|root| root.children()).filter(Node::is_element)
    }

    pub fn hide_property(&mut self, namespace: &str, name: &str) {
        self.hidden_properties.push((namespace.into(), name.into()));
    }

    /// Returns every occurrence of a property. XMP allows one, but some writers repeat it.
    pub fn find_all<'p>(&'p self, namespace: &'p str, name: &'p str) -> impl Iterator<Item = Value<'p>> {
        let is_hidden =
            self.hidden_properties.iter().any(|hidden| hidden.1 == name && is_same_namespace(&hidden.0, namespace));
        let descriptions = self.list_descriptions().filter(move |_| !is_hidden);
        descriptions.flat_map(move |description| find_members(description, namespace, name))
    }

    pub fn has_property(&self, namespace: &str, name: &str) -> bool {
        self.find_all(namespace, name).next().is_some()
    }

    pub fn list_items<'p>(&'p self, namespace: &'p str, name: &'p str) -> impl Iterator<Item = Value<'p>> {
        self.find_all(namespace, name).flat_map(Value::list_items)
    }

    /// Returns a property's text: the default language of a language alternative, or the first item of an array.
    pub fn get_text(&self, namespace: &str, name: &str) -> Option<String> {
        let mut items: Vec<_> = self.list_items(namespace, name).collect();
        items.sort_by_key(|item| item.get_language() != Some("x-default"));
        items.into_iter().find_map(Value::get_text)
    }
}

impl<'p> Value<'p> {
    /// Returns the namespace and the local name.
    pub fn get_name(self) -> (&'p str, &'p str) {
        match self {
            Self::Attribute(attribute) => (attribute.namespace().unwrap_or_default(), attribute.name()),
            Self::Element(element) => (element.tag_name().namespace().unwrap_or_default(), element.tag_name().name()),
        }
    }

    /// Returns the elements whose members are the fields of this value.
    pub fn list_field_parents(self) -> impl Iterator<Item = Node<'p, 'p>> {
        let element = match self {
            Self::Attribute(_) => None,
            Self::Element(element) => Some(element),
        };
        let children = element.into_iter().flat_map(|element| element.children());
        element.into_iter().chain(children.filter(|child| child.has_tag_name((RDF, "Description"))))
    }

    pub fn find_field(self, namespace: &'p str, name: &'p str) -> Option<Self> {
        self.list_field_parents().find_map(|parent| find_members(parent, namespace, name).next())
    }

    /// Returns the `rdf:Bag`, `rdf:Seq` or `rdf:Alt` of this value. A qualified value has it inside `rdf:value`.
    pub fn find_array(self) -> Option<Node<'p, 'p>> {
        let Self::Element(element) = self.find_field(RDF, "value").unwrap_or(self) else { return None };
        element.children().find(|child| ["Bag", "Seq", "Alt"].iter().any(|kind| child.has_tag_name((RDF, *kind))))
    }

    /// Returns the items of an array. Any other value is an array of one.
    pub fn list_items(self) -> Vec<Self> {
        match self.find_array() {
            Some(array) => array.children().filter(Node::is_element).map(Self::Element).collect(),
            None => vec![self],
        }
    }

    /// Returns trimmed, non-empty text.
    pub fn get_text(self) -> Option<String> {
        let text: String = match self.find_field(RDF, "value").or(self.find_field(RDF, "resource")).unwrap_or(self) {
            Self::Attribute(attribute) => attribute.value().into(),
            Self::Element(element) => element.children().filter(Node::is_text).filter_map(|run| run.text()).collect(),
        };
        normalize_text(&text)
    }

    pub fn get_language(self) -> Option<&'p str> {
        let Self::Element(element) = self else { return None };
        element.attribute((NS_XML_URI, "lang"))
    }
}

/// Returns the attributes and child elements of `parent`, except those that are RDF or XML syntax.
pub fn list_fields<'p>(parent: Node<'p, 'p>) -> impl Iterator<Item = Value<'p>> {
    list_members(parent).filter(|member| !["", RDF, NS_XML_URI].contains(&member.get_name().0))
}

fn list_members<'p>(parent: Node<'p, 'p>) -> impl Iterator<Item = Value<'p>> {
    parent.attributes().map(Value::Attribute).chain(parent.children().filter(Node::is_element).map(Value::Element))
}

fn find_members<'p>(parent: Node<'p, 'p>, namespace: &'p str, name: &'p str) -> impl Iterator<Item = Value<'p>> {
    list_members(parent).filter(move |member| {
        let (member_namespace, member_name) = member.get_name();
        member_name == name && is_same_namespace(member_namespace, namespace)
    })
}
