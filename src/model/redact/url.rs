//! Takes the credentials and the query out of a URL. A URL parser is of no use here: the URLs that
//! leak are those whose password has a `/`, `?` or `#`, which ends the authority early.

use std::net::IpAddr;

use super::{DROPPED, redact};

/// For the text after `://`: the length of the URL, and what is left of it.
pub fn cut(text: &str) -> (usize, String) {
    let ends_url = |(at, character): &(usize, char)| {
        character.is_whitespace() || (*character == '"' && !text[..*at].ends_with('\\'))
    };
    let length = text.char_indices().find(ends_url).map_or(text.len(), |(at, _)| at);
    let url = without_credentials(&text[..length]);
    if host_and_port(url).is_none() {
        // Most likely a name and the start of a password, from a URL that was cut short.
        return (length, DROPPED.to_owned());
    }
    // A second URL inside it is dropped too, which keeps the call to `redact` from coming back here.
    let end = url.find(['?', '#']).into_iter().chain(url.find("://")).min();
    let kept = redact(&url[..end.unwrap_or(url.len())]);
    (length, if end.is_some() { format!("{kept}?{DROPPED}") } else { kept })
}

fn without_credentials(url: &str) -> &str {
    let starts_with_host = host_and_port(url).is_some();
    let query_start = url.find('?').filter(|_| starts_with_host).unwrap_or(url.len());
    let is_digest = |after: &&str| after.starts_with("sha256:") || after.starts_with("sha512:");
    let candidates =
        || url[..query_start].rmatch_indices('@').map(|(at, _)| &url[at + 1..]).filter(|it| !is_digest(it));
    let last_resort = || candidates().next().filter(|_| !starts_with_host);
    candidates().find(|after| is_surely_a_host(after)).or_else(last_resort).unwrap_or(url)
}

/// `None` unless the URL starts with a host, and perhaps a port that is a number.
fn host_and_port(url: &str) -> Option<(&str, &str)> {
    const LONGEST_AUTHORITY: usize = 300;
    let head = &url[..url.floor_char_boundary(LONGEST_AUTHORITY)];
    let authority = head.split(['/', '?', '#']).next()?.trim_end_matches([':', ',', ';', '.', ')', '\'']);
    let (host, port) = match authority.strip_prefix('[') {
        Some(address) => address.split_once(']').map(|(host, port)| (host, port.trim_start_matches(':')))?,
        None => authority.split_once(':').unwrap_or((authority, "")),
    };
    let is_host = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:".contains(&byte));
    (is_host && port.bytes().all(|byte| byte.is_ascii_digit())).then_some((host, port))
}

/// As opposed to a tag or a version that follows an `@` in a path.
fn is_surely_a_host(url: &str) -> bool {
    host_and_port(url).is_some_and(|(host, port)| {
        let has_domain = host.rsplit_once('.').is_some_and(|(_, last)| last.starts_with(char::is_alphabetic));
        has_domain || !port.is_empty() || host.parse::<IpAddr>().is_ok()
    })
}
