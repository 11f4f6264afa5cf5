//! A bearer token, as client-go chooses and reads it. kube prefers `token` to `tokenFile`, keeps a
//! file's last newline, and panics on a token that is no valid header.
//! <https://github.com/kubernetes/client-go/blob/32ce75a7d6bc6960fd048d3d1e3b34185418d8c8/transport/round_trippers.go>

use std::fs;

use http::HeaderValue;
use kube::config::AuthInfo;
use parking_lot::Mutex;
use secrecy::ExposeSecret;

pub struct Token {
    file: Option<String>,
    /// Stays in use while the file is missing or empty.
    last_good: Mutex<HeaderValue>,
}

impl Token {
    /// If there is a token, leaves kube nothing else that would set the same header.
    pub fn take_from(user: &mut AuthInfo) -> Result<Option<Self>, String> {
        let inline = user.token.take().filter(|token| !token.expose_secret().is_empty());
        let inline = inline.map(|token| bearer(token.expose_secret()));
        let file = user.token_file.take();
        let header = match (file.as_deref().map(read), inline) {
            (None, None) => return Ok(None),
            (Some(Ok(header)), _) => header,
            (_, Some(header)) | (Some(header), None) => header?,
        };
        (user.exec, user.auth_provider, user.password) = (None, None, None);
        Ok(Some(Self { file, last_good: header.into() }))
    }

    /// Requests are few, so the file is read for each.
    pub fn header(&self) -> HeaderValue {
        let mut last_good = self.last_good.lock();
        if let Some(Ok(header)) = self.file.as_deref().map(read) {
            *last_good = header;
        }
        last_good.clone()
    }
}

fn read(path: &str) -> Result<HeaderValue, String> {
    let text = fs::read_to_string(path).map_err(|error| format!("cannot read the token file {path:?}: {error}"))?;
    match text.trim() {
        "" => Err(format!("the token file {path:?} is empty")),
        token => bearer(token),
    }
}

fn bearer(token: &str) -> Result<HeaderValue, String> {
    let mut header = HeaderValue::try_from(format!("Bearer {token}"))
        .map_err(|_| "the token has a line break or another control character".to_owned())?;
    header.set_sensitive(true);
    Ok(header)
}
