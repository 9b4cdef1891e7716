//! The run keeps every download for itself, and gives the agent a copy where it asked for one.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
};

use serde_json::{Value, json, value::RawValue};

use super::relay::Request;
use crate::browser::{
    Browser,
    cdp::{self, SessionId},
    files::DOWNLOADS,
};

#[derive(Default)]
pub struct Downloads {
    /// Where copies go, and whether they are named by their ids.
    folder: Option<(PathBuf, bool)>,
    listeners: Vec<SessionId>,
    /// By id.
    names: HashMap<String, String>,
}

impl Downloads {
    pub fn arrange(&mut self, session: &str, request: &Request) {
        if let Some(folder) = request.get("downloadPath").as_str() {
            self.folder = Some((folder.into(), request.get("behavior") == "allowAndName"));
        }
        if request.get("eventsEnabled") == true && !self.listeners.iter().any(|listener| listener == session) {
            self.listeners.push(session.into());
        }
    }
}

impl Browser {
    pub(super) fn share_download(&mut self, method: &str, event: &RawValue) {
        let Ok(mut event) = cdp::parse::<Value>(event.get()) else { return };
        let id = event["guid"].as_str().unwrap_or_default().to_owned();
        let original = self.scratch(DOWNLOADS).join(&id);
        let Downloads { folder, listeners, names } = &mut self.agent.downloads;
        names.extend(event["suggestedFilename"].as_str().map(|name| (id.clone(), name.to_owned())));
        if let Some((folder, is_named_by_id)) = folder.as_ref().filter(|_| event["state"] == "completed") {
            let name = names.remove(&id).filter(|_| !is_named_by_id).unwrap_or(id);
            let path = folder.join(Path::new(&name).file_name().unwrap_or("download".as_ref()));
            match fs::create_dir_all(folder).and_then(|()| fs::copy(original, &path)) {
                Ok(_) => event["filePath"] = json!(path.to_string_lossy()),
                Err(_) => event["state"] = json!("canceled"),
            }
        }
        listeners.iter().for_each(|session| self.agent.relay.emit(session, method, &event));
    }
}
