//! Serialises XMP properties as an `rdf:Description` that declares its own prefixes.

use std::slice;

use crate::escape_xml;
use crate::metadata::namespaces::RDF;
use crate::metadata::property::{Content, Property};

/// Each line of the result starts with a line feed. `about` is the value of `rdf:about`.
pub fn serialize_description(properties: &[Property], about: &str, is_rdf_declared: bool) -> String {
    let (declarations, body) = serialize_properties(properties, is_rdf_declared, 3);
    let about = escape_xml(about);
    format!("\n  <rdf:Description rdf:about=\"{about}\"{declarations}>{body}\n  </rdf:Description>")
}

/// Serialises a field or an array item, for insertion into another program's property.
pub fn serialize_member(member: &Property, is_rdf_declared: bool) -> String {
    let (declarations, mut body) = serialize_properties(slice::from_ref(member), is_rdf_declared, 6);
    body.insert_str(body.find('>').unwrap_or_default(), &declarations);
    body
}

/// Returns the namespace declarations and the elements.
fn serialize_properties(properties: &[Property], is_rdf_declared: bool, depth: usize) -> (String, String) {
    let mut serializer = Serializer { prefixes: vec![("rdf".into(), RDF.into())], body: String::new() };
    properties.iter().for_each(|property| serializer.write_property(property, depth));
    let prefixes = serializer.prefixes.iter().skip(is_rdf_declared.into());
    let indent = " ".repeat(depth + 1);
    let declarations =
        prefixes.map(|(prefix, namespace)| format!("\n{indent}xmlns:{prefix}=\"{}\"", escape_xml(namespace)));
    (declarations.collect(), serializer.body)
}

struct Serializer {
    /// Each prefix, with its namespace.
    prefixes: Vec<(String, String)>,
    body: String,
}

impl Serializer {
    fn write_property(&mut self, property: &Property, depth: usize) {
        let tag = format!("{}:{}", self.declare_prefix(property), property.name);
        self.write_element(&tag, "", &property.content, depth);
    }

    fn declare_prefix(&mut self, property: &Property) -> String {
        if let Some((prefix, _)) = self.prefixes.iter().find(|(_, namespace)| *namespace == property.namespace) {
            return prefix.clone();
        }
        let mut prefix = property.prefix.clone();
        while self.prefixes.iter().any(|(declared, _)| *declared == prefix) {
            prefix.push('_');
        }
        self.prefixes.push((prefix.clone(), property.namespace.clone()));
        prefix
    }

    fn write_element(&mut self, tag: &str, attributes: &str, content: &Content, depth: usize) {
        match content {
            Content::Text(text) => {
                return self.write_line(depth, &format!("<{tag}{attributes}>{}</{tag}>", escape_xml(text)));
            }
            Content::Array { kind, items } => {
                self.write_line(depth, &format!("<{tag}{attributes}>"));
                self.write_line(depth + 1, &format!("<rdf:{kind}>"));
                for (language, item) in items {
                    let language = language.as_ref().map(|language| format!(" xml:lang=\"{}\"", escape_xml(language)));
                    self.write_element("rdf:li", &language.unwrap_or_default(), item, depth + 2);
                }
                self.write_line(depth + 1, &format!("</rdf:{kind}>"));
            }
            Content::Structure(fields) => {
                self.write_line(depth, &format!("<{tag}{attributes} rdf:parseType=\"Resource\">"));
                fields.iter().for_each(|field| self.write_property(field, depth + 1));
            }
        }
        self.write_line(depth, &format!("</{tag}>"));
    }

    fn write_line(&mut self, depth: usize, line: &str) {
        self.body.extend(["\n", &" ".repeat(depth), line]);
    }
}
