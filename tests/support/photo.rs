//! Synthetic photos and their metadata.

use image::{Rgb, RgbImage};

/// The toy plugin maps these to tomato, crocodile, whale, banana and amethyst. The last is not in the vocabulary.
pub const RED: [u8; 3] = [220, 40, 40];
pub const GREEN: [u8; 3] = [40, 180, 40];
pub const BLUE: [u8; 3] = [40, 60, 220];
pub const YELLOW: [u8; 3] = [230, 220, 40];
pub const PURPLE: [u8; 3] = [150, 40, 190];
/// The toy plugin maps no word to this colour.
pub const GREY: [u8; 3] = [128, 128, 128];

/// Returns an image of `colour` with noise. Each `seed` gives a distinct image.
pub fn draw_plain(colour: [u8; 3], seed: u64) -> RgbImage {
    let mut random = fastrand::Rng::with_seed(seed);
    let tint = colour.map(|channel| channel.saturating_add_signed(random.i8(-12..12)));
    RgbImage::from_fn(64, 48, |_, _| Rgb(tint.map(|channel| channel.saturating_add_signed(random.i8(-12..12)))))
}

/// Like [`draw_plain`], with fine stripes that only a texture descriptor detects.
pub fn draw_striped(colour: [u8; 3], seed: u64) -> RgbImage {
    let mut image = draw_plain(colour, seed);
    for (x, _, pixel) in image.enumerate_pixels_mut() {
        pixel.0 = pixel.0.map(|channel| channel.saturating_add_signed(if x % 2 == 0 { 25 } else { -25 }));
    }
    image
}

/// Returns a grey image with `colour` at index `block` of the 4 × 4 grid.
pub fn draw_block(colour: [u8; 3], block: u32, seed: u64) -> RgbImage {
    let (mut image, patch) = (draw_plain(GREY, seed), draw_plain(colour, seed));
    let patch = image::imageops::crop_imm(&patch, 0, 0, 16, 12).to_image();
    image::imageops::replace(&mut image, &patch, (block % 4 * 16).into(), (block / 4 * 12).into());
    image
}

/// Returns an XMP packet. A keyword that contains `|` is hierarchical, and `date` is `YYYY-MM-DD`.
pub fn build_xmp(keywords: &[&str], date: Option<&str>, caption: &str) -> String {
    let format_items = |is_hierarchical: bool| -> String {
        let matching_keywords = keywords.iter().filter(|keyword| keyword.contains('|') == is_hierarchical);
        matching_keywords
            .map(|keyword| format!("<rdf:li>{}</rdf:li>", keyword.replace('&', "&amp;").replace('<', "&lt;")))
            .collect()
    };
    format!(
        r#"<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:exif="http://ns.adobe.com/exif/1.0/"
 xmlns:lr="http://ns.adobe.com/lightroom/1.0/" {}>
<dc:subject><rdf:Bag>{}</rdf:Bag></dc:subject>
{}
<dc:description><rdf:Alt><rdf:li xml:lang="x-default">{caption}</rdf:li></rdf:Alt></dc:description>
</rdf:Description></rdf:RDF></x:xmpmeta>"#,
        date.map_or(String::new(), |date| format!(r#"exif:DateTimeOriginal="{date}T12:00:00""#)),
        format_items(false),
        Some(format_items(true)).filter(|items| !items.is_empty()).map_or(String::new(), |items| format!(
            "<lr:hierarchicalSubject><rdf:Bag>{items}</rdf:Bag></lr:hierarchicalSubject>"
        )),
    )
}

/// Inserts the XMP `packet` into a JPEG that has none, leaving the pixels unchanged.
pub fn embed_xmp(jpeg: &[u8], packet: &str) -> Vec<u8> {
    insert_segment(jpeg, 0xe1, &[b"http://ns.adobe.com/xap/1.0/\0", packet.as_bytes()].concat())
}

/// Inserts an application segment after a JPEG's start marker.
pub fn insert_segment(jpeg: &[u8], marker: u8, payload: &[u8]) -> Vec<u8> {
    [&jpeg[..2], &[0xff, marker], &(payload.len() as u16 + 2).to_be_bytes(), payload, &jpeg[2..]].concat()
}

/// Inserts an EXIF block of ASCII tags into a JPEG.
pub fn insert_exif(jpeg: &[u8], tags: &[(exif::Tag, &str)]) -> Vec<u8> {
    let build_field = |&(tag, text): &(exif::Tag, &str)| exif::Field {
        tag,
        ifd_num: exif::In::PRIMARY,
        value: exif::Value::Ascii(vec![text.into()]),
    };
    let fields: Vec<_> = tags.iter().map(build_field).collect();
    let (mut writer, mut block) = (exif::experimental::Writer::new(), std::io::Cursor::new(Vec::new()));
    fields.iter().for_each(|field| writer.push_field(field));
    writer.write(&mut block, false).unwrap();
    insert_segment(jpeg, 0xe1, &[b"Exif\0\0", &block.into_inner()[..]].concat())
}

/// Inserts datasets of IPTC's application record into a JPEG.
pub fn insert_iptc(jpeg: &[u8], datasets: &[(u8, &[u8])]) -> Vec<u8> {
    let encode_dataset = |&(number, data): &(u8, &[u8])| [&[0x1c, 2, number, 0, data.len() as u8], data].concat();
    let block: Vec<u8> = datasets.iter().flat_map(encode_dataset).collect();
    let header = [&b"Photoshop 3.0\x008BIM\x04\x04\0\0"[..], &(block.len() as u32).to_be_bytes()].concat();
    insert_segment(jpeg, 0xed, &[&header[..], &block, &[0][..block.len() % 2]].concat())
}

/// Returns an XMP packet whose properties are `attributes`, with the prefixes dc, exif, photoshop, tiff or xmp.
pub fn build_attribute_xmp(attributes: &str) -> String {
    let namespaces = "xmlns:photoshop='http://ns.adobe.com/photoshop/1.0/' xmlns:tiff='http://ns.adobe.com/tiff/1.0/' \
                      xmlns:xmp='http://ns.adobe.com/xap/1.0/' xmlns:dc='http://purl.org/dc/elements/1.1/' \
                      xmlns:exif='http://ns.adobe.com/exif/1.0/'";
    format!(
        "<x:xmpmeta xmlns:x='adobe:ns:meta/'><rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#'>\
         <rdf:Description rdf:about='' {namespaces} {attributes}/></rdf:RDF></x:xmpmeta>"
    )
}

/// Replaces the file at `path` with the result of `edit`.
pub fn edit_file(path: &std::path::Path, edit: impl FnOnce(&[u8]) -> Vec<u8>) {
    std::fs::write(path, edit(&std::fs::read(path).unwrap())).unwrap();
}
