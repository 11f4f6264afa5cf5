//! Stands between the exporter and a real API server, to cause the faults that the server cannot.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Instant,
};

use parking_lot::Mutex;
use serde_json::json;

use super::ControlPlane;

/// What to do with one request.
#[derive(Clone)]
pub enum Action {
    Forward,
    /// Forward it with another path and query.
    ForwardAs(String),
    /// Forward it, and go silent after this many bytes of the reply.
    SilenceAfter(usize),
    /// A status, and perhaps a `Retry-After` in seconds.
    Refuse(u16, Option<u64>),
    /// 200, with this body.
    Answer(String),
    HangUp,
}

type Rule = Arc<dyn Fn(&str) -> Action + Send + Sync>;

struct Exchange {
    at: Instant,
    path: String,
    /// `None` once it has ended.
    client: Option<TcpStream>,
    silenced: Arc<AtomicBool>,
}

struct Shared {
    upstream: String,
    agent: ureq::Agent,
    rule: Mutex<Rule>,
    exchanges: Mutex<Vec<Exchange>>,
}

pub struct Proxy {
    shared: Arc<Shared>,
    /// Leads to the proxy, as the administrator.
    pub kubeconfig: PathBuf,
}

impl Proxy {
    pub fn to(control_plane: &ControlPlane) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let kubeconfig = control_plane.kubeconfig_for(&format!("http://{}", listener.local_addr().unwrap()), json!({}));
        let shared = Arc::new(Shared {
            upstream: control_plane.url(),
            agent: control_plane.agent.clone(),
            rule: Mutex::new(Arc::new(|_| Action::Forward)),
            exchanges: Mutex::default(),
        });
        let accepting = shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let shared = accepting.clone();
                thread::spawn(move || shared.exchange(client));
            }
        });
        Self { shared, kubeconfig }
    }

    /// Decides on each later request by its path and query.
    pub fn set(&self, rule: impl Fn(&str) -> Action + Send + Sync + 'static) {
        *self.shared.rule.lock() = Arc::new(rule);
    }

    /// Breaks every open connection.
    pub fn disconnect(&self) {
        for client in self.shared.exchanges.lock().iter().filter_map(|exchange| exchange.client.as_ref()) {
            let _ = client.shutdown(Shutdown::Both);
        }
    }

    /// Every open connection stays open and carries nothing more.
    pub fn silence(&self) {
        self.shared.exchanges.lock().iter().for_each(|exchange| exchange.silenced.store(true, Ordering::Relaxed));
    }

    /// When each request whose path has this text came.
    pub fn requests(&self, text: &str) -> Vec<Instant> {
        self.shared
            .exchanges
            .lock()
            .iter()
            .filter(|exchange| exchange.path.contains(text))
            .map(|exchange| exchange.at)
            .collect()
    }

    /// The paths of the watches that the client still holds open, without their queries.
    pub fn open_watches(&self) -> Vec<String> {
        let exchanges = self.shared.exchanges.lock();
        let open =
            exchanges.iter().filter(|exchange| exchange.client.is_some() && exchange.path.contains("watch=true"));
        open.map(|exchange| exchange.path.split('?').next().unwrap().to_owned()).collect()
    }
}

impl Shared {
    fn exchange(self: Arc<Self>, client: TcpStream) -> io::Result<()> {
        let head = BufReader::new(&client).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let head: Vec<_> = head.collect();
        let path = head.first().and_then(|line| line.split(' ').nth(1)).ok_or(io::ErrorKind::UnexpectedEof)?.to_owned();
        let silenced = Arc::<AtomicBool>::default();
        let index = {
            let mut exchanges = self.exchanges.lock();
            exchanges.push(Exchange {
                at: Instant::now(),
                path: path.clone(),
                client: Some(client.try_clone()?),
                silenced: silenced.clone(),
            });
            exchanges.len() - 1
        };
        let (replying, mut writer) = (self.clone(), client.try_clone()?);
        thread::spawn(move || {
            let _ = replying.reply(&path, &mut writer, &silenced);
            if !silenced.load(Ordering::Relaxed) {
                let _ = writer.shutdown(Shutdown::Both);
            }
        });
        // Returns when either side closes.
        let _ = io::copy(&mut &client, &mut io::sink());
        self.exchanges.lock()[index].client = None;
        Ok(())
    }

    fn reply(&self, path: &str, client: &mut TcpStream, silenced: &AtomicBool) -> io::Result<()> {
        let rule = self.rule.lock().clone();
        let action = rule(path);
        let forward = |path: &str| {
            let request = self.agent.get(self.upstream.clone() + path).header("authorization", "Bearer admin");
            let response = request.call().map_err(io::Error::other)?;
            io::Result::Ok((response.status().as_u16(), Box::new(response.into_body().into_reader()) as Box<dyn Read>))
        };
        let (status, mut body): (u16, Box<dyn Read>) = match &action {
            Action::Forward | Action::SilenceAfter(_) => forward(path)?,
            Action::ForwardAs(path) => forward(path)?,
            Action::Refuse(status, _) => (*status, Box::new(io::empty())),
            Action::Answer(body) => (200, Box::new(io::Cursor::new(body.clone()))),
            Action::HangUp => return Ok(()),
        };
        let retry_after = if let Action::Refuse(_, Some(seconds)) = action {
            format!("retry-after: {seconds}\r\n")
        } else {
            String::new()
        };
        client.write_all(
            format!("HTTP/1.1 {status} \r\nconnection: close\r\ntransfer-encoding: chunked\r\n{retry_after}\r\n")
                .as_bytes(),
        )?;
        let mut allowed = if let Action::SilenceAfter(bytes) = action { bytes } else { usize::MAX };
        let mut buffer = [0; 8192];
        loop {
            silenced.fetch_or(allowed == 0, Ordering::Relaxed);
            let length = body.read(&mut buffer[..allowed.clamp(1, 8192)])?;
            if silenced.load(Ordering::Relaxed) {
                return Ok(());
            }
            client.write_all(&[format!("{length:x}\r\n").as_bytes(), &buffer[..length], b"\r\n"].concat())?;
            if length == 0 {
                return Ok(());
            }
            allowed -= length;
        }
    }
}
