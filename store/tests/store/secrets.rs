//! No secret stays in the file, and a scrubbed run says the same thing everywhere.

use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD},
};
use memchr::memmem;
use reenact_store::{Hash, RunWriter, WriterOptions, event::*};
use serde_json::json;

use crate::support::*;

const JSON: &[(&str, &str)] = &[("Content-Type", "application/json")];
const HTML: &[(&str, &str)] = &[("Content-Type", "text/html")];

fn assert_absent(test: &TestLog, secrets: &[&[u8]]) {
    let all = everything_in(test);
    assert!(memmem::find(&all, b"tester").is_some(), "the search sees into the events");
    for secret in secrets {
        assert!(memmem::find(&all, secret).is_none(), "the log holds {}", secret.escape_ascii());
    }
}

/// Commits each event by itself if `late`, so that a secret is on disk before it is recognised.
async fn record(events: Vec<Event>, late: bool, absent: &[&str]) -> (Vec<Event>, Vec<Scrubbed>) {
    let test = TestLog::new();
    let writer = test.writer("login");
    for event in events {
        writer.append(event);
        if late {
            writer.commit().await.unwrap();
        }
    }
    writer.commit().await.unwrap();
    let absent: Vec<_> = absent.iter().map(|secret| secret.as_bytes()).collect();
    assert_absent(&test, &absent);
    let committed = test.open().entries(writer.id()).unwrap();
    writer.finish(RunEnd::Finished).await.unwrap();
    assert_absent(&test, &absent);
    assert_eq!(test.open().entries(writer.id()).unwrap().len(), committed.len() + 1);

    let (mut events, mut found) = (Vec::new(), Vec::new());
    for entry in committed.into_iter().skip(1) {
        match entry.event {
            Event::Scrubbed(secret) => found.push(secret),
            event => events.push(event),
        }
    }
    (events, found)
}

/// A scrubbed run must be the very run that the stand-ins would have produced. `script` makes a run from its secrets,
/// and the stand-ins are those of the last `Scrubbed` events.
async fn assert_scrubs<const N: usize>(secrets: [&str; N], script: impl Fn([&str; N]) -> Vec<Event>) {
    for late in [false, true] {
        let markers: Vec<_> = secrets.into_iter().filter(|secret| secret.len() >= 8).collect();
        let (events, found) = record(script(secrets), late, &markers).await;
        let stand_ins = found.last_chunk::<N>().unwrap().each_ref().map(|secret| secret.stand_in.as_str());
        assert!(stand_ins.iter().zip(secrets).all(|(fake, real)| *fake != real && fake.len() == real.len()));
        let expected = script(stand_ins);
        assert_eq!(events.len(), expected.len());
        events.iter().zip(&expected).for_each(|(event, expected)| assert_eq!(event, expected, "late: {late}"));
    }
}

fn act(action: Action, field: &str, is_password: bool) -> Event {
    let target = Target { attributes: [("name".into(), field.into())].into(), is_password, ..Target::default() };
    Event::Action { step: 1, action, target: Some(target) }
}

fn typing(text: &str, field: &str, is_password: bool) -> Event {
    act(Action::Type { text: text.into() }, field, is_password)
}

fn pressing(keys: &[&str]) -> Event {
    act(Action::KeyPress { keys: keys.iter().map(|key| key.to_string()).collect() }, "word", true)
}

fn password_typed(start: usize, text: &str) -> Event {
    let chars = start as u32..(start + text.chars().count()) as u32;
    Event::Notice(Notice::PasswordTyped { chars, field: "word".into() })
}

fn task(instruction: String) -> Event {
    Event::TaskStarted { instruction }
}

fn model_says(action: serde_json::Value) -> Event {
    let body = json!({ "output": [{ "arguments": action.to_string(), "actions": [action] }] }).to_string();
    let usage = Usage::default();
    Event::ModelResponse(ModelResponse { status: Some(200), headers: vec![], body, error: None, latency_ms: 1, usage })
}

fn post(body: &str) -> Event {
    request(1, RequestKind::Data, "http://shop.test/admin/login", &[], Some(body))
}

fn get(headers: &[(&str, &str)]) -> Event {
    request(2, RequestKind::Data, "http://shop.test/me", headers, None)
}

