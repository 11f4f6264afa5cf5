//! Accepts connections, and bounds what they can cost. `axum::serve` has no timeouts or limits, so
//! each connection is handed to hyper here.

mod access;
mod basic_auth;
mod streamed;
mod web_config;

use std::{
    collections::VecDeque, convert::Infallible, fmt, io, net::SocketAddr, path::PathBuf, str::FromStr, sync::Arc,
    time::Duration,
};

use anyhow::{Result, anyhow};
use axum::{Router, middleware};
use hyper::service::{Service, service_fn};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket, TcpStream},
    task::JoinHandle,
    time::{sleep, timeout},
};

pub use streamed::streamed;

use self::{
    access::{Client, RefusalLog, guard},
    web_config::{WebConfig, WebConfigFile},
};
use crate::{crypto, view::Audience};

/// Also bounds the TLS handshake and an idle connection.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// A connection takes no new request after this long, so that a changed web configuration reaches it.
const REUSE_LIMIT: Duration = Duration::from_secs(10);
/// How much longer its last reply may take.
const REPLY_LIMIT: Duration = Duration::from_secs(30);
/// One more closes the oldest, so that idle clients cannot keep out a scrape or a probe.
const MAX_CONNECTIONS: usize = 128;
/// For hyper's buffers and the kernel's, which a container is charged for too.
const BUFFER_BYTES: u32 = 64 << 10;

/// `host:port`, or `:port` for every interface.
#[derive(Clone, Debug)]
pub struct ListenAddress {
    host: String,
    port: u16,
}

impl FromStr for ListenAddress {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected HOST:PORT or :PORT, such as 127.0.0.1:9849";
        let (host, port) = text.rsplit_once(':').ok_or(EXPECTED)?;
        Ok(Self { host: host.to_owned(), port: port.parse().map_err(|_| EXPECTED)? })
    }
}

impl fmt::Display for ListenAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

impl ListenAddress {
    async fn bind(&self) -> io::Result<TcpListener> {
        let candidates = match &*self.host {
            // The host may have no IPv6.
            "" => vec![([0_u16; 8], self.port).into(), ([0_u8; 4], self.port).into()],
            _ => tokio::net::lookup_host(self.to_string()).await?.collect(),
        };
        let mut outcome = Err(io::ErrorKind::AddrNotAvailable.into());
        for address in candidates {
            outcome = listen(address);
            if outcome.as_ref().err().is_none_or(|error| error.kind() == io::ErrorKind::AddrInUse) {
                break;
            }
        }
        outcome
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.set_send_buffer_size(4 * BUFFER_BYTES)?;
    socket.bind(address)?;
    socket.listen(1024)
}

/// Serves until dropped. Fails only at the start. `least` is what every client that is let in may read.
pub async fn serve(
    address: &ListenAddress,
    web_config: Option<PathBuf>,
    least: Audience,
    router: Router,
) -> Result<Infallible> {
    Ok(Listener::open(address, web_config).await?.serve(least, router).await)
}

struct Listener {
    socket: TcpListener,
    config: WebConfigFile,
}

impl Listener {
    async fn open(address: &ListenAddress, web_config: Option<PathBuf>) -> Result<Self> {
        let config = WebConfigFile::load(web_config)?;
        let bound = address.bind().await;
        let socket = bound.map_err(|error| {
            anyhow!("cannot listen on {address}: {error}; choose another with --web.listen-address")
        })?;
        tracing::info!(address = %socket.local_addr()?, tls = config.current().tls.is_some(), version = env!("CARGO_PKG_VERSION"), "listening");
        Ok(Self { socket, config })
    }

    async fn serve(mut self, least: Audience, router: Router) -> Infallible {
        let guarded = |config| router.clone().layer(middleware::from_fn_with_state((config, least), guard));
        let mut routes = guarded(self.config.current());
        let mut connections: VecDeque<JoinHandle<_>> = VecDeque::new();
        loop {
            let (stream, address) = match self.socket.accept().await {
                Ok(accepted) => accepted,
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    sleep(Duration::from_secs(1)).await;
                    continue;
                }
            };
            if self.config.reload() {
                routes = guarded(self.config.current());
            }
            connections.retain(|connection| !connection.is_finished());
            if connections.len() >= MAX_CONNECTIONS {
                connections.pop_front().inspect(JoinHandle::abort);
            }
            let client = Client { address: address.ip().to_canonical(), has_certificate: false };
            connections.push_back(tokio::spawn(handle(stream, client, self.config.current(), routes.clone())));
        }
    }
}

async fn handle(stream: TcpStream, client: Client, config: Arc<WebConfig>, routes: Router) {
    let served = async {
        stream.set_nodelay(true)?;
        let Some(acceptor) = &config.tls else { return speak_http(stream, client, routes).await };
        let stream = timeout(HEADER_TIMEOUT, acceptor.accept(stream)).await?.inspect_err(|error| {
            static REFUSED: RefusalLog = RefusalLog::new();
            // Other errors are connections that only closed, as a kubelet's TCP probe does.
            if let Some(error) = error.get_ref().and_then(|cause| cause.downcast_ref()) {
                REFUSED.note("a TLS handshake failed", client.address, &crypto::explain(error));
            }
        })?;
        let has_certificate = stream.get_ref().1.peer_certificates().is_some();
        speak_http(stream, Client { has_certificate, ..client }, routes).await
    };
    if let Err(error) = served.await {
        tracing::debug!(%error, "a connection ended badly");
    }
}

async fn speak_http(
    stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
    client: Client,
    routes: Router,
) -> Result<()> {
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT).max_buf_size(BUFFER_BYTES as usize);
    let routes = TowerToHyperService::new(routes);
    let service = service_fn(move |mut request| {
        request.extensions_mut().insert(client);
        routes.call(request)
    });
    let mut connection = std::pin::pin!(http.serve_connection(TokioIo::new(stream), service));
    if let Ok(ended) = timeout(REUSE_LIMIT, connection.as_mut()).await {
        return Ok(ended?);
    }
    connection.as_mut().graceful_shutdown();
    Ok(timeout(REPLY_LIMIT, connection).await??)
}
