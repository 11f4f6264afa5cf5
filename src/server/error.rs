//! The reply to a request that was not answered.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::model::printable;

/// Why a request was not answered.
#[derive(Serialize, JsonSchema)]
pub struct Error {
    reason: Reason,
    /// For people. The wording may change.
    message: String,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
pub enum Reason {
    BadRequest,
    Ambiguous,
    Unauthorized,
    NotFound,
    MethodNotAllowed,
    Unavailable,
}

impl Error {
    pub fn new(reason: Reason, message: impl AsRef<str>) -> Self {
        Self { reason, message: printable(message.as_ref()) }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = match self.reason {
            Reason::BadRequest | Reason::Ambiguous => StatusCode::BAD_REQUEST,
            Reason::Unauthorized => StatusCode::UNAUTHORIZED,
            Reason::NotFound => StatusCode::NOT_FOUND,
            Reason::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Reason::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        };
        (status, Json(self)).into_response()
    }
}
