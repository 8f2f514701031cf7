//! Serves a router from a single-threaded runtime, with limits on connections, request heads and slow clients.

use std::io;
use std::pin::pin;
use std::sync::mpsc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_io_timeout::TimeoutWriter;

/// Applies separately to reading a request's head, to reading its body, and to each blocked write.
pub const CLIENT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_HEAD_BYTES: usize = 32 << 10;
/// A browser opens six. This also bounds the number of blocking threads.
const MAX_CONNECTIONS: usize = 128;
/// Avoids a busy loop when the process is out of file descriptors.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(100);

/// Dropping it closes the port at once. Requests in progress finish in the background.
pub struct Server {
    shutdown: watch::Sender<()>,
    /// Disconnects when the listener has been closed.
    listener_closed: mpsc::Receiver<()>,
}

impl Server {
    /// The runtime's thread, and the blocking threads that it spawns, inherit the caller's priority.
    pub fn start(listener: std::net::TcpListener, router: Router) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        listener.set_nonblocking(true)?;
        let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
        let (shutdown, shutdown_receiver) = watch::channel(());
        let (closed_sender, listener_closed) = mpsc::channel();
        std::thread::Builder::new().name("http".into()).spawn(move || {
            let connections = runtime.block_on(accept_connections(listener, router, shutdown_receiver));
            drop(closed_sender);
            runtime.block_on(connections.join_all());
        })?;
        Ok(Self { shutdown, listener_closed })
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shutdown.send_replace(());
        self.listener_closed.recv().ok();
    }
}

/// Runs until `shutdown` changes, and returns the connections that are still open.
async fn accept_connections(
    listener: TcpListener,
    router: Router,
    mut shutdown: watch::Receiver<()>,
) -> JoinSet<io::Result<()>> {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            biased;
            _ = shutdown.changed() => return connections,
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) if connections.len() < MAX_CONNECTIONS => {
                    connections.spawn(serve_connection(stream, router.clone(), shutdown.clone()));
                }
                Ok(excess_connection) => drop(excess_connection),
                Err(_) => tokio::time::sleep(ACCEPT_RETRY_DELAY).await,
            },
        }
    }
}

async fn serve_connection(mut stream: TcpStream, router: Router, shutdown: watch::Receiver<()>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    match serve_requests(&mut stream, router, shutdown).await {
        Err(error) if error.is_timeout() => Ok(()),
        _ => close_after_draining(stream).await,
    }
}

async fn serve_requests(
    stream: &mut TcpStream,
    router: Router,
    mut shutdown: watch::Receiver<()>,
) -> hyper::Result<()> {
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(CLIENT_TIMEOUT));
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(CLIENT_TIMEOUT)
        .max_header_size(MAX_HEAD_BYTES)
        // Blocking work cannot be cancelled, so its connection counts towards `MAX_CONNECTIONS` until it ends.
        .half_close(true)
        .serve_connection(TokioIo::new(Box::pin(stream)), TowerToHyperService::new(router));
    let mut connection = pin!(connection);
    tokio::select! {
        result = connection.as_mut() => return result,
        _ = shutdown.changed() => connection.as_mut().graceful_shutdown(),
    }
    connection.await
}

/// Closing a socket with unread input resets it, and the client may lose a response such as 413 or 431.
async fn close_after_draining(mut stream: TcpStream) -> io::Result<()> {
    stream.shutdown().await?;
    tokio::time::timeout(CLIENT_TIMEOUT, tokio::io::copy(&mut stream, &mut tokio::io::sink())).await?.map(drop)
}
