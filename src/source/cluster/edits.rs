//! For `wait`: when the ConfigMaps and Secrets that a rollout deploys from were last written. Only their metadata is read.

use http::StatusCode;

use super::api::{Api, Failure};
use crate::{
    model::{CONFIG_KINDS, Name, Time, is_object_name},
    source::requests::RequestKey,
    wire::Raw,
};

#[derive(Default)]
pub struct LatestEdit {
    pub edit: Option<(Time, Name)>,
    /// The first object that could not be read, and why.
    pub unread: Option<(Name, String)>,
}

pub(super) async fn latest(api: &Api, objects: &[Name]) -> LatestEdit {
    let mut latest = LatestEdit::default();
    for name in objects {
        match last_written(api, name).await {
            Ok(written) => latest.edit = latest.edit.max(written.map(|at| (at, name.clone()))),
            Err(failure) if failure.code() == Some(StatusCode::NOT_FOUND) => {}
            Err(failure) => {
                latest.unread.get_or_insert((name.clone(), failure.to_string()));
                if failure.is_server_away() {
                    break;
                }
            }
        }
    }
    latest
}

async fn last_written(api: &Api, name: &Name) -> Result<Option<Time>, Failure> {
    let resource = CONFIG_KINDS.iter().find(|resource| resource.kind == name.kind());
    // The names come from a spec, and become a path.
    let Some(resource) = resource.filter(|_| is_object_name(name.namespace()) && is_object_name(name.name())) else {
        return Ok(None);
    };
    let path = format!("/api/v1/namespaces/{}/{}/{}", name.namespace(), resource.plural, name.name());
    let key = RequestKey { group: resource.group, resource: resource.plural, verb: "get", code: None };
    let json = api.get_metadata(&path, key, api.patience).await?.whole().await?;
    Ok(Raw { json: &json, version: "v1" }.salvage_meta().and_then(|meta| meta.last_written()))
}
