//! Chooses the proxy as kubectl does. The matchers of kube and hyper-util differ from Go's on
//! loopback, ports and empty entries.
//! <https://github.com/golang/net/blob/cb1d721f7fb3/http/httpproxy/proxy.go>

use std::net::IpAddr;

use http::{Uri, uri::InvalidUri};
use ipnet::IpNet;

/// `proxy_url` is the kubeconfig's, to which no exception applies.
pub fn choose(
    server: &Uri,
    proxy_url: Option<&str>,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Option<Uri>, InvalidUri> {
    if let Some(url) = proxy_url.filter(|url| !url.is_empty()) {
        return url.parse().map(Some);
    }
    let variable =
        |name: &str| [name, &name.to_lowercase()].into_iter().filter_map(&environment).find(|value| !value.is_empty());
    let (name, default_port) =
        if server.scheme_str() == Some("http") { ("HTTP_PROXY", 80) } else { ("HTTPS_PROXY", 443) };
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let port = server.port_u16().unwrap_or(default_port).to_string();
    let is_direct = host == "localhost"
        || address(&host).is_some_and(|address| address.is_loopback())
        || variable("NO_PROXY")
            .is_some_and(|list| list.to_lowercase().split(',').any(|entry| covers(entry.trim(), &host, &port)));
    let with_scheme = |url: String| if url.contains("://") { url } else { format!("http://{url}") };
    variable(name).filter(|_| !is_direct).map(|url| with_scheme(url).parse()).transpose()
}

fn address(host: &str) -> Option<IpAddr> {
    host.parse().ok().map(|address: IpAddr| address.to_canonical())
}

/// Whether one entry of `NO_PROXY` covers the server.
fn covers(entry: &str, host: &str, port: &str) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(network) = entry.parse::<IpNet>() {
        return address(host).is_some_and(|address| network.contains(&address));
    }
    let (name, only_port) = match entry.rsplit_once(':') {
        Some((name, port)) if address(entry).is_none() => (name.trim_matches(['[', ']']), port),
        _ => (entry, ""),
    };
    let covers_host = match (address(host), name.strip_prefix("*.").or_else(|| name.strip_prefix('.'))) {
        (Some(host), _) => address(name) == Some(host),
        (None, Some(domain)) => host.ends_with(&format!(".{domain}")),
        (None, None) => !name.is_empty() && (host == name || host.ends_with(&format!(".{name}"))),
    };
    covers_host && (only_port.is_empty() || only_port == port)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, variables: &[(&str, &str)]) -> Option<String> {
        let environment =
            |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| (*value).to_owned());
        choose(&server.parse().unwrap(), None, environment).unwrap().map(|proxy| proxy.to_string())
    }

    /// The suite compares with kubectl, but only for servers that it can reach without DNS.
    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        let list = "Example.com, .dot.test,*.star.test,,port.test:6443,10.0.0.0/8,192.0.2.1,192.0.2.2:443,\
            2001:db8::1,[2001:db8::2]:443,2001:db8:a::/64,:443,";
        let is_direct =
            |host: &str| chosen(&format!("https://{host}"), &[("HTTPS_PROXY", "proxy"), ("no_proxy", list)]).is_none();
        let direct = "localhost 127.0.0.2:6443 [::1] example.com API.example.com:6443 a.dot.test a.b.star.test \
            port.test:6443 10.1.2.3 192.0.2.1:6443 192.0.2.2 [2001:db8::1]:6443 [2001:db8::2] [2001:db8:a::5]";
        let proxied = "badexample.com example.com.au dot.test star.test port.test 11.0.0.1 192.0.2.2:6443 \
            [2001:db8::2]:6443 [2001:db8:b::5] other.test.";
        direct.split(' ').for_each(|host| assert!(is_direct(host), "{host}"));
        proxied.split(' ').for_each(|host| assert!(!is_direct(host), "{host}"));
    }

    #[test]
    fn the_scheme_of_the_server_selects_the_variable() {
        let variables = [("HTTPS_PROXY", ""), ("https_proxy", "socks5://a:1080"), ("HTTP_PROXY", "b:3128")];
        assert_eq!(chosen("https://api.test", &variables).unwrap(), "socks5://a:1080/");
        assert_eq!(chosen("http://api.test", &variables).unwrap(), "http://b:3128/");
        assert_eq!(chosen("http://api.test", &variables[..2]), None);
    }
}
