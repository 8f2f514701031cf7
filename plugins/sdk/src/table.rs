//! The C function table of a [`Plugin`].
//!
//! Every `unsafe` here rests on the host keeping the contract in `photogloss.h`: pointers are valid
//! for the call, and `state` is what `open` returned, used from one thread until `close`.

use std::ffi::{CStr, CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::{ptr, slice};

use crate::{BadSetting, Crop, Descriptor, Features, Finding, Host, Input, Photo, Plugin, Rect, Result, Scope, abi};

pub const fn table<P: Plugin>() -> abi::Plugin {
    abi::Plugin {
        abi_version: abi::VERSION,
        name: P::NAME.as_ptr(),
        open: Some(open::<P>),
        describe: Some(describe::<P>),
        close: Some(close::<P>),
        prepare: Some(prepare::<P>),
        embed_text: Some(embed_text::<P>),
        reference: Some(reference::<P>),
        distance: Some(distance::<P>),
    }
}

struct State<P> {
    plugin: P,
    descriptors: Vec<abi::Descriptor>,
    /// What `descriptors` points into.
    _strings: Vec<CString>,
}

struct Reply<'a>(&'a abi::Reply);

impl Reply<'_> {
    fn vectors(&self, descriptor: u32, values: &[f32]) {
        // SAFETY: the host's callback, with its own context and a live slice.
        unsafe { (self.0.vectors)(self.0.context, descriptor, values.as_ptr(), values.len()) }
    }

    fn send_finding(&self, descriptor: u32, finding: &Finding) {
        let abi::Reply { context, region, tag, text_line, text_attribute, number_attribute, .. } = *self.0;
        // SAFETY: the host's callbacks, with its own context and arguments that outlive the call.
        unsafe {
            match finding {
                Finding::Region { vector, confidence, rect } => {
                    region(context, descriptor, vector.as_ptr(), vector.len(), *confidence, rect);
                }
                Finding::Tag { name, confidence, rect } => {
                    let rect = rect.as_ref().map_or(ptr::null(), ptr::from_ref);
                    tag(context, descriptor, c_string(name).as_ptr(), *confidence, rect);
                }
                Finding::TextLine { text, confidence, rect } => {
                    text_line(context, descriptor, c_string(text).as_ptr(), *confidence, rect);
                }
                Finding::TextAttribute { name, text } => {
                    text_attribute(context, descriptor, c_string(name).as_ptr(), c_string(text).as_ptr());
                }
                Finding::NumberAttribute { name, number } => {
                    number_attribute(context, descriptor, c_string(name).as_ptr(), *number);
                }
            }
        }
    }

    fn progress(&self, task: &str, done: u64, total: u64) {
        // SAFETY: the host's callback, with its own context and a string that outlives the call.
        unsafe { (self.0.progress)(self.0.context, c_string(task).as_ptr(), done, total) }
    }

    /// Runs a call, and turns an error or a panic into a message and a status.
    fn guard(&self, call: impl FnOnce(&Self) -> Result<()>) -> i32 {
        let (status, message) = match catch_unwind(AssertUnwindSafe(|| call(self))) {
            Ok(Ok(())) => return abi::OK,
            Ok(Err(error)) if error.is::<BadSetting>() => (abi::BAD_SETTING, error.to_string()),
            Ok(Err(error)) => (abi::FAILED, format!("{error:#}")),
            Err(panic) => {
                let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                (abi::FAILED, format!("panicked: {}", text.unwrap_or("no message")))
            }
        };
        // SAFETY: as in `progress`.
        unsafe { (self.0.error)(self.0.context, c_string(&message).as_ptr()) };
        status
    }
}

/// A zero byte in the text becomes a space.
pub fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).expect("zero bytes were replaced")
}

unsafe fn string(text: *const c_char) -> String {
    // SAFETY: the host's strings end in a zero byte.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned()
}

unsafe fn read_pairs<C: FromIterator<(String, String)>>(pairs: *const abi::Setting, count: usize) -> C {
    // SAFETY: the host passes `count` pairs of strings, and never a null pointer.
    unsafe { slice::from_raw_parts(pairs, count).iter().map(|pair| (string(pair.key), string(pair.value))).collect() }
}

