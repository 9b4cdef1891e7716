//! The proxy against servers and upstream proxies on loopback ports.

use fast_socks5::{
    client::{Config, Socks5Stream},
    util::target_addr::TargetAddr,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;

const GET: &str = "GET /cart?a=1 HTTP/1.1\r\nHost: shop.localhost\r\nX-odd-CASE: 1\r\n\r\n";
const NO_CONTENT: &str = "HTTP/1.1 204 No Content\r\n\r\n";
/// "ann" and "p@ss".
const LOGIN: &str = "ann:p%40ss@";
const AUTHORIZATION: &str = "Proxy-Authorization: Basic YW5uOnBAc3M=\r\n";

fn server() -> (TcpListener, u16) {
    let (listener, address) = listen().unwrap();
    (listener, address.port())
}

/// A port that is ours and refuses connections.
fn closed_port() -> (tokio::net::TcpSocket, u16) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let port = socket.local_addr().unwrap().port();
    (socket, port)
}

fn start(policy: NetworkPolicy) -> Proxy {
    Proxy::start(policy, true).unwrap()
}

fn through(upstream: &str) -> NetworkPolicy {
    NetworkPolicy { upstream_proxy: Some(upstream.parse().unwrap()), ..NetworkPolicy::default() }
}

/// Chromium sends every host as a name, addresses too.
async fn connect(proxy: &Proxy, host: &str, port: u16) -> Option<TcpStream> {
    let stream = TcpStream::connect(proxy.server().strip_prefix("socks5://").unwrap()).await.unwrap();
    let mut socks = Socks5Stream::use_stream(stream, None, Config::default()).await.unwrap();
    socks.request(Socks5Command::TCPConnect, TargetAddr::Domain(host.to_owned(), port)).await.ok()?;
    Some(socks.get_socket())
}

async fn read_head(stream: &mut TcpStream) -> String {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(stream.read_u8().await.unwrap().into());
    }
    head
}

async fn assert_carries(from: &mut TcpStream, to: &mut TcpStream, bytes: &[u8]) {
    from.write_all(bytes).await.unwrap();
    assert_receives(to, bytes).await;
}

async fn assert_receives(stream: &mut TcpStream, bytes: &[u8]) {
    let mut received = vec![0; bytes.len()];
    stream.read_exact(&mut received).await.unwrap();
    assert_eq!(received, bytes);
}

async fn assert_closed(stream: &mut TcpStream) {
    assert!(stream.read_u8().await.is_err());
}

