use proptest::{prelude::*, test_runner::RngSeed};
use reenact_store::event::{AnswerSource::*, ExchangeId, RequestKind};

use super::*;

/// 2027-01-15T08:00:00Z
const START: i64 = 1_800_000_000_000;
const IDS: [&str; 4] = [
    "3b241101-e2bb-4255-8caf-4136c566a962",
    "9f8c7d6e-5a4b-4c3d-9e2f-1a0b9c8d7e6f",
    "c0ffee42-17d9-4e8a-b6f3-d2957a41bc08",
    "7d35a2f9-0c61-48b7-a594-6e83f01d25ca",
];

fn get(path: &str) -> Request {
    let (url, method) = (format!("http://shop.test{path}"), "GET".into());
    Request { exchange: 0, kind: RequestKind::Data, method, url, headers: Vec::new(), body: None, source: Live }
}

fn post(content_type: &str, body: &str) -> Request {
    let request = Request { method: "POST".into(), body: Some(Blob::new(body.to_owned())), ..get("/api") };
    with_header(request, "Content-Type", content_type)
}

fn json(body: &str) -> Request {
    post("application/json", body)
}

fn form(body: &str) -> Request {
    post("application/x-www-form-urlencoded; charset=UTF-8", body)
}

fn multipart(boundary: &str, parts: &[(&str, &str)]) -> Request {
    let part = |(name, value): &(&str, &str)| {
        format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n{value}\r\n")
    };
    let body = format!("{}--{boundary}--\r\n", parts.iter().map(part).collect::<String>());
    post(&format!("multipart/form-data; boundary={boundary}"), &body)
}

fn with_header(mut request: Request, name: &str, value: &str) -> Request {
    request.headers.push((name.into(), value.into()));
    request
}

/// Exchanges are numbered by position.
fn recorded(requests: impl IntoIterator<Item = (u32, Request)>) -> Matcher {
    let numbered =
        requests.into_iter().zip(0..).map(|((step, request), exchange)| (step, Request { exchange, ..request }));
    Matcher::new(numbered, START)
}

fn route(matcher: &mut Matcher, step: u32, request: &Request) -> Option<(ExchangeId, AnswerSource)> {
    match matcher.route(request, step, &|_| None) {
        Route::Recorded { exchange, source, .. } => Some((exchange, source)),
        _ => None,
    }
}

fn tier(old: &Request, new: &Request) -> AnswerSource {
    route(&mut recorded([(0, old.clone())]), 0, new).map_or(Missing, |(_, source)| source)
}

fn assert_all(expected: AnswerSource, pairs: &[(Request, Request)]) {
    for (old, new) in pairs {
        let body = new.body.as_ref().and_then(|body| body.bytes.clone());
        assert_eq!(tier(old, new), expected, "{} {body:?}", new.url);
    }
}

#[test]
fn a_repeated_request_gets_its_answers_in_order_and_then_none() {
    let mut matcher = recorded([(1, get("/status")), (1, get("/status"))]);
    let answers: Vec<_> = (0..3).map(|_| route(&mut matcher, 1, &get("/status"))).collect();
    assert_eq!(answers, [Some((0, Exact)), Some((1, Exact)), None]);
}

#[test]
fn the_current_step_comes_first_and_then_the_nearest() {
    let mut matcher = recorded([1, 4, 5, 6, 8].map(|step| (step, get("/status"))));
    let order: Vec<_> = (0..5).map(|_| route(&mut matcher, 5, &get("/status")).unwrap().0).collect();
    assert_eq!(order, [2, 1, 3, 4, 0]);
}

#[test]
fn a_normalised_match_in_this_step_beats_an_exact_one_in_another() {
    let mut matcher = recorded([(1, get("/?b=2&a=1")), (2, get("/?a=1&b=2"))]);
    assert_eq!(route(&mut matcher, 1, &get("/?a=1&b=2")), Some((0, Normalised)));
    assert_eq!(route(&mut matcher, 1, &get("/?a=1&b=2")), Some((1, Exact)));
}

#[test]
fn concurrent_requests_are_told_apart_by_the_page_s_headers_and_not_by_cookies() {
    let request = |accept, cookie| with_header(with_header(get("/"), "Accept", accept), "Cookie", cookie);
    let mut matcher = recorded([request("csv", "a"), request("json", "a"), request("json", "b")].map(|r| (0, r)));
    assert_eq!(route(&mut matcher, 0, &request("json", "b")), Some((1, Exact)));
    assert_eq!(route(&mut matcher, 0, &request("xml", "b")), Some((0, Exact)));
}

