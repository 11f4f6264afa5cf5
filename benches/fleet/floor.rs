//! The least that a sync can cost: the same requests, with the bytes thrown away.

use std::{fs, io::Read};

use rollout_exporter::model::Resource;

use crate::harness::ControlPlane;

pub fn thread_cpu_seconds() -> f64 {
    let statistics = fs::read_to_string("/proc/thread-self/schedstat").unwrap();
    statistics.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e9
}

pub fn skim_list(control_plane: &ControlPlane, resource: &Resource, first_query: &str) {
    let path = format!("{}/{}", resource.api_path(resource.versions[0]), resource.plural);
    let mut token = skim_page(control_plane, &format!("{path}?{first_query}"));
    while !token.is_empty() {
        token = skim_page(control_plane, &format!("{path}?limit=500&continue={token}"));
    }
}

/// Returns the token of the next page, which a list of custom resources has at its very end.
fn skim_page(control_plane: &ControlPlane, path: &str) -> String {
    const TAIL: usize = 1024;
    let request = control_plane.agent.get(control_plane.url() + path).header("authorization", "Bearer admin");
    let mut body = request.call().unwrap().into_body().into_reader();
    let (mut buffer, mut tail) = (vec![0; 64 << 10], Vec::new());
    while let length @ 1.. = body.read(&mut buffer).unwrap() {
        tail.drain(..tail.len().saturating_sub(TAIL));
        tail.extend_from_slice(&buffer[length.saturating_sub(TAIL)..length]);
    }
    let tail = String::from_utf8_lossy(&tail);
    tail.rsplit_once(r#""continue":""#).and_then(|(_, rest)| rest.split('"').next()).unwrap().to_owned()
}
