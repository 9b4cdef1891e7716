//! Runs written straight to a log, for the commands that need no browser.

use std::path::Path;

use reenact_store::{
    Blob, Frame, Pixels, RunWriter, WriterOptions,
    event::{
        Action, AnswerSource, Event, Input, Notice, Observation, Outcome, Point, Request, RequestKind, ResponseHead,
        RunEnd, RunKind, RunStart, Target, TaskEnd,
    },
};

/// A visit to a shop: it opens the basket, and pays.
#[derive(Clone)]
pub struct Visit {
    pub id: &'static str,
    pub name: &'static str,
    pub kind: RunKind,
    /// What the page says after paying. The longer it is, the more pixels it takes.
    pub receipt: &'static str,
    pub status: u16,
    pub end: RunEnd,
}

pub const CHECKOUT: Visit = Visit {
    id: "aaaa111111111111",
    name: "checkout",
    kind: RunKind::Recording,
    receipt: "Paid $18",
    status: 200,
    end: RunEnd::Finished,
};

impl Visit {
    pub async fn write_to(self, log: &Path) {
        let start = RunStart {
            id: self.id.into(),
            name: self.name.into(),
            kind: self.kind,
            parent: None,
            operator: "tester".into(),
            reenact_version: "1.2.3".into(),
            settings: [("viewport".into(), "200x100".into())].into(),
            meta: [("ticket".into(), "SHOP-7".into())].into(),
        };
        let writer = RunWriter::create(log, start, WriterOptions { replace: true, ..Default::default() }).unwrap();
        self.events().into_iter().for_each(|event| writer.append(event));
        writer.finish(self.end).await.unwrap();
    }

    fn events(&self) -> Vec<Event> {
        let pay = Target { role: "button".into(), name: "Pay".into(), ..Target::default() };
        let request = Request {
            exchange: 0,
            kind: RequestKind::Data,
            method: "POST".into(),
            url: "https://shop.example/pay".into(),
            headers: Vec::new(),
            body: None,
            source: AnswerSource::Live,
        };
        let head = ResponseHead { status: self.status, status_text: String::new(), headers: Vec::new() };
        vec![
            Event::Action { step: 0, action: Action::Goto { url: "https://shop.example/".into() }, target: None },
            outcome(0, "Empty"),
            Event::TaskStarted { instruction: "Pay for the basket.".into() },
            Event::Reasoning("There is a button for that.".into()),
            Event::Action { step: 1, action: Action::click(Point { x: 5, y: 5 }), target: Some(pay) },
            Event::Request(request),
            Event::Input(Input::Response { exchange: 0, head, body: Blob::new("{}") }),
            Event::Notice(Notice::Console { level: "log".into(), text: self.receipt.into() }),
            outcome(1, self.receipt),
            Event::Message(format!("The page says:\n{}", self.receipt)),
            Event::TaskEnded(TaskEnd::Done),
        ]
    }
}

fn outcome(step: u32, text: &str) -> Event {
    let mut pixels = Pixels::filled(200, 100, [255; 3]);
    for row in pixels.rgb.chunks_mut(200 * 3).skip(40).take(10) {
        row[..text.len() * 4 * 3].fill(0);
    }
    let observation = Observation {
        frame: Frame::from_pixels(&pixels),
        url: "https://shop.example/".into(),
        title: "Shop".into(),
        text: Blob::new(format!("Basket\n{text}")),
        controls: Blob::new("button \"Pay\""),
    };
    Event::Outcome(Outcome { step, failure: None, observation: Some(observation) })
}
