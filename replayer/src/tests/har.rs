use bytes::Bytes;
use reenact_store::event::AnswerSource::Live;
use serde_json::{Value, json};

use super::*;

fn entries(events: impl Into<Vec<Event>>) -> Vec<Value> {
    let (recording, mut file) = (Logged::recording(with(events)), Vec::new());
    crate::export::har::write(&recording.log, &recording.run, &mut file).unwrap();
    let har: Value = serde_json::from_slice(&file).unwrap();
    assert_eq!(har["log"]["version"], "1.2");
    har["log"]["entries"].as_array().unwrap().clone()
}

#[test]
fn bodies_are_embedded_as_text_or_base64_and_streams_are_joined() {
    let chunk = |data| Event::Input(Input::Chunk { exchange: 1, data: Bytes::from_static(data) });
    let entries = entries([
        request(0, "POST", "/pay?to=a+b", "sum=18", Live),
        request(1, "GET", "/stream", "", Live),
        Event::Input(Input::StreamStart { exchange: 1, head: head(200) }),
        chunk(b"\xff"),
        response(0, 201),
        chunk(b"\0"),
    ]);
    assert_eq!(entries[0]["request"]["postData"]["text"], "sum=18");
    assert_eq!(entries[0]["request"]["queryString"], json!([{ "name": "to", "value": "a b" }]));
    assert_eq!(entries[0]["response"]["status"], 201);
    assert_eq!(entries[0]["response"]["content"], json!({ "mimeType": "text/plain", "size": 8, "text": "answer 0" }));
    assert_eq!(
        entries[1]["response"]["content"],
        json!({ "mimeType": "text/plain", "size": 2, "text": "/wA=", "encoding": "base64" })
    );
}

#[test]
fn a_failure_is_kept_and_an_abandoned_get_is_not() {
    let entries = entries([
        request(0, "GET", "/", "", Live),
        Event::Notice(Notice::Cancelled { exchange: 0 }),
        request(1, "GET", "/", "", Live),
        Event::Input(Input::Failure { exchange: 1, reason: "ConnectionRefused".into() }),
    ]);
    assert_eq!(entries.len(), 1);
    assert_eq!(entries[0]["response"]["status"], -1);
    assert_eq!(entries[0]["response"]["_error"], "ConnectionRefused");
}

#[test]
fn a_socket_has_its_messages_in_order() {
    let Event::Request(opening) = request(0, "GET", "/feed", "", Live) else { unreachable!() };
    let socket = |event| Event::Input(Input::Socket { exchange: 0, event });
    let entries = entries([
        Event::Request(Request { kind: RequestKind::Socket, ..opening }),
        socket(SocketEvent::Open { protocol: String::new(), extensions: String::new() }),
        Event::Notice(Notice::SocketSent { exchange: 0, message: SocketMessage::Text("ping".into()) }),
        socket(SocketEvent::Message(SocketMessage::Binary(Bytes::from_static(b"\xff")))),
    ]);
    let messages = entries[0]["_webSocketMessages"].as_array().unwrap();
    let messages: Value = messages.iter().map(|sent| json!([sent["type"], sent["opcode"], sent["data"]])).collect();
    assert_eq!(messages, json!([["send", 1, "ping"], ["receive", 2, "/w=="]]));
    assert_eq!(entries[0]["response"]["status"], 101);
}