#[test]
fn ordering_layout_and_boundaries_do_not_matter() {
    assert_all(
        Normalised,
        &[
            (get("/?q=a+b&page=2"), get("/?page=2&q=a%20b")),
            (json(r#"{"a":[1,{"b":"é"}],"c":null}"#), json("\n{ \"c\": null,\n \"a\": [1, {\"b\": \"\\u00e9\"}] }")),
            (post("text/plain", r#"{"a":1,"b":2}"#), post("text/plain", r#"{"b":2,"a":1}"#)),
            (form("a=1&b=2"), form("b=2&a=1")),
            (multipart("one", &[("a", "1"), ("f", "\0\r\n--")]), multipart("two", &[("f", "\0\r\n--"), ("a", "1")])),
        ],
    );
}

#[test]
fn times_random_ids_and_cache_busters_are_scored() {
    let todo = |id| json(&format!(r#"{{"id":"{id}","title":"Milk"}}"#));
    let socket = |id| Request { kind: RequestKind::Socket, ..get(&format!("/kernel?session_id={id}")) };
    assert_all(
        Scored,
        &[
            (get("/data?t=1800000000123"), get("/data?t=1900000000456")),
            (get("/data?_=0.5488135039273248"), get("/data?_=0.07103605819788694")),
            (get("/data?since=1800000005"), get("/data?since=1800000006")),
            (get("/?at=2027-01-15T08%3A00%3A01.120Z"), get("/?at=2027-01-15T08%3A00%3A01.136Z")),
            (todo(IDS[0]), todo(IDS[1])),
            (socket(IDS[0]), socket(IDS[1])),
            (form("key=k3j9x0q2m7a&text=hi"), form("text=hi&key=8zp1vd54nwe")),
            (post("text/plain", "sent at 1800000000123"), post("text/plain", "sent at 1800000000140")),
        ],
    );
}

#[test]
fn another_resource_is_never_taken() {
    let item = |id| get(&format!("/item?id={id}&lang=en&view=full"));
    let link = |from, to| json(&format!(r#"{{"from":"{from}","to":"{to}"}}"#));
    assert_all(
        Missing,
        &[
            (get("/items/1"), get("/items/2")),
            (get(&format!("/items/{}", IDS[0])), get(&format!("/items/{}", IDS[1]))),
            (item(IDS[0]), item(IDS[1])),
            (get("/?page=1&t=1800000000123"), get("/?page=2&t=1800000000123")),
            (get("/?t=shirts"), get("/?t=shorts")),
            (get("/?sort=a&sort=b"), get("/?sort=b&sort=a")),
            (get("/?q=%FE"), get("/?q=%FF")),
            (get("/?order=2125550001"), get("/?order=2125550002")),
            (get("/?day=1800000000"), get("/?day=1800086400")),
            (get("/"), Request { method: "HEAD".into(), ..get("/") }),
            (get("/?t=1800000000123"), Request { kind: RequestKind::Image, ..get("/?t=1800000000124") }),
            (with_header(get("/"), "Range", "bytes=0-9"), with_header(get("/"), "Range", "bytes=10-19")),
            (json(r#"{"amount":100,"a":1,"b":2,"c":3}"#), json(r#"{"amount":900,"a":1,"b":2,"c":3}"#)),
            (json(r#"{"operationName":"GetCart"}"#), json(r#"{"operationName":"GetUser"}"#)),
            (json(r#"{"sku":"AB12345678","n":1}"#), json(r#"{"sku":"AB12345679","n":1}"#)),
            (json(r#"{"n":123456789012345678901}"#), json(r#"{"n":123456789012345678902}"#)),
            (json(r#"{"a":"1"}"#), json(r#"{"a":1}"#)),
            (json("[[1],2]"), json("[[1,2]]")),
            (multipart("one", &[("a", "1")]), multipart("two", &[("a", "2")])),
            // Below the floor: nothing but the place agrees.
            (link(IDS[0], IDS[1]), link(IDS[2], IDS[3])),
        ],
    );
}

#[test]
fn an_id_that_the_recording_knows_is_not_a_fresh_one() {
    let star = |id| json(&format!(r#"{{"star":"{id}","on":true}}"#));
    let mut matcher = recorded([(0, get(&format!("/items/{}", IDS[1]))), (0, star(IDS[0]))]);
    assert_eq!(route(&mut matcher, 0, &star(IDS[1])), None);
    assert_eq!(route(&mut matcher, 0, &star(IDS[2])), Some((1, Scored)));
}

#[test]
fn a_scored_match_needs_a_lead_and_a_nearby_step() {
    let todo = |id| json(&format!(r#"{{"id":"{id}","title":"Milk"}}"#));
    assert_eq!(route(&mut recorded([(1, todo(IDS[0])), (1, todo(IDS[1]))]), 1, &todo(IDS[2])), None);
    assert_eq!(route(&mut recorded([(1, todo(IDS[0])), (2, todo(IDS[1]))]), 2, &todo(IDS[2])), Some((1, Scored)));
    assert_eq!(route(&mut recorded([(3, todo(IDS[0]))]), 1, &todo(IDS[2])), None);
}

#[test]
fn thousands_of_polls_with_other_times_keep_their_order() {
    let poll = |ms: i64| get(&format!("/status?t={}", START + ms));
    let mut matcher = recorded((0..5000).map(|n| (0, poll(n * 2))));
    for n in 0..5000 {
        assert_eq!(route(&mut matcher, 0, &poll(i64::from(n) * 2 + 1)), Some((n, Scored)));
    }
}

#[test]
fn bodies_are_read_only_when_an_exact_match_fails() {
    let mut stored = json(r#"{"a":1}"#);
    let bytes = stored.body.as_mut().unwrap().bytes.take();
    let mut matcher = recorded([(0, stored.clone()), (0, stored)]);
    assert_ne!(matcher.route(&json(r#"{"a":1}"#), 0, &|_| panic!("a body was read")), Route::Missing);
    assert_ne!(matcher.route(&json(r#"{ "a": 1 }"#), 0, &|_| bytes.clone()), Route::Missing);
}

fn any_request() -> impl Strategy<Value = Request> {
    prop_oneof![
        "/[ab](\\?[abt]=(1|2|180000000012[34])(&[ab]=[12])?)?".prop_map(|path| get(&path)),
        (0..IDS.len(), 0..2).prop_map(|(id, n)| json(&format!(r#"{{"id":"{}","n":{n}}}"#, IDS[id]))),
        "[\\[\\]{}\":,a1%=& ]{0,12}".prop_map(|body| form(&body)),
        "(--x|--|\r\n|name=a|;){0,8}".prop_map(|body| post("multipart/form-data; boundary=x", &body)),
    ]
}

fn any_run() -> impl Strategy<Value = Vec<(u32, Request)>> {
    prop::collection::vec((0..4_u32, any_request()), 0..40).prop_map(|mut run| {
        run.sort_by_key(|(step, _)| *step);
        run
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_run_matches_itself_exactly_in_any_order_within_its_steps(
        (run, mut replayed) in any_run().prop_flat_map(|run| (Just(run.clone()), Just(run).prop_shuffle()))
    ) {
        replayed.sort_by_key(|(step, _)| *step);
        let mut matcher = recorded(run.clone());
        for (step, request) in replayed {
            let (exchange, source) = route(&mut matcher, step, &request).unwrap();
            prop_assert_eq!(source, Exact);
            prop_assert_eq!(&run[exchange as usize], &(step, request));
        }
    }

    #[test]
    fn no_exchange_is_given_twice_or_to_another_place(run in any_run(), other in any_run()) {
        let mut matcher = recorded(run.clone());
        let mut given = HashSet::new();
        for (step, request) in other {
            if let Some((exchange, _)) = route(&mut matcher, step, &request) {
                prop_assert!(given.insert(exchange));
                prop_assert_eq!(place_key(&run[exchange as usize].1), place_key(&request));
            }
        }
    }

    #[test]
    fn reordered_fields_match_and_a_changed_one_does_not(
        (fields, shuffled) in prop::collection::btree_map("[a-z]{1,6}", "[a-z0-9]{1,5}", 1..8).prop_flat_map(|fields| {
            let fields: Vec<(String, String)> = fields.into_iter().collect();
            (Just(fields.clone()), Just(fields).prop_shuffle())
        }),
        encoding in 0..4,
    ) {
        let encode = |fields: &[(String, String)], boundary: &str| {
            let join = |pair: fn(&(String, String)) -> String, by| fields.iter().map(pair).collect::<Vec<_>>().join(by);
            let query = join(|(name, value)| format!("{name}={value}"), "&");
            match encoding {
                0 => get(&format!("/?{query}")),
                1 => form(&query),
                2 => json(&format!("{{{}}}", join(|(name, value)| format!("{name:?}:{value:?}"), ","))),
                _ => multipart(boundary, &fields.iter().map(|(n, v)| (n.as_str(), v.as_str())).collect::<Vec<_>>()),
            }
        };
        let old = encode(&fields, "one");
        prop_assert!(matches!(tier(&old, &encode(&shuffled, "two")), Exact | Normalised));
        let mut changed = shuffled;
        changed[0].1.push('x');
        prop_assert_eq!(tier(&old, &encode(&changed, "two")), Missing);
    }
}