fn assert_never_reached(listener: TcpListener) {
    assert_eq!(listener.into_std().unwrap().accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[tokio::test]
async fn bytes_pass_unchanged_both_ways_under_every_name_of_loopback() {
    let (listener, port) = server();
    let proxy = start(NetworkPolicy::default());
    for host in ["127.0.0.1", "localhost", "Shop.localhost."] {
        let mut browser = connect(&proxy, host, port).await.unwrap();
        let (mut site, _) = listener.accept().await.unwrap();
        assert_carries(&mut browser, &mut site, GET.as_bytes()).await;
        assert_carries(&mut site, &mut browser, NO_CONTENT.as_bytes()).await;
        drop(site);
        assert_closed(&mut browser).await;
    }
}

#[tokio::test]
async fn a_host_that_is_not_allowed_is_reported_and_never_reached() {
    let (listener, port) = server();
    let policy = NetworkPolicy { allowed_hosts: vec!["shop.localhost".into()], ..NetworkPolicy::default() };
    let reason = policy.refusal("ads.localhost").unwrap();
    let proxy = Proxy::start(policy, true).unwrap();

    assert!(connect(&proxy, "ads.localhost", port).await.is_none());

    assert_eq!(proxy.failure("ads.localhost", port), Some(reason));
    assert_never_reached(listener);
}

#[tokio::test]
async fn a_fence_closes_its_server_and_its_other_proxies_under_every_name_of_loopback() {
    let ((listener, port), (upstream, upstream_port), fence) = (server(), server(), Fence::default());
    let _closed = fence.close_port(port);
    let fenced = |policy| start(NetworkPolicy { fence: Some(fence.clone()), ..policy });
    let proxies = [fenced(NetworkPolicy::default()), fenced(through(&format!("http://127.0.0.1:{upstream_port}")))];
    let names =
        "127.0.0.1 localhost LOCALHOST. a.localhost 127.1 2130706433 0x7f.0.0.1 0.0.0.0 ::1 :: ::ffff:127.0.0.1";
    for (proxy, other) in [(&proxies[0], &proxies[1]), (&proxies[1], &proxies[0])] {
        for (host, port) in names.split(' ').flat_map(|host| [(host, port), (host, other.address.port())]) {
            assert!(connect(proxy, host, port).await.is_none(), "{host}");
            assert!(proxy.failure(host, port).unwrap().contains("reenact itself"), "{host}");
        }
    }
    assert_never_reached(listener);
    assert_never_reached(upstream);
    let (_site, port) = server();
    assert!(connect(&proxies[0], "127.0.0.1", port).await.is_some());
}

#[tokio::test]
async fn offline_it_reaches_neither_a_site_nor_an_upstream() {
    let (listener, port) = server();
    for policy in [NetworkPolicy::default(), through(&format!("http://127.0.0.1:{port}"))] {
        let proxy = Proxy::start(policy, false).unwrap();
        assert!(connect(&proxy, "127.0.0.1", port).await.is_none());
        assert_eq!(proxy.failure("127.0.0.1", port).as_deref(), Some(OFFLINE));
    }
    assert_never_reached(listener);
}

#[tokio::test]
async fn a_refusal_is_remembered_until_a_connection_succeeds() {
    let (socket, port) = closed_port();
    let proxy = start(NetworkPolicy::default());
    assert!(connect(&proxy, "localhost", port).await.is_none());
    assert_eq!(proxy.failure("LOCALHOST", port), Some(format!("localhost:{port} refused the connection")));

    let _listener = socket.listen(1).unwrap();
    assert!(connect(&proxy, "localhost", port).await.is_some());
    assert_eq!(proxy.failure("localhost", port), None);
}

#[tokio::test]
async fn dropping_it_closes_open_connections() {
    let (listener, port) = server();
    let proxy = start(NetworkPolicy::default());
    let mut browser = connect(&proxy, "127.0.0.1", port).await.unwrap();
    let (mut site, _) = listener.accept().await.unwrap();
    drop(proxy);
    assert_closed(&mut browser).await;
    assert_closed(&mut site).await;
}

#[tokio::test]
async fn an_http_upstream_gets_each_plain_request_in_absolute_form() {
    let (listener, port) = server();
    let proxy = start(through(&format!("http://{LOGIN}127.0.0.1:{port}")));
    let mut browser = connect(&proxy, "shop.localhost", 80).await.unwrap();
    for _ in 0..2 {
        browser.write_all(GET.as_bytes()).await.unwrap();
        let (mut upstream, _) = listener.accept().await.unwrap();
        let head = read_head(&mut upstream).await;
        assert!(head.starts_with("GET http://shop.localhost/cart?a=1 HTTP/1.1\r\n"), "{head}");
        assert!(head.contains("X-odd-CASE: 1\r\n") && head.contains(AUTHORIZATION), "{head}");
        // The first chunk arrives while the response is still open.
        let streaming = b"HTTP/1.1 200 Fine\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n";
        assert_carries(&mut upstream, &mut browser, streaming).await;
        assert_carries(&mut upstream, &mut browser, b"0\r\n\r\n").await;
    }
}

#[tokio::test]
async fn an_http_upstream_is_asked_to_tunnel_tls_and_websockets() {
    let (listener, port) = server();
    let proxy = start(through(&format!("http://{LOGIN}127.0.0.1:{port}")));
    let websocket = b"GET /feed HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
    for opening in [&b"\x16\x03\x01\x00\x01\x01"[..], websocket] {
        let mut browser = connect(&proxy, "::1", 8443).await.unwrap();
        browser.write_all(opening).await.unwrap();
        let (mut upstream, _) = listener.accept().await.unwrap();
        let head = read_head(&mut upstream).await;
        assert!(head.starts_with("CONNECT [::1]:8443 HTTP/1.1\r\n") && head.contains(AUTHORIZATION), "{head}");
        upstream.write_all(b"HTTP/1.0 200 Connection established\r\n\r\n").await.unwrap();
        assert_receives(&mut upstream, opening).await;
        assert_carries(&mut upstream, &mut browser, b"\x00\xff").await;
    }
}

#[tokio::test]
async fn an_http_upstream_that_wants_credentials_is_named_as_the_cause() {
    let (listener, port) = server();
    for opening in [GET.as_bytes(), b"\x16\x03\x01"] {
        let proxy = start(through(&format!("http://127.0.0.1:{port}")));
        let mut browser = connect(&proxy, "shop.localhost", 80).await.unwrap();
        browser.write_all(opening).await.unwrap();
        let (mut upstream, _) = listener.accept().await.unwrap();
        read_head(&mut upstream).await;
        upstream.write_all(b"HTTP/1.1 407 Who are you\r\nContent-Length: 0\r\n\r\n").await.unwrap();
        assert_closed(&mut browser).await;
        assert!(proxy.failure("shop.localhost", 80).unwrap().contains("said 407"));
    }
}

#[tokio::test]
async fn a_socks_upstream_gets_the_credentials_and_the_unresolved_name() {
    let (listener, port) = server();
    let upstream = async || {
        let (stream, _) = listener.accept().await.unwrap();
        let check = |user: String, password: String| user == "ann" && password == "p@ss";
        let (socks, _) = Socks5ServerProtocol::accept_password_auth(stream, check).await.ok()?;
        let (socks, _, target) = socks.read_command().await.unwrap();
        assert_eq!(target, TargetAddr::Domain("shop.localhost".into(), 443));
        socks.reply_success(listener.local_addr().unwrap()).await.ok()
    };

    let proxy = start(through(&format!("socks5://{LOGIN}127.0.0.1:{port}")));
    let (browser, site) = tokio::join!(connect(&proxy, "shop.localhost", 443), upstream());
    assert_carries(&mut browser.unwrap(), &mut site.unwrap(), GET.as_bytes()).await;

    let proxy = start(through(&format!("socks5://ann:wrong@127.0.0.1:{port}")));
    let (browser, _) = tokio::join!(connect(&proxy, "shop.localhost", 443), upstream());
    assert!(browser.is_none());
    assert!(proxy.failure("shop.localhost", 443).unwrap().contains("refused the login"));
}

#[tokio::test]
async fn an_upstream_that_is_down_is_told_from_a_site_that_is() {
    let (_socket, port) = closed_port();
    let proxy = start(through(&format!("socks5://127.0.0.1:{port}")));
    assert!(connect(&proxy, "shop.localhost", 80).await.is_none());
    assert!(proxy.failure("shop.localhost", 80).unwrap().starts_with("the upstream proxy cannot be reached"));
}

#[tokio::test]
async fn an_upstream_of_another_kind_is_refused_without_showing_its_password() {
    let error = Proxy::start(through("ftp://ann:hunter2@127.0.0.1"), true).err().unwrap().to_string();
    assert!(error.contains("socks5://") && !error.contains("hunter2"), "{error}");
}
