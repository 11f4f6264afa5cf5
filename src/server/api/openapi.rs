//! The API's description. Its schemas come from the types that are served.

use schemars::{Schema, generate::SchemaSettings, transform::RecursiveTransform};
use serde_json::{Value, json};

use super::{CLUSTERS, DETAIL, LIST, TARGETS};
use crate::{
    model::Phase,
    server::error::Error,
    view::{ClusterList, RolloutDetail, RolloutList, TargetSearch},
};

pub fn description() -> Value {
    let settings = SchemaSettings::draft2020_12().for_serialize().with_transform(RecursiveTransform(forbid_null));
    let mut schemas =
        settings.with(|settings| settings.definitions_path = "/components/schemas".into()).into_generator();
    let reply = |description: &str, schema: &Schema| json!({"description": description, "content": {"application/json": {"schema": schema}}});
    let filter = |name: &str, description: &str, items: &Schema| json!({"name": name, "in": "query", "description": description, "schema": {"type": "array", "items": items}});
    let (text, error) = (schemas.subschema_for::<String>(), schemas.subschema_for::<Error>());
    let kind = "In any letter case, plural, or with the group.";
    let unauthorized = reply("Basic authentication is configured, and the credentials are wrong.", &error);
    let filters = vec![
        filter("system", "Such as `sveltos`.", &text),
        filter("kind", kind, &text),
        filter("phase", "The rollout's phase.", &schemas.subschema_for::<Phase>()),
        filter("namespace", "The rollout's namespace.", &text),
    ];
    let listing = |id: &str, summary: &str, parameters: &[Value], schema: Schema| {
        json!({
            "operationId": id,
            "summary": summary,
            "description": "A filter may be repeated or hold several values separated by commas.",
            "parameters": parameters,
            "responses": {
                "200": reply("What can be seen.", &schema),
                "400": reply("An unknown parameter, system, kind or phase.", &error),
                "401": unauthorized,
            },
        })
    };
    let list = listing("listRollouts", "Every rollout, worst first", &filters, schemas.subschema_for::<RolloutList>());
    let clusters = listing(
        "listClusters",
        "The managed clusters, furthest behind first",
        &filters,
        schemas.subschema_for::<ClusterList>(),
    );
    let name = json!({"name": "name", "in": "query", "required": true, "description": "Also `NAMESPACE/NAME`.", "schema": text});
    let targets = listing(
        "findTargets",
        "The rollouts that have a target or a cluster of this name",
        &[vec![name], filters].concat(),
        schemas.subschema_for::<TargetSearch>(),
    );
    let detail = json!({
        "operationId": "getRollout",
        "summary": "One rollout and its targets, worst first",
        "parameters": [
            {"name": "kind", "in": "path", "required": true, "description": kind, "schema": text},
            {"name": "name", "in": "path", "required": true, "schema": text},
            {"name": "namespace", "in": "query", "description": "Needed when several namespaces have the name.", "schema": text},
        ],
        "responses": {
            "200": reply("The rollout.", &schemas.subschema_for::<RolloutDetail>()),
            "400": reply("A malformed request, or a name that is in several namespaces.", &error),
            "401": unauthorized,
            "404": reply("There is no such kind or rollout.", &error),
            "503": reply("It may exist, but its resources cannot be read or are still being listed.", &error),
        },
    });
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "rollout-exporter",
            "version": "1",
            "description": "Whether each change has reached its targets. Later releases may add fields.",
        },
        // Relative to this document, so that it holds behind a path prefix.
        "servers": [{"url": "../.."}],
        "paths": {LIST: {"get": list}, DETAIL: {"get": detail}, CLUSTERS: {"get": clusters}, TARGETS: {"get": targets}},
        "components": {"schemas": schemas.take_definitions(true)},
    })
}

/// schemars lets every `Option` be null, but the views leave such a field out.
fn forbid_null(schema: &mut Schema) {
    if let Some([plain, _null]) = schema.get("type").and_then(Value::as_array).map(Vec::as_slice) {
        schema.insert("type".to_owned(), plain.clone());
    }
    if let Some(reference) = schema.pointer("/anyOf/0/$ref").cloned() {
        schema.remove("anyOf");
        schema.insert("$ref".to_owned(), reference);
    }
}
