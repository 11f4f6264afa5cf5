//! For `--explain-drains`: lists the pods of the nodes that are in the way, and the disruption budgets.
//! Nothing is watched, so it costs nothing while no drain is under way.

use std::{convert::Infallible, time::Duration};

use tokio::time::sleep;

use super::api::{Api, Failure};
use crate::{
    engine::{BUDGETS, Drains, PODS, SharedEngine},
    model::{Name, Resource},
    source::{
        framing::{Piece, Splitter},
        requests::RequestKey,
    },
    wire::Raw,
};

const IDLE: Duration = Duration::from_millis(500);
const BETWEEN_ROUNDS: Duration = Duration::from_mins(1);

pub(super) async fn run(api: &Api, engine: &SharedEngine) -> Infallible {
    let mut was_failing = false;
    loop {
        let nodes = engine.lock().draining_nodes();
        if nodes.is_empty() {
            sleep(IDLE).await;
            continue;
        }
        let outcome = read(api, &nodes).await;
        if let (Err(error), false) = (&outcome, was_failing) {
            tracing::warn!(%error, "cannot explain drains; that needs list on {PODS} and {BUDGETS} in all namespaces");
        }
        was_failing = outcome.is_err();
        // An old explanation may name a block that has ended.
        engine.lock().set_drains(outcome.unwrap_or_default());
        sleep(BETWEEN_ROUNDS).await;
        if engine.lock().draining_nodes().is_empty() {
            engine.lock().set_drains(Drains::default());
        }
    }
}

async fn read(api: &Api, nodes: &[Name]) -> Result<Drains, Failure> {
    let mut drains = Drains::default();
    for node in nodes {
        // A field selector takes one node only.
        let selector = format!("spec.nodeName={}", node.name());
        list(api, &PODS, &selector, |raw| drains.add(&PODS, raw)).await?;
    }
    list(api, &BUDGETS, "", |raw| drains.add(&BUDGETS, raw)).await?;
    Ok(drains)
}

async fn list(api: &Api, resource: &Resource, fields: &str, mut take: impl FnMut(Raw<'_>)) -> Result<(), Failure> {
    // With version 0 the server answers from its cache, which has an index by node. Without, it reads every pod.
    let parameters = [("resourceVersion", "0"), ("fieldSelector", fields)];
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(parameters).finish();
    let path = format!("{}/{}?{query}", resource.api_path("v1"), resource.plural);
    let key = RequestKey { group: resource.group, resource: resource.plural, verb: "list", code: None };
    let mut reply = api.get(&path, key, api.patience).await?;
    let mut splitter = Splitter::default();
    while let Some(chunk) = reply.chunk().await? {
        splitter.feed(&chunk, |piece| {
            if let Piece::Item(json) = piece {
                take(Raw { json, version: "v1" });
            }
            Ok::<_, Failure>(())
        })?;
    }
    Ok(splitter.finish()?)
}
