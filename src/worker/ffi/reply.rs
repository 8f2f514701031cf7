//! The callbacks through which a plugin answers.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};
use std::slice;

use anyhow::{Result, anyhow};
use photogloss_sdk::{BadSetting, Finding, Progress, Rect, abi};

use super::read_c_string;
use crate::worker::protocol::DescriptorOutput;
use crate::worker::validation::MAX_FINDING_COUNT;

/// Stands for a null pointer where a box is required, and fails validation.
const EMPTY_RECT: Rect = Rect { x: 0.0, y: 0.0, width: 0.0, height: 0.0 };

struct Response<'a> {
    outputs: BTreeMap<usize, DescriptorOutput>,
    error: Option<String>,
    progress: Progress<'a>,
}

/// Calls `function` with an `abi::Reply`, and returns the outputs that it receives, by descriptor index.
pub fn call_with_reply(
    progress: Progress,
    function: impl FnOnce(&abi::Reply) -> i32,
) -> Result<BTreeMap<usize, DescriptorOutput>> {
    let mut response = Response { outputs: BTreeMap::new(), error: None, progress };
    let status = function(&abi::Reply {
        context: (&raw mut response).cast(),
        vectors: on_vectors,
        error: on_error,
        progress: on_progress,
        struct_size: size_of::<abi::Reply>(),
        region: on_region,
        tag: on_tag,
        text_line: on_text_line,
        text_attribute: on_text_attribute,
        number_attribute: on_number_attribute,
    });
    let message = response.error.unwrap_or_else(|| format!("the plugin call failed with status {status}"));
    match status {
        abi::OK => Ok(response.outputs),
        abi::BAD_SETTING => Err(BadSetting(message).into()),
        _ => Err(anyhow!(message)),
    }
}

unsafe fn get_output<'a>(context: *mut c_void, descriptor: u32) -> &'a mut DescriptorOutput {
    // SAFETY: the plugin passes back the context of `call_with_reply`, during that call.
    unsafe { &mut *context.cast::<Response>() }.outputs.entry(descriptor as usize).or_default()
}

unsafe fn read_values<'a>(values: *const f32, count: usize) -> &'a [f32] {
    // SAFETY: the plugin passes `count` values.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(values, count) } }
}

unsafe fn read_text(text: *const c_char) -> String {
    // SAFETY: the plugin passes null or a string.
    unsafe { read_c_string(text) }.unwrap_or_default()
}

/// Keeps one finding more than the limit, so that validation reports it and memory stays bounded.
unsafe fn add_finding(context: *mut c_void, descriptor: u32, finding: Finding) {
    // SAFETY: as in `get_output`.
    let findings = &mut unsafe { get_output(context, descriptor) }.findings;
    if findings.len() <= MAX_FINDING_COUNT {
        findings.push(finding);
    }
}

unsafe extern "C" fn on_vectors(context: *mut c_void, descriptor: u32, values: *const f32, count: usize) {
    // SAFETY: the arguments are as `photogloss.h` describes them.
    unsafe { get_output(context, descriptor).values.extend(read_values(values, count)) }
}

unsafe extern "C" fn on_error(context: *mut c_void, message: *const c_char) {
    // SAFETY: as above.
    unsafe { (*context.cast::<Response>()).error = read_c_string(message) }
}

unsafe extern "C" fn on_progress(context: *mut c_void, task: *const c_char, done: u64, total: u64) {
    // SAFETY: as above.
    unsafe { ((*context.cast::<Response>()).progress)(&read_text(task), done, total) }
}

unsafe extern "C" fn on_region(
    context: *mut c_void,
    descriptor: u32,
    values: *const f32,
    count: usize,
    confidence: f32,
    rect: *const Rect,
) {
    // SAFETY: as above.
    unsafe {
        let (vector, rect) = (read_values(values, count).into(), *rect.as_ref().unwrap_or(&EMPTY_RECT));
        add_finding(context, descriptor, Finding::Region { vector, confidence, rect });
    }
}

unsafe extern "C" fn on_tag(
    context: *mut c_void,
    descriptor: u32,
    name: *const c_char,
    confidence: f32,
    rect: *const Rect,
) {
    // SAFETY: as above.
    unsafe {
        add_finding(
            context,
            descriptor,
            Finding::Tag { name: read_text(name), confidence, rect: rect.as_ref().copied() },
        )
    }
}

unsafe extern "C" fn on_text_line(
    context: *mut c_void,
    descriptor: u32,
    text: *const c_char,
    confidence: f32,
    rect: *const Rect,
) {
    // SAFETY: as above.
    unsafe {
        let rect = *rect.as_ref().unwrap_or(&EMPTY_RECT);
        add_finding(context, descriptor, Finding::TextLine { text: read_text(text), confidence, rect });
    }
}

unsafe extern "C" fn on_text_attribute(
    context: *mut c_void,
    descriptor: u32,
    name: *const c_char,
    text: *const c_char,
) {
    // SAFETY: as above.
    unsafe { add_finding(context, descriptor, Finding::TextAttribute { name: read_text(name), text: read_text(text) }) }
}

unsafe extern "C" fn on_number_attribute(context: *mut c_void, descriptor: u32, name: *const c_char, number: f64) {
    // SAFETY: as above.
    unsafe { add_finding(context, descriptor, Finding::NumberAttribute { name: read_text(name), number }) }
}
