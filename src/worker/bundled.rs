//! The plugins that are linked into the program. Nothing else in the core names one.

use photogloss_sdk::abi;

pub type EntryPoint = extern "C" fn() -> &'static abi::Plugin;

pub const BUNDLED_PLUGINS: &[(&str, EntryPoint)] = &[
    ("aesthetics", photogloss_aesthetics::photogloss_plugin_aesthetics),
    ("capture", photogloss_capture::photogloss_plugin_capture),
    ("colour", photogloss_colour::photogloss_plugin_colour),
    ("faces", photogloss_faces::photogloss_plugin_faces),
    ("geocoder", photogloss_geocoder::photogloss_plugin_geocoder),
    ("mpeg7", photogloss_mpeg7::photogloss_plugin_mpeg7),
    ("ocr", photogloss_ocr::photogloss_plugin_ocr),
    ("palette", photogloss_palette::photogloss_plugin_palette),
    ("shape", photogloss_shape::photogloss_plugin_shape),
    ("sift", photogloss_sift::photogloss_plugin_sift),
    ("siglip", photogloss_siglip::photogloss_plugin_siglip),
    ("text", photogloss_text::photogloss_plugin_text),
    ("texture", photogloss_texture::photogloss_plugin_texture),
];

/// Runs a dropped-in ONNX model. Its one setting is the path of the model's manifest.
pub const ONNX_PLUGIN: EntryPoint = photogloss_onnx::photogloss_plugin_onnx;
