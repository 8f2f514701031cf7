//! The C ABI. `include/photogloss.h` is the same in C, and documents each field.

use std::ffi::{c_char, c_void};
use std::mem::offset_of;

use crate::Rect;

pub const MAJOR_VERSION: u32 = 2;
/// The value of [`Plugin::abi_version`]. [`parse_version`] is its inverse.
pub const VERSION: u32 = MAJOR_VERSION | (size_of::<Plugin>() as u32) << 8 | (size_of::<Descriptor>() as u32) << 20;
/// The symbol that a plugin exports. Bundled plugins are linked into one program, so theirs end in `_NAME`.
pub const ENTRY: &str = "photogloss_plugin";
pub const MOST_DESCRIPTORS: usize = 64;

pub const OK: i32 = 0;
pub const FAILED: i32 = 1;
pub const BAD_SETTING: i32 = 2;

pub const INPUT_SQUARE: u32 = 0;
pub const INPUT_FITTED: u32 = 1;
pub const INPUT_TEXT: u32 = 2;
pub const INPUT_CAPTURE: u32 = 3;
pub const INPUT_ON_DEMAND: u32 = 4;

pub const COSTLY: u32 = 1;
pub const EMBEDS_TEXT: u32 = 2;
pub const OWN_DISTANCE: u32 = 4;
pub const USES_METADATA: u32 = 8;

/// What a plugin's `abi_version` says about it.
pub struct PluginLayout {
    pub major_version: u32,
    pub table_size: usize,
    pub descriptor_size: usize,
}

pub fn parse_version(version: u32) -> PluginLayout {
    let (table_size, descriptor_size) = match version {
        // Version 1 did not state its sizes.
        1 => (offset_of!(Plugin, distance) + size_of::<usize>(), offset_of!(Descriptor, stage)),
        _ => ((version >> 8 & 0xfff) as usize, (version >> 20) as usize),
    };
    PluginLayout { major_version: version & 0xff, table_size, descriptor_size }
}

#[repr(C)]
pub struct Descriptor {
    pub name: *const c_char,
    pub version: *const c_char,
    pub input: u32,
    pub size: u32,
    pub scope: u32,
    pub dimension: u32,
    pub kernel: u32,
    pub flags: u32,
    pub stage: u32,
    pub reserved: u32,
}

#[repr(C)]
pub struct Finding {
    pub struct_size: usize,
    pub descriptor: *const c_char,
    pub scope: u32,
    pub confidence: f32,
    pub name: *const c_char,
    pub text: *const c_char,
    pub number: f64,
    pub rect: *const Rect,
    pub values: *const f32,
    pub value_count: usize,
}

#[repr(C)]
pub struct Setting {
    pub key: *const c_char,
    pub value: *const c_char,
}

#[repr(C)]
pub struct Host {
    pub cache_dir: *const c_char,
    pub settings: *const Setting,
    pub setting_count: usize,
    pub struct_size: usize,
}

#[repr(C)]
pub struct Photo {
    pub rgb: *const u8,
    pub width: u32,
    pub height: u32,
    pub full_width: u32,
    pub full_height: u32,
    pub text: *const c_char,
    pub capture: crate::Capture,
    pub struct_size: usize,
    pub path: *const c_char,
    pub metadata: *const Setting,
    pub metadata_count: usize,
    pub findings: *const *const Finding,
    pub finding_count: usize,
    pub context: *mut c_void,
    pub crop: unsafe extern "C" fn(*mut c_void, *const Rect, u32, *mut u32, *mut u32) -> *const u8,
}

#[repr(C)]
pub struct Reply {
    pub context: *mut c_void,
    pub vectors: unsafe extern "C" fn(*mut c_void, u32, *const f32, usize),
    pub error: unsafe extern "C" fn(*mut c_void, *const c_char),
    pub progress: unsafe extern "C" fn(*mut c_void, *const c_char, u64, u64),
    pub struct_size: usize,
    pub region: unsafe extern "C" fn(*mut c_void, u32, *const f32, usize, f32, *const Rect),
    pub tag: unsafe extern "C" fn(*mut c_void, u32, *const c_char, f32, *const Rect),
    pub text_line: unsafe extern "C" fn(*mut c_void, u32, *const c_char, f32, *const Rect),
    pub text_attribute: unsafe extern "C" fn(*mut c_void, u32, *const c_char, *const c_char),
    pub number_attribute: unsafe extern "C" fn(*mut c_void, u32, *const c_char, f64),
}

#[repr(C)]
pub struct Instance {
    pub state: *mut c_void,
    pub descriptors: *const Descriptor,
    pub descriptor_count: usize,
    pub struct_size: usize,
}

#[repr(C)]
pub struct Plugin {
    pub abi_version: u32,
    pub name: *const c_char,
    pub open: Option<unsafe extern "C" fn(*const Host, *mut Instance, *const Reply) -> i32>,
    pub describe: Option<unsafe extern "C" fn(*mut c_void, *const Photo, u64, *const Reply) -> i32>,
    pub close: Option<unsafe extern "C" fn(*mut c_void)>,
    pub prepare: Option<unsafe extern "C" fn(*mut c_void, *const Reply) -> i32>,
    pub embed_text: Option<unsafe extern "C" fn(*mut c_void, u32, *const c_char, *const Reply) -> i32>,
    pub reference: Option<unsafe extern "C" fn(*mut c_void, u32, *const Reply) -> i32>,
    pub distance: Option<unsafe extern "C" fn(u32, *const f32, *const f32, usize) -> f32>,
}

// SAFETY: the table is never written to, and `name` points to a constant.
#[allow(unsafe_code)]
unsafe impl Sync for Plugin {}
