//! The page and its JSON API. A request passes through `server`, `guard` and `routes` to `api` or `assets`.

mod api;
mod assets;
mod error;
mod extract;
mod guard;
mod idle_cache;
mod link;
mod response;
mod routes;
mod search_engine;
mod server;
mod thumbnail_cache;
mod thumbnails;

use std::io::{ErrorKind, IsTerminal};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Arc;

use anyhow::{Result, anyhow};

use self::link::Link;
use self::server::Server;
use crate::config::Config;

/// Serves the page until it is dropped.
pub struct Page {
    _server: Option<(Link, Server)>,
}

impl Page {
    /// Logs a warning if the server cannot start. The caller must be the database's daemon.
    pub fn start(config: Arc<Config>) -> Self {
        let log_warning = |error| log::warn!("the page is not served: {error:#}. Indexing continues");
        Self {
            _server: config
                .page
                .enabled
                .then(|| start_server(config))
                .and_then(|result| result.map_err(log_warning).ok()),
        }
    }
}

fn start_server(config: Arc<Config>) -> Result<(Link, Server)> {
    // If the port is in use, the secret is discarded, since a browser may send it to the program that listens there.
    let secret = link::take_secret(&config)?;
    let port = config.page.port;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => {
            anyhow!("port {port} is in use by another program; set `page.port` in the config to another port")
        }
        _ => anyhow!("listening on port {port}: {error}"),
    })?;
    let address = listener.local_addr()?;
    let link = Link::publish(&config, address, &secret)?;
    let server = Server::start(listener, routes::create_router(config, &secret))?;
    if std::io::stderr().is_terminal() {
        eprintln!("the page is at {}", link.url);
    } else {
        log::info!("the page is on port {}; `photogloss status` prints its link", address.port());
    }
    Ok((link, server))
}
