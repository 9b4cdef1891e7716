use std::io::Write;

use flate2::{Compression, write::ZlibEncoder};
use futures::executor::block_on;
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use tokio::io::{AsyncReadExt, DuplexStream};

use super::{messages::*, *};

const RED: [u8; 3] = [255, 0, 0];
const BLUE: [u8; 3] = [0, 0, 255];

fn rectangle(area: [u16; 4], encoding: i32, data: &[u8]) -> Vec<u8> {
    [area.map(u16::to_be_bytes).as_flattened(), &encoding.to_be_bytes(), data].concat()
}

fn update(rectangles: &[Vec<u8>]) -> Vec<u8> {
    [vec![0, 0, 0, rectangles.len() as u8], rectangles.concat()].concat()
}

fn zrle(area: [u16; 4], tiles: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(tiles).and_then(|()| encoder.flush()).unwrap();
    let packed = encoder.get_ref();
    rectangle(area, ZRLE, &[&(packed.len() as u32).to_be_bytes(), &packed[..]].concat())
}

/// The pixels of a screen of 3 by 2 after these messages.
fn receive(mut bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut framebuffer = Framebuffer::new(3, 2)?;
    while !bytes.is_empty() {
        block_on(framebuffer.receive(&mut bytes))?;
    }
    Ok(framebuffer.whole().map(|pixels| pixels.rgb.clone()).unwrap_or_default())
}

fn greet(server: &[u8], password: Option<&str>) -> io::Result<(u32, u32)> {
    block_on(handshake::greet(&mut tokio::io::join(server, tokio::io::sink()), password.map(Into::into)))
}

fn server_init(width: u8, height: u8) -> Vec<u8> {
    [&[0, width, 0, height][..], &PIXEL_FORMAT, &[0, 0, 0, 1, b'x']].concat()
}

#[test]
fn a_challenge_gets_the_answer_that_other_clients_give() {
    let half = [0xd2, 0xa5, 0x01, 0xa2, 0xd0, 0xe7, 0x01, 0x7c];
    assert_eq!(handshake::respond([0; 16], "tensorlake")[..], [half, half].concat());
}

