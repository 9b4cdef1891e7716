use proptest::prelude::*;

use super::{
    batch::{self, BatchWriter, Chain},
    content::{Codec, Content, Stored},
    *,
};
use crate::{Blob, Hash, Pixels, event::*, testing::seeded};

fn any_event() -> impl Strategy<Value = Event> {
    prop_oneof![
        any::<String>().prop_map(Event::Message),
        any::<(u32, bool)>().prop_map(|(by_ms, render)| Event::Input(Input::Tick { by_ms, render })),
        any::<(String, Vec<u8>)>().prop_map(|(realm, bytes)| Event::Entropy { realm, bytes: bytes.into() }),
        any::<(u32, i32, i32)>().prop_map(|(step, x, y)| Event::Action {
            step,
            action: Action::click(Point { x, y }),
            target: None
        }),
    ]
}

fn numbered(events: Vec<Event>) -> Vec<Entry> {
    (0..).zip(events).map(|(seq, event)| Entry { seq, unix_ms: 1_800_000_000_000, event }).collect()
}

fn write(entries: &[Entry], from: Chain) -> (Vec<batch::Batch>, Chain) {
    let mut writer = BatchWriter::new(from, Effort::Quick);
    entries.iter().for_each(|entry| writer.push(entry).unwrap());
    writer.finish()
}

fn read(batches: &[batch::Batch], end: Chain) -> Result<Vec<Entry>, Fault> {
    let mut entries = Vec::new();
    batch::read(batches, end, |entry| {
        entries.push(entry);
        Ok(())
    })?;
    Ok(entries)
}

/// A frame, and another of its size in which some bytes differ.
fn two_frames() -> impl Strategy<Value = (Pixels, Pixels)> {
    (1u32..24, 1u32..24, prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..6)).prop_flat_map(
        |(width, height, edits)| {
            prop::collection::vec(any::<u8>(), (width * height * 3) as usize).prop_map(move |rgb| {
                let mut edited = rgb.clone();
                edits.iter().for_each(|(at, value)| *at.get_mut(&mut edited) = *value);
                (Pixels { width, height, rgb }, Pixels { width, height, rgb: edited })
            })
        },
    )
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn the_chain_does_not_depend_on_the_batches(events in prop::collection::vec(any_event(), 2..20), cut in any::<prop::sample::Index>()) {
        let entries = numbered(events);
        let (early, late) = entries.split_at(1 + cut.index(entries.len() - 1));
        let (first, middle) = write(early, Chain::START);
        let (second, end) = write(late, middle);
        prop_assert_eq!(end, write(&entries, Chain::START).1);
        prop_assert_eq!(read(&[first.clone(), second.clone()].concat(), end)?, entries.clone());
        for wrong in [first.clone(), second.clone(), [second, first].concat()] {
            prop_assert!(read(&wrong, end).is_err());
        }
    }

    #[test]
    fn frames_come_back_with_or_without_a_base((before, after) in two_frames(), (other, _) in two_frames(), thorough: bool) {
        let (after, effort) = (Content::Frame(after), if thorough { Effort::Thorough } else { Effort::Quick });
        for base in [None, Some(Content::Frame(before)), Some(Content::Frame(other))] {
            let stored = Stored::pack(after.hash(), &after, base.as_ref().map(|base| (base.hash(), base)), effort);
            prop_assert_eq!(&stored.unpack(base.filter(|_| stored.base.is_some()))?, &after);
        }
    }

    #[test]
    fn blobs_come_back_with_or_without_a_base(before: Vec<u8>, added: Vec<u8>, repeats in 0usize..4) {
        let after = Content::Blob([before.repeat(repeats), added].concat().into());
        for base in [None, Some(Content::Blob(before.into()))] {
            let stored = Stored::pack(after.hash(), &after, base.as_ref().map(|base| (base.hash(), base)), Effort::Quick);
            prop_assert_eq!(&stored.unpack(base)?, &after);
        }
    }

    #[test]
    fn a_forged_patch_cannot_cause_a_panic((before, after) in two_frames(), header in prop::array::uniform6(0u8..30)) {
        let patch = [&header, compress(&after.rgb, &[], Effort::Quick).as_slice()].concat();
        let stored = Stored { hash: after.hash(), base: None, codec: Codec::Patch, data: patch.into() };
        for base in [None, Some(Content::Frame(before))] {
            if let Ok(Content::Frame(pixels)) = stored.unpack(base) {
                prop_assert_eq!(pixels.rgb.len(), (pixels.width * pixels.height * 3) as usize);
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(4000))]

    /// Small numbers are variants and short lengths, so these bytes reach every kind of event.
    #[test]
    fn whatever_decodes_as_an_event_is_written_and_read_back(kind in 0..32_u8, bytes in prop::collection::vec(prop_oneof![6 => 0..2_u8, 2 => 0..18_u8, 1 => any::<u8>()], 160)) {
        if let Some((event, _)) = decode::<Event>(&[&[kind], &bytes[..]].concat()) {
            let entries = numbered(vec![event]);
            let (batches, end) = write(&entries, Chain::START);
            prop_assert_eq!(encode(&read(&batches, end)?), encode(&entries));
        }
    }
}

#[test]
fn scrolling_costs_only_the_new_rows() {
    let mut page = vec![0; 1280 * 1100 * 3];
    blake3::Hasher::new().finalize_xof().fill(&mut page);
    let view = |top: usize| {
        Content::Frame(Pixels { width: 1280, height: 800, rgb: page[top * 3840..][..800 * 3840].to_vec() })
    };
    for (from, to) in [(0, 300), (300, 0)] {
        let stored = Stored::pack(view(to).hash(), &view(to), Some((view(from).hash(), &view(from))), Effort::Quick);
        assert!(stored.data.len() < 310 * 3840, "{}", stored.data.len());
    }
}

#[test]
fn decompression_stops_at_its_limit() {
    let bomb = compress(&vec![0; 1 << 20], &[], Effort::Quick);
    assert!(decompress(&bomb, &[], 1 << 20).is_ok());
    assert!(matches!(decompress(&bomb, &[], (1 << 20) - 1), Err(Fault::Damaged(_))));
}

/// A change to these bytes makes existing logs unreadable, and needs a new format number.
#[test]
fn events_keep_their_bytes() {
    let head = ResponseHead { status: 404, status_text: "No".into(), headers: vec![("a".into(), "b".into())] };
    let body = Blob { hash: Hash([0xab; 32]), len: 300, bytes: None };
    let entries = numbered(vec![
        Event::TaskStarted { instruction: "Pay".into() },
        Event::Action { step: 1, action: Action::click(Point { x: 2, y: -1 }), target: None },
        Event::Input(Input::Response { exchange: 7, head, body }),
        Event::RunEnded(RunEnd::Finished),
    ]);
    let time = "fd00a0b83046030000";
    let expected = [
        format!("00{time}0203506179"),
        format!("01{time}0a0101040100010000"),
        format!("02{time}0d0207fb9401024e6f0101610162{}fb2c01", "ab".repeat(32)),
        format!("03{time}1100"),
    ];
    assert_eq!(entries.iter().map(|entry| hex::encode(encode(entry))).collect::<Vec<_>>(), expected);
    let link = |head: Hash, event: &String| Hash::of(&[head.0.to_vec(), hex::decode(event).unwrap()].concat());
    assert_eq!(write(&entries, Chain::START).1.head, expected.iter().fold(Hash([0; 32]), link));
}
