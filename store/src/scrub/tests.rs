use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::{history::History, stand_in::StandIns, *};
use crate::testing::seeded;

const URI_COMPONENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'!')
    .remove(b'~')
    .remove(b'*')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')');
const STRONG_PASSWORD: &str = "[ -~äÖж漢🔑]{0,5}[A-Z][ -~äÖж漢🔑]{0,5}[a-z]{3}[0-9]{4}[ -~äÖж漢🔑]{0,5}";

fn uri_component(text: &str) -> String {
    utf8_percent_encode(text, URI_COMPONENT).to_string()
}

fn form(text: &str) -> String {
    url::form_urlencoded::Serializer::new(String::new()).append_pair("v", text).append_pair("next", "/").finish()
}

fn in_json(text: &str) -> String {
    json!({ "v": text }).to_string()
}

/// As Python writes JSON.
fn in_ascii_json(text: &str) -> String {
    let escape = |unit: u16| if unit < 128 { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    in_json(text).encode_utf16().map(escape).collect()
}

fn knowing(password: &str) -> (Scrubber, String) {
    let mut scrubber = Scrubber::new([7; 32]);
    let stand_in = scrubber.add_password(password, SecretKind::Password, "field");
    (scrubber, stand_in)
}

fn class(character: char) -> (bool, bool, bool, usize) {
    (character.is_ascii_digit(), character.is_ascii_lowercase(), character.is_ascii_uppercase(), character.len_utf8())
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn scrubbing_an_encoded_password_gives_the_encoded_stand_in(password in STRONG_PASSWORD) {
        let (scrubber, stand_in) = knowing(&password);
        let encoders: [fn(&str) -> String; 10] = [
            |text| format!("--b\r\nContent-Disposition: form-data; name=\"v\"\r\n\r\n{text}\r\n--b--"),
            |text| format!("/login?v={}&next=1", uri_component(text)),
            form,
            in_json,
            in_ascii_json,
            |text| in_json(&in_json(text)),
            |text| in_json(&in_ascii_json(text)),
            |text| form(&in_json(text)),
            |text| in_json(&form(text)),
            |text| uri_component(&form(text)),
        ];
        for encode in encoders {
            prop_assert_eq!(scrubber.replaced(&encode(&password), Place::Content), encode(&stand_in));
        }
    }

    #[test]
    fn a_stand_in_has_the_shape_of_its_secret_however_it_was_typed(password in STRONG_PASSWORD, cut in 0usize..8) {
        let stand_ins = StandIns::new([1; 32]);
        let whole = stand_ins.password("", &password);
        prop_assert!(password.chars().map(class).eq(whole.chars().map(class)));
        prop_assert!(password.chars().zip(whole.chars()).all(|(real, fake)| real != fake || !real.is_alphanumeric()));
        prop_assert_ne!(&whole, &StandIns::new([2; 32]).password("", &password));
        let (first, second) = password.split_at(password.floor_char_boundary(cut));
        prop_assert_eq!(whole, stand_ins.password("", first) + &stand_ins.password(first, second));
    }

    #[test]
    fn changed_entropy_spells_the_stand_in(drawn in prop::collection::vec(any::<u8>(), 16..40), offset in 0usize..5) {
        let spellings: [fn(&[u8]) -> String; 3] = [
            |bytes| hex::encode(bytes),
            |bytes| BASE64_URL_SAFE_NO_PAD.encode(bytes),
            |bytes| {
                let mut bytes = bytes[..16].to_vec();
                (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
                [0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex::encode(&bytes[part])).join("-")
            },
        ];
        for spell in spellings {
            let mut scrubber = Scrubber::new([3; 32]);
            scrubber.add_token(&spell(&drawn), SecretKind::Credential, "authorization");
            let replaced = scrubber.draws.replace(&[&vec![9; offset], drawn.as_slice()].concat(), 0).unwrap();
            prop_assert_eq!(&spell(&replaced[offset..]), &scrubber.news[0].stand_in);
        }
    }

    #[test]
    fn history_never_rules_out_what_it_has_seen(before in "[a-z%3D ]{0,9}", secret in "[a-zA-Z0-9-]{11,40}", after in "[a-z ]{0,9}") {
        let mut history = History::default();
        prop_assert_ne!(history.holds(&secret), Some(true));
        history.note(format!("{before}{secret}{after}").as_bytes());
        prop_assert_ne!(history.holds(&secret), Some(false));
    }

    #[test]
    fn any_text_keeps_its_length(password in "[a%\\\\&+\"u0#;é]{1,6}", text in "[a%\\\\&+\"u025C#;:{ é]{0,40}") {
        let (scrubber, _) = knowing(&password);
        let text = format!("{text}{password}{text}");
        for place in [Place::Prose, Place::Fields, Place::ModelJson { in_string: false }, Place::ModelJson { in_string: true }] {
            prop_assert_eq!(scrubber.replaced(&text, place).len(), text.len());
        }
    }
}

#[test]
fn a_weak_password_leaves_the_structure_of_model_traffic_alone() {
    for password in ["type", "user", "true", "123456", "name", "text"] {
        let traffic = |typed: &str| {
            json!({
                "type": "type", "role": "user", "store": true, "created": 123456, "name": "text",
                "text": format!("Sign in with\n{typed}.\name"),
                "arguments": json!({ "text": typed }).to_string(),
            })
        };
        let (scrubber, stand_in) = knowing(password);
        let scrubbed = scrubber.replaced(&traffic(password).to_string(), Place::ModelJson { in_string: false });
        assert_eq!(serde_json::from_str::<Value>(&scrubbed).unwrap(), traffic(&stand_in));
    }
}

#[test]
fn a_weak_password_is_told_from_its_look_alikes() {
    let (scrubber, stand_in) = knowing("admin");
    for (place, template) in [
        (Place::Prose, "Open /admin/ or http://shop.test/admin as administrator, with */* or '*'."),
        (Place::Prose, "密码是*"),
        (Place::Fields, "http://admin:*@shop.test/admin/?user=admin&password=*#admin"),
        (Place::Fields, "user%5Bname%5D=admin&user%5Bpassword%5D=*&note=the+admin"),
        (Place::Fields, r#"{"admin": true, "role": "admin", "pwd": "*", "password_hint": "not admin at all"}"#),
        (Place::Fields, r#"{"query":"{ login(name: \"admin\", password: \"*\") }"}"#),
        (Place::Fields, "name=\"user\"\r\n\r\nadmin\r\n--b\r\nname=\"pass\"\r\n\r\n*\r\n--b--"),
        (Place::Fields, "<user>admin</user><password>*</password>"),
        (Place::Content, "if (password === 'admin') go('/admin/')"),
    ] {
        assert_eq!(scrubber.replaced(&template.replace('*', "admin"), place), template.replace('*', &stand_in));
    }
}

#[test]
fn html_entities_hide_nothing() {
    let (scrubber, stand_in) = knowing("Fish&Chips<3'");
    let symbol = stand_in.chars().nth(4).unwrap();
    let expected =
        format!("{}&#{};{}&lt;{}&#x27;", &stand_in[..4], u32::from(symbol), &stand_in[5..10], &stand_in[11..12]);
    assert_eq!(scrubber.replaced("Fish&amp;Chips&lt;3&#x27;", Place::Content), expected);
}

#[test]
fn rotating_cookies_need_no_rewrite() {
    let mut scrubber = Scrubber::new([5; 32]);
    for turn in 0..200u64 {
        let session = crate::Hash::of(&turn.to_le_bytes()).to_string();
        let cookies = format!("sid={}; HttpOnly\nn={turn}; HttpOnly", &session[..32]);
        let head = crate::event::ResponseHead {
            status: 200,
            status_text: "OK".into(),
            headers: vec![("set-cookie".into(), cookies)],
        };
        let event = Event::Input(crate::event::Input::Response {
            exchange: 0,
            head,
            body: crate::Blob::new(session[32..].to_owned()),
        });
        scrubber.observe(&Entry { seq: turn, unix_ms: 0, event });
        let news = scrubber.take_news();
        assert_eq!((news.found.len(), news.rewrite), (2, None));
    }
}
