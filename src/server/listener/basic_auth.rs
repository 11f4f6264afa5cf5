use std::{
    collections::{BTreeMap, HashMap},
    hash::{BuildHasher, RandomState},
    sync::{Arc, LazyLock},
};

use anyhow::{Result, bail};
use axum::{
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use parking_lot::Mutex;

use crate::server::api;

/// bcrypt is slow by design, so guesses take one core at most.
static CHECKING: LazyLock<Arc<tokio::sync::Mutex<()>>> = LazyLock::new(Arc::default);

#[derive(Default)]
pub struct Users {
    hashes: BTreeMap<String, String>,
    /// A keyed hash of each user's last good password, so that a scrape does not pay for bcrypt.
    verified: Mutex<HashMap<String, u64>>,
    key: RandomState,
}

impl Users {
    pub fn new(hashes: BTreeMap<String, String>) -> Result<Self> {
        if let Some((user, _)) = hashes.iter().find(|(_, hash)| hash.parse::<bcrypt::HashParts>().is_err()) {
            bail!("basic_auth_users: the password of {user:?} is not a bcrypt hash (htpasswd -nB makes one)");
        }
        Ok(Self { hashes, ..Self::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.hashes.is_empty()
    }

    /// With no users, everyone is admitted.
    pub async fn admit(&self, headers: &HeaderMap) -> bool {
        let Some(any_hash) = self.hashes.values().next() else { return true };
        let Some((user, password)) = credentials(headers) else { return false };
        let token = self.key.hash_one(&password);
        if self.verified.lock().get(&user) == Some(&token) {
            return true;
        }
        // An unknown user takes as long to refuse as a wrong password.
        let hash = self.hashes.get(&user).unwrap_or(any_hash).clone();
        let turn = CHECKING.clone().lock_owned().await;
        let check = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            bcrypt::verify(password, &hash)
        });
        let is_valid = matches!(check.await, Ok(Ok(true))) && self.hashes.contains_key(&user);
        if is_valid {
            self.verified.lock().insert(user, token);
        }
        is_valid
    }
}

fn credentials(headers: &HeaderMap) -> Option<(String, String)> {
    let (scheme, encoded) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let decoded = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let (user, password) = decoded.split_once(':')?;
    scheme.eq_ignore_ascii_case("basic").then(|| (user.to_owned(), password.to_owned()))
}

pub fn challenge() -> Response {
    let error = api::Error::new(api::Reason::Unauthorized, "a user name and password are required");
    ([(header::WWW_AUTHENTICATE, "Basic realm=\"rollout-exporter\"")], error).into_response()
}
