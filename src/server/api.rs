//! The JSON API. Every reply under `/api` is JSON, errors included.

mod openapi;

use axum::{
    Extension, Json, Router,
    extract::{Path, RawQuery, State, rejection::PathRejection},
    http::{HeaderValue, header},
    middleware::map_response,
    response::{IntoResponse, Response},
    routing::{any, get},
};
use serde::Serialize;

use super::{
    App,
    error::{Error, Reason},
    listener::streamed,
};
use crate::{
    engine::{Report, Snapshot},
    model::{Phase, find_kind, suggest, system_names},
    view::{Audience, ClusterList, LookupError, RolloutDetail, RolloutList, RolloutName, TargetSearch},
};

const LIST: &str = "/api/v1/rollouts";
const DETAIL: &str = "/api/v1/rollouts/{kind}/{name}";
const CLUSTERS: &str = "/api/v1/clusters";
const TARGETS: &str = "/api/v1/targets";
const DESCRIPTION: &str = "/api/v1/openapi.json";
const FILTERS: [&str; 4] = ["system", "kind", "phase", "namespace"];

pub fn router() -> Router<App> {
    Router::new()
        .route(LIST, get(list))
        .route(DETAIL, get(detail))
        .route(CLUSTERS, get(clusters))
        .route(TARGETS, get(targets))
        .route(DESCRIPTION, get(async || Json(openapi::description())))
        .route("/api", any(no_route))
        .route("/api/", any(no_route))
        .route("/api/{*rest}", any(no_route))
        .method_not_allowed_fallback(async || Error::new(Reason::MethodNotAllowed, "the API only answers GET"))
        .layer(map_response(async |mut response: Response| {
            response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
            response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
            response
        }))
}

async fn no_route() -> Error {
    Error::new(Reason::NotFound, format!("no such route; {DESCRIPTION} lists them"))
}

/// The values of each named parameter, repeated or separated by commas. Any other name is refused,
/// since a mistyped filter would otherwise match everything.
fn parameters<const N: usize>(query: Option<String>, names: [&str; N]) -> Result<[Vec<String>; N], Error> {
    let mut values = names.map(|_| Vec::new());
    for (name, value) in form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
        let Some(index) = names.iter().position(|known| *known == name) else {
            return Err(unknown("parameter", &name, &names));
        };
        values[index].extend(value.split(',').filter(|value| !value.is_empty()).map(str::to_owned));
    }
    Ok(values)
}

fn unknown(what: &str, given: &str, known: &[&str]) -> Error {
    Error::new(Reason::BadRequest, format!("unknown {what} {given:?}; {}", suggest(given, known)))
}

fn check(what: &str, given: &[String], known: &[&str]) -> Result<(), Error> {
    given.iter().find(|value| !known.contains(&value.as_str())).map_or(Ok(()), |value| Err(unknown(what, value, known)))
}

fn filter(snapshot: &Snapshot, filters: [Vec<String>; 4]) -> Result<impl Fn(&Report) -> bool + use<>, Error> {
    let [systems, kinds, phases, namespaces] = filters;
    check("system", &systems, &system_names(&snapshot.kinds))?;
    check("phase", &phases, &Phase::ALL.map(Phase::as_str))?;
    let kinds = kinds.iter().map(|name| Ok(find_kind(&snapshot.kinds, name)?.name.to_owned()));
    let kinds = kinds.collect::<Result<Vec<_>, String>>().map_err(|message| Error::new(Reason::BadRequest, message))?;
    let allows = |filter: &[String], value: &str| filter.is_empty() || filter.iter().any(|allowed| allowed == value);
    Ok(move |report: &Report| {
        allows(&systems, report.kind.system)
            && allows(&kinds, report.kind.name)
            && allows(&phases, report.phase.as_str())
            && allows(&namespaces, report.name.namespace())
    })
}

async fn list(
    State(app): State<App>,
    Extension(audience): Extension<Audience>,
    RawQuery(query): RawQuery,
) -> Result<Response, Error> {
    let snapshot = app.engine.lock().snapshot(app.time.now());
    Ok(encode(RolloutList::new(&snapshot, audience, filter(&snapshot, parameters(query, FILTERS)?)?)))
}

async fn clusters(State(app): State<App>, RawQuery(query): RawQuery) -> Result<Response, Error> {
    let mut engine = app.engine.lock();
    let snapshot = engine.snapshot(app.time.now());
    let keep = filter(&snapshot, parameters(query, FILTERS)?)?;
    Ok(encode(ClusterList::new(&snapshot, keep, &|report| engine.targets(report, snapshot.at))))
}

async fn targets(
    State(app): State<App>,
    Extension(audience): Extension<Audience>,
    RawQuery(query): RawQuery,
) -> Result<Response, Error> {
    let [system, kind, phase, namespace] = FILTERS;
    let [names, filters @ ..] = parameters(query, ["name", system, kind, phase, namespace])?;
    let [name] = &names[..] else { return Err(Error::new(Reason::BadRequest, "give one name, as in ?name=edge-11")) };
    let mut engine = app.engine.lock();
    let snapshot = engine.snapshot(app.time.now());
    let keep = filter(&snapshot, filters)?;
    Ok(encode(TargetSearch::new(&snapshot, name, audience, keep, &|report| engine.targets(report, snapshot.at))))
}

async fn detail(
    State(app): State<App>,
    Extension(audience): Extension<Audience>,
    path: Result<Path<(String, String)>, PathRejection>,
    RawQuery(query): RawQuery,
) -> Result<Response, Error> {
    let Path((kind, name)) = path.map_err(|rejection| Error::new(Reason::BadRequest, rejection.body_text()))?;
    let [mut namespaces] = parameters(query, ["namespace"])?;
    let mut engine = app.engine.lock();
    let snapshot = engine.snapshot(app.time.now());
    let kind = find_kind(&snapshot.kinds, &kind).map_err(|message| Error::new(Reason::NotFound, message))?;
    let wanted = RolloutName { kind, namespace: namespaces.pop(), name };
    if !namespaces.is_empty() {
        return Err(Error::new(Reason::BadRequest, "give at most one namespace"));
    }
    let report = wanted.find(&snapshot).map_err(|miss| match miss {
        LookupError::Ambiguous(_) => {
            Error::new(Reason::Ambiguous, format!("{wanted} {miss}; choose one with ?namespace="))
        }
        LookupError::Blind(_) => Error::new(Reason::Unavailable, format!("{wanted} {miss}")),
        LookupError::Missing(_) => Error::new(Reason::NotFound, format!("{wanted} {miss}")),
    })?;
    Ok(encode(RolloutDetail::new(&report, engine.targets(&report, snapshot.at), audience, &snapshot)))
}

/// Streamed, since a reply can hold thousands of targets.
fn encode(view: impl Serialize + Send + 'static) -> Response {
    let body = streamed(move |output| Ok(serde_json::to_writer(output, &view)?));
    ([(header::CONTENT_TYPE, "application/json")], body).into_response()
}
