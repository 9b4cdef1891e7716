//! Reads the page for a check: without what is ignored, and with the place of each part.

use reenact_store::event::{Point, Target};
use serde::Deserialize;
use serde_json::json;

use super::Browser;
use crate::{Control, Error, Part, Result, Survey};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Surveyed {
    text: String,
    controls: String,
    parts: Vec<Part>,
    frames: Vec<Frame>,
    bad_selector: Option<String>,
}

#[derive(Deserialize)]
struct Frame {
    index: u32,
    origin: Point,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Keyboard {
    origin: String,
    has_focus: bool,
}

impl Survey {
    fn add(&mut self, text: &str, controls: &str) {
        for (whole, part) in [(&mut self.text, text), (&mut self.controls, controls)] {
            whole.extend((!whole.is_empty() && !part.is_empty()).then_some('\n'));
            whole.push_str(part);
        }
    }
}

impl Browser {
    pub(super) async fn find_like(&mut self, target: &Target) -> Result<Vec<Control>> {
        self.find("findLike", &|_| json!([target.role, target.tag])).await
    }

    /// Without selectors, the text and controls are those of an observation.
    pub(super) async fn read_apart(&mut self, ignored: &[String]) -> Result<Survey> {
        let mut survey = Survey::default();
        for reading in self.read_documents().await? {
            survey.add(&reading.text, &reading.controls);
            if survey.url.is_empty() {
                survey.url = reading.url;
            }
        }
        if ignored.is_empty() {
            return Ok(survey);
        }
        Ok(Survey { url: survey.url, ..self.survey_documents(ignored, false).await? })
    }

    pub(super) async fn survey_documents(&mut self, ignored: &[String], with_selectors: bool) -> Result<Survey> {
        let mut survey = Survey::default();
        // Behind a dialog the page cannot be read, and shows what it last did.
        let Some(top) = self.top_realm() else { return Ok(self.last_survey.clone()) };
        let mut unasked = vec![(top.id.clone(), Point::default())];
        while let Some((realm, origin)) = unasked.pop() {
            let call = self.invoke(&realm, "surveyDocument", json!([ignored, with_selectors]));
            let Some(found) = self.returned::<Surveyed>(&realm, call).await? else { continue };
            if let Some(selector) = found.bad_selector {
                return Err(Error::Setup(format!("the ignore rule {selector:?} is not a CSS selector")));
            }
            survey.add(&found.text, &found.controls);
            for mut part in found.parts {
                (part.area.x, part.area.y) =
                    (part.area.x.saturating_add(origin.x), part.area.y.saturating_add(origin.y));
                survey.parts.push(part);
            }
            for Frame { index, origin: Point { x, y } } in found.frames {
                let origin = Point { x: x.saturating_add(origin.x), y: y.saturating_add(origin.y) };
                unasked.extend(self.realm_in_found_frame(&realm, index).await?.map(|realm| (realm, origin)));
            }
        }
        self.last_survey.clone_from(&survey);
        Ok(survey)
    }

    pub(super) async fn document_origins(&mut self, all: bool) -> Result<Vec<String>> {
        if let Some(dialog) = &self.dialog {
            return Ok(vec![dialog.origin.clone()]);
        }
        let mut origins = Vec::new();
        for realm in self.documents() {
            let call = self.invoke(&realm, "keyboardOrigin", json!([]));
            match self.returned::<Keyboard>(&realm, call).await? {
                Some(Keyboard { origin, has_focus }) => origins.extend((all || has_focus).then_some(origin)),
                None => origins.push("unknown".into()),
            }
        }
        Ok(origins)
    }
}
