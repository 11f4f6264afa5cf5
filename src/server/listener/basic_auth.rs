//! Passwords. bcrypt is slow by design, so wrong ones must not be able to keep out the right one.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    hash::{BuildHasher, RandomState},
    net::IpAddr,
    sync::{Arc, LazyLock, Weak},
};

use anyhow::{Result, bail};
use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, header};
use parking_lot::Mutex;
use tokio::sync::Mutex as Queue;

const MOST_REMEMBERED: usize = 1024;

/// Outlives each reload of the configuration.
static CHECKS: LazyLock<Checks> = LazyLock::new(Checks::default);

#[derive(Default)]
struct Checks {
    key: RandomState,
    /// Keyed hashes of a password with the bcrypt hash that it was held against: the wrong, and the right.
    outcomes: [Mutex<HashSet<u64>>; 2],
    /// Guesses take one core at most.
    queue: Arc<Queue<()>>,
    /// Each address has one place in that queue.
    by_address: Mutex<HashMap<IpAddr, Weak<Queue<()>>>>,
}

#[derive(Default)]
pub struct Users(BTreeMap<String, String>);

impl Users {
    pub fn new(hashes: BTreeMap<String, String>) -> Result<Self> {
        if let Some((user, _)) = hashes.iter().find(|(_, hash)| hash.parse::<bcrypt::HashParts>().is_err()) {
            bail!("basic_auth_users: the password of {user:?} is not a bcrypt hash (htpasswd -nB makes one)");
        }
        Ok(Self(hashes))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The error says why not, without the name that was given, which may be a password.
    pub async fn admit(&self, headers: &HeaderMap, address: IpAddr) -> Result<(), &'static str> {
        let (user, password) = credentials(headers).ok_or("no password was given")?;
        // An unknown user takes as long to refuse as a wrong password.
        let hash = self.0.get(&user).or(self.0.values().next()).cloned().unwrap_or_default();
        let is_right = CHECKS.verify(&user, password, hash, address).await;
        match self.0.contains_key(&user) {
            true => is_right.then_some(()).ok_or("the password is wrong"),
            false => Err("there is no such user"),
        }
    }
}

impl Checks {
    async fn verify(&'static self, user: &str, password: String, hash: String, address: IpAddr) -> bool {
        let attempt = self.key.hash_one((user, &password, &hash));
        let known = || [true, false].into_iter().find(|it| self.outcomes[usize::from(*it)].lock().contains(&attempt));
        if let Some(outcome) = known() {
            return outcome;
        }
        let _place = self.queue_of(address).lock_owned().await;
        let turn = self.queue.clone().lock_owned().await;
        if let Some(outcome) = known() {
            return outcome;
        }
        // The outcome is noted even if the client has given up by then, so that its next try is quick.
        let check = tokio::task::spawn_blocking(move || {
            let (_turn, is_right) = (turn, bcrypt::verify(password, &hash).unwrap_or(false));
            let mut alike = self.outcomes[usize::from(is_right)].lock();
            if alike.len() >= MOST_REMEMBERED {
                alike.clear();
            }
            alike.insert(attempt);
            is_right
        });
        check.await.unwrap_or(false)
    }

    fn queue_of(&self, address: IpAddr) -> Arc<Queue<()>> {
        let mut queues = self.by_address.lock();
        queues.retain(|_, queue| queue.strong_count() > 0);
        let queue = queues.get(&address).and_then(Weak::upgrade).unwrap_or_default();
        queues.insert(address, Arc::downgrade(&queue));
        queue
    }
}

fn credentials(headers: &HeaderMap) -> Option<(String, String)> {
    let (scheme, encoded) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    let decoded = String::from_utf8(BASE64_STANDARD.decode(encoded.trim()).ok()?).ok()?;
    let (user, password) = decoded.split_once(':')?;
    scheme.eq_ignore_ascii_case("basic").then(|| (user.to_owned(), password.to_owned()))
}
