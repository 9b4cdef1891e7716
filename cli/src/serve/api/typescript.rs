//! Keeps the front end's types equal to these.

use std::{collections::BTreeMap, env, fs, path::Path};

use ts_rs::{Config, TS, TypeVisitor};

use super::*;
use crate::serve::refusal::Refusal;

const HEADING: &str = "// Generated from cli/src/serve/api by `UPDATE_DOCS=1 cargo test api_types`. Do not edit.\n";

/// What a request or a reply is as a whole.
type Requests = (NewSession, NewMessage, Answer, PersonInput, NewJob, NewFork, NewName);
type LiveReplies = (Refusal, Info, SessionList, SessionReply, MessageList, ServerEvent, ScreenNotice, JobReply);
type RunReplies = (RunList, RunDetail, StepDetail, ExchangeDetail, ModelCallList, Comparison, CheckPlan);

struct Declarations(Config, BTreeMap<String, String>);

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        if T::output_path().is_none() {
            return;
        }
        let declaration = format!("\n{}export {}\n", T::docs().unwrap_or_default(), T::decl(&self.0));
        if self.1.insert(T::ident(&self.0), declaration).is_none() {
            T::visit_dependencies(self);
        }
    }
}

#[test]
fn the_api_types_of_the_front_end_are_current() {
    let mut found = Declarations(Config::new().with_large_int("number"), BTreeMap::new());
    <(Requests, LiveReplies, RunReplies)>::visit_generics(&mut found);
    let text = HEADING.to_owned() + &String::from_iter(found.1.into_values());
    let text: String = text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("web/src/api/types.ts");
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &text).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == text, "types.ts is stale; its first line says how to refresh it");
}
