//! Serves a fleet over plain HTTP, as an API server would if it could hold it.

use std::{
    io::{self, BufRead, BufReader, BufWriter, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use rollout_exporter::model::Resource;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::objects::{Batch, Fleet};

/// A resource, each of whose objects is written again once in this time.
type Rewrites = Option<(&'static Resource, Duration)>;

type Watches = Arc<Mutex<Vec<TcpStream>>>;

pub struct Replay {
    pub kubeconfig: NamedTempFile,
    watches: Watches,
}

impl Replay {
    pub fn start(fleet: Arc<Fleet>, rewrites: Rewrites) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let config = json!({
            "current-context": "replay", "contexts": [{"name": "replay", "context": {"cluster": "replay"}}],
            "clusters": [{"name": "replay", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
        });
        let mut replay = Self { kubeconfig: NamedTempFile::new().unwrap(), watches: Watches::default() };
        write!(replay.kubeconfig, "{config}").unwrap();
        let watches = replay.watches.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (fleet, watches) = (fleet.clone(), watches.clone());
                thread::spawn(move || answer(&fleet.batches, rewrites, &watches, &client));
            }
        });
        replay
    }

    /// Ends every watch as expired, and returns when each is back, which it is only after a whole list.
    pub fn force_relist(&self) {
        let ended = std::mem::take(&mut *self.watches.lock());
        for mut watch in &ended {
            let expired = json!({"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}});
            writeln!(watch, "{expired}").and_then(|()| watch.shutdown(Shutdown::Both)).unwrap();
        }
        while self.watches.lock().len() < ended.len() {
            thread::sleep(Duration::from_millis(100));
        }
    }
}

fn answer(batches: &[Batch], rewrites: Rewrites, watches: &Watches, mut client: &TcpStream) -> io::Result<()> {
    let head: Vec<_> =
        BufReader::new(client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    client.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n")?;
    let batch = batches.iter().find(|batch| path.contains(&format!("/{}?", batch.resource.plural)));
    if path.contains("watch=true") {
        watches.lock().push(client.try_clone()?);
        if let Some((batch, (_, period))) =
            batch.zip(rewrites).filter(|(batch, (resource, _))| batch.resource == *resource)
        {
            let began = Instant::now();
            for (index, count) in (0..batch.count).cycle().zip(1..) {
                thread::sleep((period * count / batch.count as u32).saturating_sub(began.elapsed()));
                client.write_all(
                    format!("{{\"type\":\"MODIFIED\",\"object\":{}}}\n", (batch.make)(index).1).as_bytes(),
                )?;
            }
        }
        return io::copy(&mut client, &mut io::sink()).map(drop);
    }
    let mut output = BufWriter::with_capacity(64 << 10, client);
    if let Some(batch) = batch {
        output.write_all(br#"{"metadata":{"resourceVersion":"1"},"items":["#)?;
        let count = if path.contains("AwaitingVolumeDetachment") { 0 } else { batch.count };
        for index in 0..count {
            write!(output, "{}{}", if index > 0 { "," } else { "" }, (batch.make)(index).1)?;
        }
        return output.write_all(b"]}");
    }
    // One document answers both kinds of discovery request.
    let resources = batches.iter().map(|batch| batch.resource);
    let groups: Value = resources
        .clone()
        .map(|resource| json!({"name": resource.group, "versions": [{"version": resource.versions[0]}]}))
        .collect();
    let served: Value = resources
        .map(|resource| json!({"name": resource.plural, "kind": resource.kind, "namespaced": resource.namespaced}))
        .collect();
    write!(output, "{}", json!({"groups": groups, "resources": served}))
}