fn form(pairs: &[(&str, &str)]) -> String {
    url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

fn socket_sent(text: String) -> Event {
    Event::Notice(Notice::SocketSent { exchange: 3, message: SocketMessage::Text(text) })
}

fn sign_in([password]: [&str; 1]) -> Vec<Event> {
    let instruction = format!("Open /admin/ and sign in with {password}.");
    let body = json!({ "input": instruction }).to_string();
    let (opening, rest) = body.split_at(14);
    vec![
        task(instruction),
        response(0, HTML, "<a href='/admin/'>admin</a><script>limit = 123456</script>"),
        outcome(0, &screen(1, 0), "Site admin 123456"),
        model_request(0, vec![BodyPart::Text(opening.into())]),
        model_request(1, vec![BodyPart::Text(rest.into())]),
        model_says(json!({ "type": "type", "text": password })),
        Event::Reasoning(format!("The password is \"{password}\"")),
        typing("admin", "username", false),
        typing(&format!("{password}\n"), "word", true),
        password_typed(0, password),
        Event::Notice(Notice::Console { level: "log".into(), text: format!("signing in {password} at /admin/") }),
        post(&form(&[("username", "admin"), ("word", password), ("next", "/admin/")])),
        post(&json!({ "role": "admin", "order": 123456, "password": password }).to_string()),
        post(&format!("--b\r\nContent-Disposition: form-data; name=\"word\"\r\n\r\n{password}\r\n--b--")),
        socket_sent(json!({ "data": json!({ "pw": password }).to_string() }).to_string()),
        get(&[("Authorization", &format!("Basic {}", BASE64_STANDARD.encode(format!("admin:{password}"))))]),
        response(1, JSON, json!({ "user": "admin", "password": password }).to_string()),
    ]
}

#[tokio::test]
async fn passwords_go_from_wherever_they_went_and_nowhere_else() {
    for password in ["correct-horse-7", "p&ß \"W0rd\\+%/😀!", "admin", "123456"] {
        assert_scrubs([password], sign_in).await;
    }
}

#[tokio::test]
async fn a_password_that_follows_a_tab_is_caught_after_it_was_sent() {
    for password in ["Zq81-kkd-Lmn0", "admin"] {
        assert_scrubs([password], |[password]| {
            vec![
                typing(&format!("admin\t{password}\n"), "username", false),
                post(&json!({ "a": "admin", "b": password }).to_string()),
                password_typed(6, password),
                post(r#"{"section":"admin"}"#),
                post(&json!({ "b": password }).to_string()),
            ]
        })
        .await;
    }
}

#[tokio::test]
async fn a_password_typed_in_pieces_is_one_secret() {
    for (password, cut) in [("Xk29dkeuQ7-longer-tail", 10), ("admin", 2), ("pass-word", 4)] {
        assert_scrubs([password], |[password]| {
            let mut events = vec![task(format!("Use {password} here"))];
            for piece in [&password[..cut], &password[cut..]] {
                events.push(model_says(json!({ "type": "type", "text": piece })));
                events.extend([typing(piece, "word", true), password_typed(0, piece)]);
            }
            events.push(post(&form(&[("word", password)])));
            events
        })
        .await;
    }
}

#[tokio::test]
async fn a_password_typed_key_by_key_is_one_secret() {
    assert_scrubs(["Hunter2-xyzzy"], |[password]| {
        let mut events = vec![task(format!("Type a password: {password} will do"))];
        for key in password.chars().map(String::from) {
            let shifted = key.to_lowercase();
            events.push(if shifted == key { pressing(&[&key]) } else { pressing(&["SHIFT", &shifted]) });
        }
        events.extend([pressing(&["ENTER"]), post(&form(&[("word", password), ("count", "2")]))]);
        events
    })
    .await;

    let keys = ["k", "7", "k"].into_iter().flat_map(|key| [model_says(json!({ "keys": [key] })), pressing(&[key])]);
    record(keys.collect(), true, &[r#"["k"]"#, r#"[\"7\"]"#]).await;
}

#[tokio::test]
async fn typed_commands_lose_the_keys_of_a_password_and_no_others() {
    let keys = ["k", "7", "k"].into_iter().flat_map(|key| [task(format!("keypress {key}")), pressing(&[key])]);
    let (events, _) = record(keys.chain([task("click 5 7".into())]).collect(), true, &["keypress k"]).await;
    assert_eq!(events[6], task("click 5 7".into()));
}

#[tokio::test]
async fn a_password_edited_with_the_caret_is_caught_when_it_is_sent() {
    assert_scrubs(["headtilXY"], |[password]| {
        let (front, back) = password.split_at(4);
        vec![
            typing(back, "word", true),
            pressing(&["HOME"]),
            typing(front, "word", true),
            post(&form(&[("password", password)])),
        ]
    })
    .await;
}

#[tokio::test]
async fn http_only_cookies_go_and_others_stay() {
    assert_scrubs(["s:k3j4h5g6f7d8s9a0.q1w2+e3r4t5y6", "admin"], |[session, user]| {
        let encoded = &form(&[("", session)])[1..];
        let set = format!("sid={encoded}; Path=/; httponly\nuser={user}; HttpOnly\ntheme=dark-0123456789abcdef");
        vec![
            response(0, &[("Set-Cookie", &set)], format!("Hello admin, your session is {session}")),
            get(&[("Cookie", &format!("theme=dark-0123456789abcdef; user={user}; sid={encoded}; who=admin"))]),
        ]
    })
    .await;
}

#[tokio::test]
async fn a_token_goes_from_the_response_that_delivered_it() {
    let claims = format!("eyJhbGciOiJIUzI1NiJ9.{}", BASE64_URL_SAFE_NO_PAD.encode(r#"{"sub":"admin"}"#));
    let secrets =
        ["r3fr35hT0k3nN3v3rS3nt", "Gm4xT9qLw2Zr8VbN5cKd", "c2lnbmF0dXJlLW9mLWEtand0_x9Q", "Hq7Lm2Np9Rs4Tv6Wx8Yz"];
    assert_scrubs(secrets, |[refresh, opaque, signature, in_socket]| {
        vec![
            response(0, HTML, format!("<script>const key = '{opaque}'</script>")),
            response(0, HTML, "<script>const key = 'a page that is stored as a delta of the one before'</script>"),
            response(
                1,
                JSON,
                json!({ "a": format!("{claims}.{signature}"), "b": in_socket, "refresh_token": refresh }).to_string(),
            ),
            get(&[("X-Api-Key", opaque), ("X-CSRFToken", "Ab12Cd34Ef56Gh78Ij90")]),
            get(&[("authorization", &format!("Bearer {claims}.{signature}"))]),
            socket_sent(format!("40{}", json!({ "token": in_socket }))),
        ]
    })
    .await;
}

#[tokio::test]
async fn a_received_token_goes_however_a_request_carries_it() {
    let token = "Gm4xT9qLw2Zr8VbN5cKd7";
    let grant = |token: &str| response(1, JSON, json!({ "value": token }).to_string());
    let carriers: [fn(&str) -> Event; 6] = [
        |token| get(&[("Sec-WebSocket-Protocol", &format!("bearer, {token}"))]),
        |token| get(&[("X-Session-Id", token)]),
        |token| get(&[("X-App-Token", token)]),
        |token| get(&[("Cookie", &format!("theme=dark; token={token}"))]),
        |token| get(&[("Authorization", &format!("Bearer {}", BASE64_STANDARD.encode(token)))]),
        |token| post(&format!("--b\r\nContent-Disposition: form-data; name=\"token\"\r\n\r\n{token}\r\n--b--")),
    ];
    for carry in carriers {
        assert_scrubs([token], |[token]| vec![grant(token), carry(token)]).await;
    }
    for header in [format!("Token token={token}"), format!(r#"OAuth realm="a", oauth_token="{token}""#)] {
        record(vec![grant(token), get(&[("Authorization", &header)])], true, &[token]).await;
    }
    let harmless = vec![grant(token), get(&[("X-CSRF-Token", token), ("Cookie", &format!("csrftoken={token}"))])];
    assert_eq!(record(harmless.clone(), true, &[]).await.0, harmless);
}

#[tokio::test]
async fn a_password_goes_from_a_storage_state() {
    assert_scrubs(["Zq81kkdLmn0x"], |[password]| {
        let stored = json!({ "name": "savedPassword", "value": password });
        vec![browser_started(Some(json!({ "origins": [{ "localStorage": [stored] }] }).to_string()))]
    })
    .await;
}

#[tokio::test]
async fn a_token_goes_from_the_entropy_that_made_it() {
    assert_scrubs(["9f86d081884c7d659a2feaa0c55ad015"], |[token]| {
        vec![
            Event::Entropy { realm: "page".into(), bytes: hex::decode(format!("0102{token}03")).unwrap().into() },
            get(&[("Authorization", &format!("Bearer tok_{token}"))]),
        ]
    })
    .await;
}

#[tokio::test]
async fn credentials_go_from_a_storage_state_and_from_urls() {
    assert_scrubs(
        ["k3j4h5g6f7d8s9a0q1w2", "bob", "Lp0Ok9Ij8Uh7Yg6Tf5", "letmein"],
        |[session, user, token, password]| {
            let cookie = |name, value, http_only| json!({ "httpOnly": http_only, "name": name, "value": value });
            let stored = json!({ "name": "app", "value": json!({ "accessToken": token, "user": "bob" }).to_string() });
            let state = json!({
                "cookies": [cookie("sid", session, true), cookie("user", user, true), cookie("theme", "dark", false)],
                "origins": [{ "localStorage": [stored] }],
            });
            let url = format!("http://bob:{password}@shop.test/");
            vec![
                browser_started(Some(state.to_string())),
                Event::Action { step: 0, action: Action::Goto { url }, target: None },
            ]
        },
    )
    .await;
}

#[tokio::test]
async fn a_plain_credential_goes_from_its_header_alone() {
    let (events, _) =
        record(vec![response(0, HTML, "a test"), get(&[("Authorization", "Bearer test")])], true, &["Bearer test"])
            .await;
    assert_eq!(events[0], response(0, HTML, "a test"));
}

#[tokio::test]
async fn a_concealed_key_leaves_no_trace_beside_another_writer() {
    let (test, key) = (TestLog::new(), "sk-proj-Zx81Qw7Er6Ty5Ui4Op3As2Df1");
    let mut start = start("first");
    start.settings.insert("header".into(), key.into());
    let writer = RunWriter::create(&test.path, start, WriterOptions::default()).unwrap();
    let (other, reader) = (test.writer("second"), test.open());
    // Incompressible bodies are stored as they are, so a stray copy would be in plain sight.
    let bodies: Vec<_> =
        (0..60).map(|seed| [key.as_bytes(), &noise(seed, 100 + 40 * seed as usize)].concat()).collect();
    for (index, body) in (0..).zip(&bodies) {
        writer.append(response(index, HTML, body));
        step(1, index).into_iter().for_each(|event| [&writer, &other].iter().for_each(|w| w.append(event.clone())));
        tokio::try_join!(writer.commit(), other.commit()).unwrap();
    }
    reader.verify(writer.id()).unwrap();
    assert!(memmem::find(&everything_in(&test), key.as_bytes()).is_some());

    writer.conceal(key);
    writer.commit().await.unwrap();
    let hashes: Vec<_> = bodies.iter().map(|body| Hash::of(body).0).collect();
    let traces: Vec<_> = hashes.iter().map(|hash| hash.as_slice()).chain([key.as_bytes()]).collect();
    assert_absent(&test, &traces);
    let last = reader.entries(writer.id()).unwrap().pop().unwrap().event;
    assert!(matches!(last, Event::Scrubbed(Scrubbed { kind: SecretKind::ApiKey, rewrote_run: true, .. })));

    tokio::try_join!(writer.finish(RunEnd::Finished), other.finish(RunEnd::Finished)).unwrap();
    assert_absent(&test, &traces);
    assert_eq!(assert_steps(&reader, writer.id(), 1) + assert_steps(&reader, other.id(), 1), 120);
}

#[tokio::test]
async fn scrubbing_can_be_turned_off() {
    let test = TestLog::new();
    let writer =
        RunWriter::create(&test.path, start("replay"), WriterOptions { scrub: false, ..Default::default() }).unwrap();
    writer.append(typing("stand-in", "word", true));
    writer.finish(RunEnd::Finished).await.unwrap();
    assert_eq!(test.open().entries(writer.id()).unwrap()[1].event, typing("stand-in", "word", true));
}

fn streamed(body: &str, chunk_len: usize) -> Vec<Event> {
    let head = ResponseHead { status: 200, status_text: "OK".into(), headers: headers(JSON) };
    let chunks = body.as_bytes().chunks(chunk_len).map(|data| Input::Chunk { exchange: 1, data: data.to_vec().into() });
    let (start, end) = (Input::StreamStart { exchange: 1, head }, Input::StreamEnd { exchange: 1, complete: true });
    [start].into_iter().chain(chunks).chain([end]).map(Event::Input).collect()
}

#[tokio::test]
async fn a_token_is_replaced_across_the_chunks_of_a_stream() {
    for chunk_len in [3, 19] {
        assert_scrubs(["Zk3Jq9x2LmQ8vB4nR7tY1zWp"], |[token]| {
            let delivery = streamed(&json!({ "key": token }).to_string(), chunk_len);
            [delivery.clone(), vec![get(&[("Authorization", &format!("Bearer {token}"))])], delivery].concat()
        })
        .await;
    }
    assert_scrubs(["Zk3Jq9x2LmQ8vB4nR7tY1zWp"], |[token]| streamed(&json!({ "refresh_token": token }).to_string(), 30))
        .await;
}

#[tokio::test]
async fn a_secret_is_replaced_within_longer_base64() {
    for user in ["al", "ada", "anna"] {
        let login = |password: &str| BASE64_STANDARD.encode(json!({ "a": user, "password": password }).to_string());
        for password in ["Tr0ub4dorAndHorse", "admin"] {
            assert_scrubs([password], |[password]| {
                vec![typing(password, "word", true), post(&form(&[("login", &login(password))]))]
            })
            .await;
        }
        assert_scrubs(["Zk3Jq9x2LmQ8vB4nR7tY1zWp"], |[token]| {
            vec![response(0, HTML, format!("<p data-state=\"{}\">", login(token))), get(&[("X-Api-Key", token)])]
        })
        .await;
    }
}
