//! Wrong passwords and certificates are explained, and keep nobody else out.

use super::{messages::request_from, *};
use crate::harness::run;

fn basic(credentials: &str) -> String {
    format!("authorization: Basic {}", BASE64_STANDARD.encode(credentials))
}

/// Clients that each send a wrong password of their own, and then wait for the answer.
fn guessers(exporter: &Exporter, source: &str) -> Vec<TcpStream> {
    let guess = |number| {
        let mut stream = connect_from(source, &exporter.address);
        write!(stream, "GET /metrics HTTP/1.0\r\n{}\r\n\r\n", basic(&format!("alice:guess-{number}"))).unwrap();
        stream.set_nonblocking(true).unwrap();
        stream
    };
    let guessers = (0..40).map(guess).collect();
    eventually("a refusal to be logged", || exporter.process.logged("the password is wrong"));
    guessers
}

/// Order, not time: the right password is answered while most of those that came before it still wait.
#[track_caller]
fn assert_overtakes(exporter: &Exporter, guessers: &[TcpStream]) {
    assert!(request_from("127.0.0.1", exporter, "/metrics", &basic("alice:secret")).contains("200 OK"));
    let waiting = guessers.iter().filter(|guesser| guesser.peek(&mut [0]).is_err()).count();
    assert!(waiting > 0, "it waited for all of them");
}

fn slow_users() -> String {
    format!("basic_auth_users:\n  alice: {}\n", bcrypt::hash("secret", 10).unwrap())
}

#[test]
fn a_known_password_is_not_checked_again_after_a_reload() {
    let (folder, users) = (Folder::new(), slow_users());
    let exporter = folder.serve(&users);
    request_from("127.0.0.1", &exporter, "/metrics", &basic("alice:secret"));
    folder.write("web.yaml", &format!("{users}http_server_config: {{headers: {{X-Frame-Options: deny}}}}"));
    eventually("the reload", || exporter.get("/livez").headers.get("x-frame-options").cloned().ok_or(()));
    assert_overtakes(&exporter, &guessers(&exporter, "127.0.0.1"));
    let log = exporter.process.log();
    assert!(log.contains("client=127.0.0.1") && !log.contains("guess") && log.matches("401").count() < 40, "{log}");
}

#[test]
fn guesses_from_one_address_do_not_hold_up_another() {
    let folder = Folder::new();
    let exporter = folder.serve(&slow_users());
    assert_overtakes(&exporter, &guessers(&exporter, "127.0.0.6"));
}

#[test]
fn an_unusable_certificate_is_explained() {
    let folder = Folder::new();
    let openssl = |line: &str| run(program("openssl").args(line.split(' ')).current_dir(&folder.0), "");
    let new_key = |name: &str, curve: &str| {
        format!("-newkey ec -pkeyopt ec_paramgen_curve:{curve} -nodes -keyout {name}.key -subj /CN={name}")
    };
    openssl(&format!("req -x509 {} -out p521.crt", new_key("p521", "P-521")));
    folder.write("ca.crt", &folder.issue("v1"));
    // The first field of a certificate is its version. Nothing checks the signature before that.
    let mut der = CertificateDer::from_pem_file(folder.0.path().join("v1.crt")).unwrap().to_vec();
    let version = der.windows(5).position(|field| field == [0xa0, 3, 2, 1, 2]).unwrap();
    der[version + 4] = 0;
    fs::write(folder.0.path().join("v1.der"), der).unwrap();
    openssl("x509 -inform der -in v1.der -out v1.crt");

    folder.issue("server");
    for (name, words) in [("v1", "X.509 version 1"), ("p521", "P-521")] {
        let config = folder.write("own.yaml", &TLS.replace("server.", &format!("{name}.")));
        let (_, error) = failure_of(&["--demo", "--web.listen-address=127.0.0.1:0", "--web.config.file", &config]);
        assert!(error.contains(words), "{error}");

        let exporter =
            folder.serve(&format!("{TLS}  client_auth_type: RequireAndVerifyClientCert\n  client_ca_file: ca.crt\n"));
        let line = format!("s_client -quiet -connect {} -cert {name}.crt -key {name}.key", exporter.address);
        program("openssl").args(line.split(' ')).current_dir(&folder.0).output().unwrap();
        eventually("the cause to be logged", || exporter.process.logged(words));
    }
}