#[test]
fn every_version_is_spoken_and_every_refusal_has_its_reason() {
    for (start, password) in [
        (&b"RFB 003.003\n\0\0\0\x01"[..], None),
        (b"RFB 003.007\n\x01\x01", None),
        (b"RFB 003.889\n\x02\x13\x020123456789abcdef\0\0\0\0", Some("pw")),
    ] {
        assert_eq!(greet(&[start, &server_init(3, 2)].concat(), password).unwrap(), (3, 2));
    }
    for (server, password, expected) in [
        (&b"HTTP/1.1 400 Bad"[..], None, "not VNC's"),
        (b"RFB 003.008\n\0\0\0\0\x05busy\x1b", None, "refused the connection: busy\\u{1b}"),
        (b"RFB 003.008\n\0\xff\xff\xff\xff", None, "overlong"),
        (b"RFB 003.008\n\x01\x13", None, "only the security types [19]"),
        (b"RFB 003.008\n\x01\x02", None, "set REENACT_VNC_PASSWORD"),
        (b"RFB 003.008\n\x01\x020123456789abcdef\0\0\0\x01", Some("pw"), "refused the password"),
    ] {
        let error = greet(server, password).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn every_encoding_and_kind_of_tile_gives_the_same_picture() {
    let (all, picture) = ([0, 0, 3, 2], [RED, RED, BLUE, BLUE, BLUE, BLUE]);
    let palette = [RED, BLUE].concat();
    let five = [RED, RED, RED, RED, BLUE].concat();
    for rectangles in [
        vec![rectangle(all, RAW, picture.map(|[r, g, b]| [r, g, b, 7]).as_flattened())],
        vec![zrle(all, &[&[0], picture.as_flattened()].concat())],
        vec![zrle(all, &[&[2], &palette[..], &[0b0010_0000, 0b1110_0000]].concat())],
        vec![zrle(all, &[&[5], &five[..], &[0x01, 0x40, 0x44, 0x40]].concat())],
        vec![zrle(all, &[&[128], &RED[..], &[1], &BLUE, &[3]].concat())],
        vec![zrle(all, &[&[130], &palette[..], &[0, 0, 129, 3]].concat())],
        vec![
            zrle(all, &[&[1], &BLUE[..]].concat()),
            rectangle([1, 0, 2, 1], RAW, &[255, 0, 0, 0, 255, 0, 0, 0]),
            rectangle([0, 0, 2, 1], COPY_RECT, &[0, 1, 0, 0]),
            rectangle([2, 0, 1, 1], COPY_RECT, &[0, 0, 0, 1]),
        ],
    ] {
        assert_eq!(receive(&update(&rectangles)).unwrap(), picture.concat());
    }
}

#[test]
fn sizes_that_lie_are_refused() {
    for (bytes, expected) in [
        (rectangle([0, 0, 65535, 65535], DESKTOP_SIZE, &[]), "larger than 8K"),
        (rectangle([0, 0, 0, 9], DESKTOP_SIZE, &[]), "empty"),
        (rectangle([2, 0, 2, 1], RAW, &[0; 8]), "outside"),
        (rectangle([0, 0, 2, 2], COPY_RECT, &[0, 2, 0, 0]), "outside"),
        (rectangle([0, 0, 3, 2], ZRLE, &[255; 4]), "more data"),
        (zrle([0, 0, 3, 2], &[0; 100_000]), "damaged"),
        (zrle([0, 0, 3, 2], &[128, 1, 2, 3, 255, 0]), "damaged"),
        (rectangle([0, 0, 1, 1], 7, &[]), "not asked for"),
    ] {
        let error = receive(&update(&[bytes])).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn the_screen_never_shows_half_an_update() {
    async fn answer(server: &mut DuplexStream, bytes: &[u8]) {
        server.write_all(bytes).await.unwrap();
        for _ in 0..20 {
            tokio::task::yield_now().await;
        }
    }
    let (client, mut server) = tokio::io::duplex(1 << 16);
    let (screen, mut seen) = watch::channel(Arc::new(Pixels::filled(1, 1, RED)));
    let fill = |x, [r, g, b]: [u8; 3]| rectangle([x, 0, 1, 1], RAW, &[r, g, b, 0]);
    let first = [&b"RFB 003.008\n\x01\x01\0\0\0\0"[..], &server_init(2, 1), &update(&[fill(0, RED), fill(1, RED)])];
    server.write_all(&first.concat()).await.unwrap();
    let connection = Connection::open(Box::new(client), None, None, screen).await.unwrap();
    assert_eq!(seen.borrow_and_update().rgb, [RED, RED].concat());

    let second = update(&[fill(0, BLUE), fill(1, BLUE)]);
    let (most, end) = second.split_at(second.len() - 1);
    answer(&mut server, most).await;
    assert!(!seen.has_changed().unwrap());
    answer(&mut server, end).await;
    seen.changed().await.unwrap();
    assert_eq!(seen.borrow_and_update().rgb, [BLUE, BLUE].concat());

    // After a change of size, the old picture stays until all of the new one has come.
    answer(&mut server, &update(&[rectangle([0, 0, 3, 1], DESKTOP_SIZE, &[]), fill(0, RED)])).await;
    assert!(!seen.has_changed().unwrap());
    drop(connection);
    server.read_to_end(&mut Vec::new()).await.unwrap();
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_bytes_cause_a_panic(
        area in proptest::array::uniform4(prop_oneof![9 => 0..4_u16, 1 => any::<u16>()]),
        encoding in proptest::sample::select(&[RAW, COPY_RECT, ZRLE, DESKTOP_SIZE, CURSOR, CURSOR_POSITION][..]),
        data in vec(prop_oneof![0..6_u8, 127..132_u8, any::<u8>()], 0..60),
    ) {
        let _ = receive(&data);
        let _ = receive(&update(&[rectangle(area, encoding, &data)]));
        let _ = receive(&update(&[zrle([0, 0, 3, 2], &data)]));
        let _ = greet(&[b"RFB 003.008\n", &data[..]].concat(), Some("é"));
    }
}
