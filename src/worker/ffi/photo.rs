//! The photo as a plugin receives it.

use std::ffi::{CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr;

use anyhow::Result;
use photogloss_sdk::{Crop, Finding, Photo, Rect, abi};

use super::StringArena;

struct CropContext<'a> {
    photo: &'a Photo<'a>,
    /// The plugin reads its pixels until the next crop.
    latest_crop: Option<Crop>,
}

pub fn call_with_photo<T>(photo: &Photo, function: impl FnOnce(&abi::Photo) -> Result<T>) -> Result<T> {
    let mut strings = StringArena::default();
    let path = CString::new(photo.path.map_or(&[][..], |path| path.as_os_str().as_bytes()))?;
    let metadata = strings.add_pairs(photo.metadata.iter().map(|(key, value)| (key, value)));
    let findings: Vec<_> =
        photo.findings.iter().map(|(descriptor, finding)| convert_finding(descriptor, finding, &mut strings)).collect();
    let finding_pointers: Vec<_> = findings.iter().map(ptr::from_ref).collect();
    let mut context = CropContext { photo, latest_crop: None };
    function(&abi::Photo {
        rgb: photo.pixels.as_ptr().cast(),
        width: photo.width as u32,
        height: photo.height as u32,
        full_width: photo.full_width as u32,
        full_height: photo.full_height as u32,
        text: strings.add(photo.text),
        capture: photo.capture,
        struct_size: size_of::<abi::Photo>(),
        path: path.as_ptr(),
        metadata: metadata.as_ptr(),
        metadata_count: metadata.len(),
        findings: finding_pointers.as_ptr(),
        finding_count: finding_pointers.len(),
        context: (&raw mut context).cast(),
        crop: on_crop,
    })
}

/// The result points into `finding` and `strings`.
fn convert_finding(descriptor: &str, finding: &Finding, strings: &mut StringArena) -> abi::Finding {
    let empty = abi::Finding {
        struct_size: size_of::<abi::Finding>(),
        descriptor: strings.add(descriptor),
        scope: finding.get_scope() as u32,
        confidence: f32::NAN,
        name: ptr::null(),
        text: ptr::null(),
        number: f64::NAN,
        rect: ptr::null(),
        values: ptr::null(),
        value_count: 0,
    };
    match finding {
        Finding::Region { vector, confidence, rect } => {
            abi::Finding { values: vector.as_ptr(), value_count: vector.len(), confidence: *confidence, rect, ..empty }
        }
        Finding::Tag { name, confidence, rect } => {
            let rect = rect.as_ref().map_or(ptr::null(), ptr::from_ref);
            abi::Finding { name: strings.add(name), confidence: *confidence, rect, ..empty }
        }
        Finding::TextLine { text, confidence, rect } => {
            abi::Finding { text: strings.add(text), confidence: *confidence, rect, ..empty }
        }
        Finding::TextAttribute { name, text } => {
            abi::Finding { name: strings.add(name), text: strings.add(text), ..empty }
        }
        Finding::NumberAttribute { name, number } => abi::Finding { name: strings.add(name), number: *number, ..empty },
    }
}

unsafe extern "C" fn on_crop(
    context: *mut c_void,
    rect: *const Rect,
    max_side: u32,
    width: *mut u32,
    height: *mut u32,
) -> *const u8 {
    // SAFETY: the plugin passes back the context of `call_with_photo`, during that call, and null or a box.
    let (context, rect) =
        unsafe { (&mut *context.cast::<CropContext>(), *rect.as_ref().unwrap_or(&Rect::WHOLE_PHOTO)) };
    // A decoder's panic cannot unwind through the plugin.
    context.latest_crop = catch_unwind(AssertUnwindSafe(|| context.photo.crop(rect, max_side).ok())).ok().flatten();
    let Some(crop) = &context.latest_crop else { return ptr::null() };
    // SAFETY: the plugin passes two writable integers.
    unsafe { (*width, *height) = (crop.width as u32, crop.height as u32) };
    crop.pixels.as_ptr().cast()
}
