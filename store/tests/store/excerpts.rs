//! Opening one step of a run.

use reenact_store::{Excerpt, event::*};
use rusqlite::Connection;

use crate::support::*;

const STEPS: u32 = 24;

/// A batch holds about three of these steps. Each asks a model, and makes a request that is answered five steps later.
fn long_run() -> Vec<Event> {
    let events = |index: u32| {
        let text = BodyPart::Text(format!("<{index}>"));
        let asking = match index {
            0 => model_request(0, vec![BodyPart::Text("head".into()), text]),
            1..8 => model_request(index + 1, vec![text]),
            8 => model_request(1, vec![BodyPart::Earlier(3..5), text]),
            _ => model_request(3, vec![text]),
        };
        let slow = request(100 + index, RequestKind::Data, "http://shop.test/slow", &[], None);
        let late = index.checked_sub(5).map(|asked| response(100 + asked, &[], "late"));
        [asking, Event::Reasoning("so ".repeat(30_000)), slow].into_iter().chain(late).chain(step(1, index))
    };
    let ending = model_request(1, vec![BodyPart::Text("done".into())]);
    [browser_started(None)].into_iter().chain((0..STEPS).flat_map(events)).chain([ending]).collect()
}

#[tokio::test]
async fn an_excerpt_tells_of_a_step_what_the_whole_run_does() {
    let test = TestLog::new();
    let sealed = test.record("sealed", long_run()).await;
    let writer = test.writer("open");
    long_run().into_iter().for_each(|event| writer.append(event));
    writer.commit().await.unwrap();
    let log = test.open();
    for id in [&sealed, writer.id()] {
        let whole = log.run(id).unwrap();
        for index in 0..=STEPS {
            let Excerpt { run, earlier_requests } = log.excerpt(id, index).unwrap();
            assert_eq!((&run.start, run.status, &run.setup), (&whole.start, whole.status, &whole.setup));
            let own = whole.steps.get(index as usize);
            match (own, run.steps.as_slice()) {
                (Some(own), [step]) => {
                    assert_eq!((step.index, &step.after, &step.observation), (index, &own.after, &own.observation));
                    assert!(step.before.ends_with(&own.before) && step.before.len() <= own.before.len() + 2);
                    assert_eq!(run.statuses().get(&(100 + index)), whole.statuses().get(&(100 + index)));
                }
                (None, []) => assert!(run.trailing.ends_with(&whole.trailing)),
                _ => panic!("step {index}"),
            }
            assert!(id != sealed || run.trailing.last() == whole.trailing.last());
            let asked = own.map_or(&whole.trailing, |own| &own.before);
            let seq = asked.iter().find(|entry| matches!(entry.event, Event::ModelRequest(_))).unwrap().seq;
            let body = log.model_request_body(earlier_requests.iter().chain(run.entries()), seq).unwrap();
            let expected = match index {
                0..8 => (0..=index).fold("head".into(), |body, part| format!("{body}<{part}>")),
                STEPS => "headdone".into(),
                _ => format!("head<2><3><{index}>"),
            };
            assert_eq!(body, expected);
        }
    }
}

#[tokio::test]
async fn an_excerpt_reads_only_the_batches_that_bear_on_it() {
    let test = TestLog::new();
    let id = test.record("shop", long_run()).await;
    let db = Connection::open(&test.path).unwrap();
    assert_eq!(db.execute("UPDATE batches SET data = x'00' WHERE key = 5", []), Ok(1));
    assert_eq!(test.open().excerpt(&id, 20).unwrap().run.steps[0].index, 20);
    assert!(test.open().excerpt(&id, 13).unwrap_err().is_damage());
    db.execute("DELETE FROM batches WHERE key = 5", []).unwrap();
    assert!(test.open().excerpt(&id, 20).unwrap_err().is_damage());
}
