//! Starts the page from a dedicated thread, whose priority the page's threads inherit.

use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

use crate::config::Config;
use crate::web::Page;

struct RestartRequest {
    config: Arc<Config>,
    completion: Sender<()>,
}

pub struct PageThread(Sender<RestartRequest>);

impl PageThread {
    pub fn spawn() -> Self {
        let (sender, requests) = channel();
        std::thread::spawn(move || {
            let mut page = None;
            for RestartRequest { config, completion } in requests {
                // The previous page must release its port first.
                drop(page.take());
                page = Some(Page::start(config));
                completion.send(()).ok();
            }
        });
        Self(sender)
    }

    /// Blocks until a page with `config` has replaced the previous one.
    pub fn restart(&self, config: Arc<Config>) {
        let (completion, completion_receiver) = channel();
        self.0.send(RestartRequest { config, completion }).ok();
        completion_receiver.recv().ok();
    }
}
