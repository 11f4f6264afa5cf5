//! Fleets of other sizes and shapes, replayed over HTTP since an API server could not hold them all.

use std::{
    io::{self, BufRead, BufReader, BufWriter, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use rollout_exporter::model::Resource;
use serde_json::{Value, json};

use crate::{
    Options,
    figures::Figures,
    objects::{Batch, Fleet, node_pool, sveltos, with_events},
    subject::Subject,
};

pub fn measure(options: &Options) {
    let shapes = [
        ("5,000 targets", sveltos(10, 500, 60)),
        ("50,000 targets", sveltos(100, 500, 60)),
        ("500,000 targets", sveltos(1000, 500, 60)),
        ("10,000 rollouts of 5 targets", sveltos(10_000, 5, 60)),
        ("one NodePool of 10,000 nodes", node_pool(10_000)),
        ("the same with 100,000 Events", with_events(node_pool(10_000))),
        ("1,000 targets with specs of 500 KB", sveltos(2, 500, 11_000)),
    ];
    let mut figures = Figures::default();
    for (name, fleet) in shapes {
        let fleet = Arc::new(fleet);
        let kubeconfig = replay(fleet.clone(), None);
        for _ in 0..options.runs {
            let exporter = Subject::exporter(&options.exporter, kubeconfig.path());
            exporter.await_counts(&fleet, fleet.targets, 0);
            figures.record(name, "CPU until synced (s)", exporter.cpu_seconds());
            figures.record(name, "Scrape (ms)", exporter.scrape_milliseconds());
            figures.record(name, "Series", exporter.series());
            figures.record(name, "Peak memory (MiB)", exporter.peak_mebibytes());
        }
    }
    figures.print();
}

/// A resource, each of whose objects is written again once in this time.
type Rewrites = Option<(&'static Resource, Duration)>;

/// Serves the fleet on loopback, and returns a kubeconfig for it.
pub fn replay(fleet: Arc<Fleet>, rewrites: Rewrites) -> tempfile::NamedTempFile {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config = json!({
        "current-context": "replay", "contexts": [{"name": "replay", "context": {"cluster": "replay"}}],
        "clusters": [{"name": "replay", "cluster": {"server": format!("http://{}", listener.local_addr().unwrap())}}],
    });
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let fleet = fleet.clone();
            thread::spawn(move || answer(&fleet.batches, rewrites, &client));
        }
    });
    let mut kubeconfig = tempfile::NamedTempFile::new().unwrap();
    write!(kubeconfig, "{config}").unwrap();
    kubeconfig
}

fn answer(batches: &[Batch], rewrites: Rewrites, mut client: &TcpStream) -> io::Result<()> {
    let head: Vec<_> =
        BufReader::new(client).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    client.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n")?;
    let batch = batches.iter().find(|batch| path.contains(&format!("/{}?", batch.resource.plural)));
    if path.contains("watch=true") {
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
