//! The page's link, which contains the secret. Its file has mode 0600, and is locked while the server runs.

use std::fs;
use std::net::SocketAddr;
use std::os::unix::fs::MetadataExt;

use anyhow::{Context, Result, anyhow};

use crate::config::Config;
use crate::daemon::locks::get_page_link_path;
use crate::platform::lock::Lock;

/// A browser never sends the URL fragment to a server.
const SECRET_PREFIX: &str = "/#secret=";
const SECRET_BYTES: usize = 20;

pub struct Link {
    pub url: String,
    _lock: Lock,
}

impl Link {
    pub fn publish(config: &Config, address: SocketAddr, secret: &str) -> Result<Self> {
        let (path, url) = (get_page_link_path(config), format!("http://{address}{SECRET_PREFIX}{secret}"));
        let mut lock = Lock::acquire(&path)?;
        lock.write_contents(&url).with_context(|| format!("writing {}", path.display()))?;
        Ok(Self { url, _lock: lock })
    }
}

/// Removes the link file and returns its secret, so that bookmarks stay valid. Generates a new secret if the file is
/// missing, malformed or accessible to other users.
pub fn take_secret(config: &Config) -> Result<String> {
    let path = get_page_link_path(config);
    if let Ok(metadata) = fs::symlink_metadata(&path) {
        let is_private = metadata.mode() & 0o077 == 0 && metadata.uid() == rustix::process::geteuid().as_raw();
        let url = fs::read_to_string(&path).unwrap_or_default();
        fs::remove_file(&path).with_context(|| format!("replacing {}", path.display()))?;
        match url.split_once(SECRET_PREFIX) {
            Some((_, secret)) if is_private && secret.len() == 2 * SECRET_BYTES => return Ok(secret.into()),
            _ => {}
        }
    }
    let mut bytes = [0; SECRET_BYTES];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("generating a secret: {error}"))?;
    Ok(hex::encode(bytes))
}