/// Returns `None` for a scope that a later host has added.
unsafe fn read_finding(finding: &abi::Finding) -> Option<(String, Finding)> {
    let &abi::Finding { descriptor, scope, confidence, name, text, number, rect, values, value_count, .. } = finding;
    // SAFETY: the host fills in the fields that the scope has.
    unsafe {
        let rect = rect.as_ref().copied();
        let finding = match *Scope::ALL.get(scope as usize)? {
            Scope::Tags => Finding::Tag { name: string(name), confidence, rect },
            Scope::TextLines => Finding::TextLine { text: string(text), confidence, rect: rect? },
            Scope::Attributes if text.is_null() => Finding::NumberAttribute { name: string(name), number },
            Scope::Attributes => Finding::TextAttribute { name: string(name), text: string(text) },
            _ => Finding::Region { vector: slice::from_raw_parts(values, value_count).into(), confidence, rect: rect? },
        };
        Some((string(descriptor), finding))
    }
}

fn request_crop(photo: &abi::Photo, rect: Rect, max_side: u32) -> Result<Crop> {
    let (mut width, mut height) = (0, 0);
    // SAFETY: the host's callback, with its own context.
    let rgb = unsafe { (photo.crop)(photo.context, &rect, max_side, &mut width, &mut height) };
    if rgb.is_null() {
        return Err(format!("the host could not crop {rect:?} with max_side {max_side}").into());
    }
    let (width, height) = (width as usize, height as usize);
    // SAFETY: `rgb` holds width × height pixels.
    Ok(Crop { pixels: unsafe { slice::from_raw_parts(rgb.cast(), width * height) }.into(), width, height })
}

unsafe fn with_plugin<P>(
    state: *mut c_void,
    reply: *const abi::Reply,
    call: impl FnOnce(&mut P, &Reply) -> Result<()>,
) -> i32 {
    // SAFETY: see the module's comment.
    let (state, reply) = unsafe { (&mut *state.cast::<State<P>>(), Reply(&*reply)) };
    reply.guard(|reply| call(&mut state.plugin, reply))
}

fn declare(descriptor: &Descriptor, strings: &mut Vec<CString>) -> abi::Descriptor {
    let mut keep = |text: &str| strings.push_mut(c_string(text)).as_ptr();
    let (input, size) = match descriptor.input {
        Input::Square(side) => (abi::INPUT_SQUARE, side),
        Input::Fitted(side) => (abi::INPUT_FITTED, side),
        Input::Text => (abi::INPUT_TEXT, 0),
        Input::Capture => (abi::INPUT_CAPTURE, 0),
        Input::OnDemand => (abi::INPUT_ON_DEMAND, 0),
    };
    let flag = |set: bool, bit: u32| if set { bit } else { 0 };
    abi::Descriptor {
        name: keep(&descriptor.name),
        version: keep(&descriptor.version),
        input,
        size,
        scope: descriptor.scope as u32,
        dimension: descriptor.dimension as u32,
        kernel: descriptor.kernel as u32,
        flags: flag(descriptor.costly, abi::COSTLY)
            | flag(descriptor.embeds_text, abi::EMBEDS_TEXT)
            | flag(descriptor.own_distance, abi::OWN_DISTANCE)
            | flag(descriptor.uses_metadata, abi::USES_METADATA),
        stage: descriptor.stage,
        reserved: 0,
    }
}

unsafe extern "C" fn open<P: Plugin>(
    host: *const abi::Host,
    instance: *mut abi::Instance,
    reply: *const abi::Reply,
) -> i32 {
    // SAFETY: see the module's comment.
    let (mut host, instance, reply) = unsafe {
        let settings = read_pairs((*host).settings, (*host).setting_count);
        (Host { cache_dir: string((*host).cache_dir).into(), settings }, &mut *instance, Reply(&*reply))
    };
    reply.guard(|_| {
        let plugin = P::open(&mut host)?;
        if let Some(key) = host.settings.keys().next() {
            return Err(BadSetting(format!("unknown key `{key}`")).into());
        }
        let mut strings = Vec::new();
        let descriptors = plugin.descriptors().iter().map(|descriptor| declare(descriptor, &mut strings)).collect();
        let state = Box::new(State { plugin, descriptors, _strings: strings });
        instance.descriptors = state.descriptors.as_ptr();
        instance.descriptor_count = state.descriptors.len();
        instance.state = Box::into_raw(state).cast();
        Ok(())
    })
}

