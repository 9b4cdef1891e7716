//! What holds for any run, from the writer through the file to the reader.

use memchr::memmem;
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use reenact_store::{Pixels, copy_runs, event::*, remove_runs};

use crate::support::*;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(work)
}

/// One of a few pictures, so that runs share some and have others as their bases.
fn any_screen() -> impl Strategy<Value = Pixels> {
    (0..2_u64, 0..5_u32, prop::bool::weighted(0.15)).prop_map(|(page, step, is_turned)| match screen(page, step) {
        Pixels { width, height, rgb } if is_turned => Pixels { width: height, height: width, rgb },
        upright => upright,
    })
}

/// Each way in which a page, a model or an operator may pass a key on.
fn mention(way: u8, key: &str) -> Event {
    let json = [("Content-Type", "application/json")];
    match way {
        0 => Event::TaskStarted { instruction: format!("Use {key}.") },
        1 => Event::Reasoning(format!("I was given \"{key}\"")),
        2 => request(1, RequestKind::Data, &format!("http://shop.test/?key={key}&a=1"), &[], None),
        3 => request(2, RequestKind::Data, "http://shop.test/", &json, Some(&format!(r#"{{"key":"{key}"}}"#))),
        4 => response(2, &json, format!(r#"{{"yours":"{key}"}}"#)),
        5 => Event::Notice(Notice::Console { level: "log".into(), text: format!("key={key}") }),
        6 => model_request(0, vec![BodyPart::Text(format!(r#"{{"input":"{key}"}}"#))]),
        _ => Event::Notice(Notice::SocketSent { exchange: 3, message: SocketMessage::Text(format!("AUTH {key}")) }),
    }
}

proptest! {
    #![proptest_config(seeded(16))]

    #[test]
    fn frames_come_back_whichever_runs_are_removed_or_copied(runs in vec((vec(any_screen(), 1..6), any::<bool>()), 2..5)) {
        let (test, copy) = (TestLog::new(), TestLog::new());
        let (mut kept, mut removed) = (Vec::new(), Vec::new());
        for (number, (screens, stays)) in runs.iter().enumerate() {
            let events = (0..).zip(screens).flat_map(|(step, pixels)| {
                [Event::Action { step, action: Action::Screenshot, target: None }, outcome(step, pixels, "")]
            });
            let id = block_on(test.record(&number.to_string(), events));
            if *stays || number == 1 { kept.push((id, screens)) } else { removed.push(id) }
        }
        kept.iter().rev().try_for_each(|(id, _)| copy_runs(&test.open(), &[id], &copy.path, false).map(drop))?;
        remove_runs(&test.path, &removed, "tester")?;
        for (log, (id, screens)) in [test.open(), copy.open()].iter().flat_map(|log| kept.iter().map(move |run| (log, run))) {
            log.verify(id)?;
            let read = log.run(id)?.steps.into_iter().map(|step| log.pixels(&step.observation.unwrap().frame).unwrap());
            prop_assert_eq!(&read.collect::<Vec<_>>(), *screens);
        }
    }

    #[test]
    fn a_key_leaves_no_trace_whenever_it_becomes_known(
        key in "sk-[A-Z][a-z][0-9][A-Za-z0-9_-]{17,40}",
        mentions in vec((0..8_u8, any::<bool>()), 1..8),
        known_at: prop::sample::Index,
    ) {
        let (test, known_at) = (TestLog::new(), known_at.index(mentions.len()));
        let writer = test.writer("secret");
        for (index, &(way, commits)) in mentions.iter().enumerate() {
            writer.append(mention(way, &key));
            if commits {
                block_on(writer.commit())?;
            }
            if index == known_at {
                writer.conceal(&key);
            }
        }
        block_on(writer.finish(RunEnd::Finished))?;
        prop_assert!(memmem::find(&everything_in(&test), key.as_bytes()).is_none());

        // The run is the very one that the stand-in would have made.
        let events = test.open().entries(writer.id())?.into_iter().skip(1).map(|entry| entry.event);
        let (found, mut events): (Vec<_>, Vec<_>) = events.partition(|event| matches!(event, Event::Scrubbed(_)));
        let Some(Event::Scrubbed(Scrubbed { stand_in, .. })) = found.first() else { panic!("the scrubbing is not logged") };
        events.pop();
        prop_assert_eq!(events, mentions.iter().map(|&(way, _)| mention(way, stand_in)).collect::<Vec<_>>());
    }
}
