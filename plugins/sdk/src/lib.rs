//! Write a photogloss plugin: implement [`Plugin`] and call [`export!`].

pub mod abi;
mod descriptor;
mod finding;
mod host;
mod photo;
#[allow(unsafe_code)]
mod table;

use std::ffi::CStr;

pub use descriptor::{BLOCKS, Descriptor, GRID, Input, Kernel, MAX_TEXT_REGIONS, Scope};
pub use finding::{Finding, Rect};
pub use host::{BadSetting, Host};
pub use photo::{Capture, Crop, Features, Photo};
pub use table::{c_string, table};

pub type Error = Box<dyn std::error::Error + Send + Sync>;
pub type Result<T> = std::result::Result<T, Error>;

/// Reports that a named task has done so many units of so many.
pub type Progress<'a> = &'a mut dyn FnMut(&str, u64, u64);

/// A set of descriptors. Each worker process opens its own instance and calls it from one thread.
/// A descriptor is referred to by its position in [`Plugin::descriptors`].
pub trait Plugin: Sized {
    const NAME: &'static CStr;

    /// Reads the settings. Must be quick: load models on first use.
    fn open(host: &mut Host) -> Result<Self>;

    fn descriptors(&self) -> Vec<Descriptor>;

    /// Computes the descriptors that `features` wants, which all declare the same input and stage.
    fn describe(&mut self, photo: &Photo, features: &mut Features) -> Result<()>;

    /// Fetches what the plugin needs into the cache, and reports progress at least once a minute.
    /// It has succeeded in some process before `describe` is called. Must be quick the second time.
    fn prepare(&mut self, _progress: Progress) -> Result<()> {
        Ok(())
    }

    /// A vector near those of the photos that `text` describes. See [`Descriptor::embeds_text`].
    fn embed_text(&mut self, _descriptor: usize, _text: &str) -> Result<Vec<f32>> {
        Err("this plugin does not embed text".into())
    }

    /// Some hundreds of vectors, end to end, spread as those of ordinary photos are, for a library
    /// that is too small or too uniform to show what is ordinary. See [`Descriptor::embeds_text`].
    fn reference(&mut self, _descriptor: usize) -> Result<Vec<f32>> {
        Ok(Vec::new())
    }

    /// The distance between two vectors. See [`Descriptor::own_distance`].
    fn distance(_descriptor: usize, _a: &[f32], _b: &[f32]) -> f32 {
        f32::NAN
    }
}

/// Exports a [`Plugin`] from a `cdylib` crate. A bundled plugin also names its own entry symbol.
#[macro_export]
macro_rules! export {
    ($plugin:ty) => {
        $crate::export!($plugin, photogloss_plugin);
    };
    ($plugin:ty, $entry:ident) => {
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        pub extern "C" fn $entry() -> &'static $crate::abi::Plugin {
            static TABLE: $crate::abi::Plugin = $crate::table::<$plugin>();
            &TABLE
        }
    };
}