unsafe extern "C" fn close<P: Plugin>(state: *mut c_void) {
    // SAFETY: `open` made this box, and the host does not use it again.
    drop(unsafe { Box::from_raw(state.cast::<State<P>>()) });
}

unsafe extern "C" fn describe<P: Plugin>(
    state: *mut c_void,
    photo: *const abi::Photo,
    wanted: u64,
    reply: *const abi::Reply,
) -> i32 {
    // SAFETY: see the module's comment. `rgb` holds width × height pixels, and is never null.
    unsafe {
        let photo = &*photo;
        let (width, height) = (photo.width as usize, photo.height as usize);
        let path = Path::new(OsStr::from_bytes(CStr::from_ptr(photo.path).to_bytes()));
        let findings = slice::from_raw_parts(photo.findings, photo.finding_count);
        let photo = Photo {
            path: Some(path).filter(|path| !path.as_os_str().is_empty()),
            metadata: &read_pairs::<Vec<_>>(photo.metadata, photo.metadata_count),
            findings: &findings.iter().filter_map(|&finding| read_finding(&*finding)).collect::<Vec<_>>(),
            cropper: Some(&|rect, max_side| request_crop(photo, rect, max_side)),
            pixels: slice::from_raw_parts(photo.rgb.cast(), width * height),
            width,
            height,
            full_width: photo.full_width as usize,
            full_height: photo.full_height as usize,
            text: &string(photo.text),
            capture: photo.capture,
        };
        with_plugin(state, reply, |plugin: &mut P, reply| {
            let mut features = Features::new(wanted);
            plugin.describe(&photo, &mut features)?;
            features.values.iter().for_each(|(&descriptor, values)| reply.vectors(descriptor as u32, values));
            features.findings.iter().for_each(|(descriptor, finding)| reply.send_finding(*descriptor as u32, finding));
            Ok(())
        })
    }
}

unsafe extern "C" fn prepare<P: Plugin>(state: *mut c_void, reply: *const abi::Reply) -> i32 {
    // SAFETY: see the module's comment.
    unsafe {
        with_plugin(state, reply, |plugin: &mut P, reply| {
            plugin.prepare(&mut |task, done, total| reply.progress(task, done, total))
        })
    }
}

unsafe extern "C" fn embed_text<P: Plugin>(
    state: *mut c_void,
    descriptor: u32,
    text: *const c_char,
    reply: *const abi::Reply,
) -> i32 {
    // SAFETY: see the module's comment.
    unsafe {
        with_plugin(state, reply, |plugin: &mut P, reply| {
            plugin.embed_text(descriptor as usize, &string(text)).map(|vector| reply.vectors(descriptor, &vector))
        })
    }
}

unsafe extern "C" fn reference<P: Plugin>(state: *mut c_void, descriptor: u32, reply: *const abi::Reply) -> i32 {
    // SAFETY: see the module's comment.
    unsafe {
        with_plugin(state, reply, |plugin: &mut P, reply| {
            plugin.reference(descriptor as usize).map(|vectors| reply.vectors(descriptor, &vectors))
        })
    }
}

unsafe extern "C" fn distance<P: Plugin>(descriptor: u32, a: *const f32, b: *const f32, dimension: usize) -> f32 {
    // SAFETY: both vectors hold `dimension` values.
    let (a, b) = unsafe { (slice::from_raw_parts(a, dimension), slice::from_raw_parts(b, dimension)) };
    catch_unwind(|| P::distance(descriptor as usize, a, b)).unwrap_or(f32::NAN)
}
