//! The exporter goes through a proxy exactly when kubectl does.

use std::{
    io::{self, BufRead, BufReader, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};

use serde_json::json;

use super::{
    kubectl::{assert_kubectl_reads, assert_status_reads},
    small_fleet,
};

/// Answers every `CONNECT` with a tunnel to this port. Returns its address, and a flag that each use sets.
fn start_proxy(port: u16) -> (String, Arc<AtomicBool>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, used) = (listener.local_addr().unwrap().to_string(), Arc::<AtomicBool>::default());
    let flag = used.clone();
    let tunnel = move |mut client: TcpStream| {
        BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
        let mut server = TcpStream::connect(("127.0.0.1", port))?;
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        let (mut from, mut to) = (server.try_clone()?, client.try_clone()?);
        thread::spawn(move || io::copy(&mut from, &mut to));
        io::copy(&mut client, &mut server)?;
        server.shutdown(Shutdown::Both)
    };
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            flag.store(true, Ordering::Relaxed);
            thread::spawn(move || tunnel(client));
        }
    });
    (address, used)
}

#[test]
fn the_proxy_is_the_one_that_kubectl_chooses() {
    // Linux takes 0.0.0.0 for this machine, but Go does not count it as loopback.
    const REMOTE: &str = "0.0.0.0";
    let control_plane = small_fleet();
    let port = control_plane.port;
    let check = |host: &str, setting: &str, scheme: &str, no_proxy: &str, is_proxied: bool| {
        let (address, used) = start_proxy(port);
        let url = format!("{scheme}{address}");
        let mut cluster = json!({"server": format!("https://{host}:{port}"), "tls-server-name": "127.0.0.1"});
        let mut environment = vec![("NO_PROXY", no_proxy)];
        if setting == "proxy-url" {
            cluster[setting] = url.as_str().into();
        } else {
            environment.push((setting, &url));
        }
        let kubeconfig = control_plane.kubeconfig_with(cluster, json!({"token": "admin"}));
        assert_kubectl_reads(&kubeconfig, &environment);
        assert_eq!(used.swap(false, Ordering::Relaxed), is_proxied, "kubectl: {host} {setting} {no_proxy}");
        assert_status_reads(&kubeconfig, &environment);
        assert_eq!(used.load(Ordering::Relaxed), is_proxied, "{host} {setting} {no_proxy}");
    };
    for (no_proxy, is_proxied) in [
        ("", true),
        ("example.test,", true),
        ("10.0.0.0/8, ,0.0.0.0/33,*.test,http://odd", true),
        ("0.0.0.0:1", true),
        (&format!("0.0.0.0:{port}"), false),
        ("example.test, 0.0.0.0,", false),
        ("0.0.0.0/8", false),
        ("example.test,*", false),
    ] {
        check(REMOTE, "HTTPS_PROXY", "http://", no_proxy, is_proxied);
    }
    check(REMOTE, "https_proxy", "", "", true);
    check(REMOTE, "HTTP_PROXY", "http://", "", false);
    check("127.0.0.1", "HTTPS_PROXY", "http://", "", false);
    check("localhost", "HTTPS_PROXY", "http://", "", false);
    check("127.0.0.1", "proxy-url", "http://", "*", true);
    check(REMOTE, "proxy-url", "http://", "0.0.0.0,", true);
}
