//! Files in and out: file choosers and downloads. Both are kept in the log by content.

use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, File},
    io::{self, Write},
    path::Path,
    time::{Duration, UNIX_EPOCH},
};

use chromiumoxide::cdp::browser_protocol::{browser, dom};
use reenact_store::{
    Blob, MAX_BLOB_BYTES,
    event::{ChosenFile, Input, Notice},
};
use serde::Deserialize;
use tempfile::TempDir;

use super::{
    Browser,
    cdp::{BROWSER, SessionId},
    process::space,
};
use crate::{Error, Result};

pub const DOWNLOADS: &str = "downloads";

#[derive(Default)]
pub struct Files {
    /// The files that the operator named, in the order in which single choosers get them.
    pub offered: Vec<ChosenFile>,
    pub chooser: Option<(SessionId, FileChooser)>,
    pub visited_origins: BTreeSet<String>,
    /// Holds the run's downloads and its copies of uploads. A remote browser has none.
    pub scratch: Option<TempDir>,
    choices_made: usize,
    /// The names of those under way, by id.
    downloads: HashMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileChooser {
    mode: String,
    backend_node_id: dom::BackendNodeId,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DownloadBegan {
    guid: String,
    suggested_filename: String,
    frame_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DownloadProgress {
    guid: String,
    state: String,
    received_bytes: f64,
}

impl Files {
    pub fn offering(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let read = |path: &Path| -> io::Result<ChosenFile> {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into();
            let metadata = fs::metadata(path)?;
            if metadata.len() > MAX_BLOB_BYTES as u64 {
                return Err(io::Error::other(format!("it is over the limit of {} MiB", MAX_BLOB_BYTES >> 20)));
            }
            let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
            Ok(ChosenFile { name, modified_unix_ms: modified.as_millis() as u64, content: Blob::new(fs::read(path)?) })
        };
        let offered = paths.iter().map(AsRef::as_ref).map(|path| {
            read(path).map_err(|error| Error::Setup(format!("cannot read the upload {}: {error}", path.display())))
        });
        Ok(Self { offered: offered.collect::<Result<_>>()?, ..Self::default() })
    }

    pub fn is_downloading(&self) -> bool {
        !self.downloads.is_empty()
    }
}

impl Browser {
    pub(super) fn scratch(&self, name: &str) -> std::path::PathBuf {
        self.files.scratch.as_ref().map(|folder| folder.path().join(name)).unwrap_or_default()
    }

    pub(super) fn keep_downloads(&mut self, context: Option<&str>) {
        use browser::SetDownloadBehaviorBehavior::{AllowAndName, Deny};
        let context = context.map(browser::BrowserContextId::new).or_else(|| self.context.clone());
        let behavior = browser::SetDownloadBehaviorParams {
            browser_context_id: context.clone(),
            download_path: Some(self.scratch(DOWNLOADS).to_string_lossy().into()),
            events_enabled: Some(true),
            ..browser::SetDownloadBehaviorParams::new(if self.options.remote.is_some() { Deny } else { AllowAndName })
        };
        self.tell(BROWSER, &behavior);
        for name in ["clipboard-read", "clipboard-write"] {
            let grant = browser::SetPermissionParams::new(
                browser::PermissionDescriptor::new(name),
                browser::PermissionSetting::Granted,
            );
            self.tell(BROWSER, &browser::SetPermissionParams { browser_context_id: context.clone(), ..grant });
        }
    }

    pub(super) fn on_download_began(&mut self, DownloadBegan { guid, suggested_filename, frame_id }: DownloadBegan) {
        self.close_if_blank(&frame_id);
        self.files.downloads.insert(guid, suggested_filename);
    }

    pub(super) fn on_download_progress(&mut self, progress: DownloadProgress) -> Result<()> {
        let DownloadProgress { guid, state, received_bytes } = progress;
        if self.options.remote.is_some() {
            return Err(Error::Computer(
                "the page began a download, which cannot be read from a remote browser".into(),
            ));
        }
        let name = if state == "inProgress" { None } else { self.files.downloads.remove(&guid) };
        // The browser gives no reason, and has freed what it had written.
        if let (Some(name), "canceled") = (&name, state.as_str())
            && let Some(full) = space::shortage(received_bytes as u64)
        {
            return Err(Error::Computer(format!("the download {name} broke off; {full}")));
        }
        if let Some(name) = name.filter(|_| state == "completed") {
            let path = self.scratch(DOWNLOADS).join(guid);
            let content = fs::read(&path).and_then(|content| fs::remove_file(&path).map(|()| content));
            let content =
                content.map_err(|error| Error::Computer(format!("cannot read the download {name}: {error}")))?;
            self.pace.milestones += 1;
            self.notice(Notice::Download { name, content: Blob::new(content) });
        }
        Ok(())
    }

    pub(super) fn on_file_chooser(&mut self, session: &str, chooser: FileChooser) {
        self.files.chooser = Some((session.into(), chooser));
    }

    /// The answer to an open file chooser: all of the offered files if it takes several, and otherwise the next.
    pub(super) fn next_files(&self) -> Option<Input> {
        let Files { offered, chooser, choices_made, .. } = &self.files;
        let files = match chooser.as_ref()?.1.mode.as_str() {
            "selectMultiple" => offered.clone(),
            _ => offered.iter().cycle().nth(*choices_made).cloned().into_iter().collect(),
        };
        Some(Input::Files { files })
    }

    /// The page gets copies, so that a log can name no path on this machine.
    pub(super) fn copy_files(&mut self, files: &[ChosenFile]) -> Result<Vec<String>> {
        self.files.choices_made += 1;
        let mut paths = Vec::new();
        for (index, file) in files.iter().enumerate() {
            let folder = self.scratch(&format!("upload-{}-{index}", self.files.choices_made));
            let path = folder.join(Path::new(&file.name).file_name().unwrap_or("file".as_ref()));
            let content = self.bytes_of(&file.content)?;
            let copy = || {
                fs::create_dir(&folder)?;
                let mut copy = File::create(&path)?;
                copy.write_all(&content)?;
                copy.set_modified(UNIX_EPOCH + Duration::from_millis(file.modified_unix_ms))
            };
            copy().map_err(|error| Error::Computer(format!("cannot copy the upload {}: {error}", file.name)))?;
            paths.push(path.to_string_lossy().into_owned());
        }
        Ok(paths)
    }

    pub(super) async fn choose_files(&mut self, files: &[ChosenFile]) -> Result<()> {
        let Some((session, chooser)) = self.files.chooser.take() else { return Ok(()) };
        let paths = self.copy_files(files)?;
        self.notice(Notice::FileChooser { files: files.iter().map(|file| file.name.clone()).collect() });
        if !paths.is_empty() {
            let choice = dom::SetFileInputFilesParams {
                backend_node_id: Some(chooser.backend_node_id),
                ..dom::SetFileInputFilesParams::new(paths)
            };
            self.call(&session, &choice).await?;
        }
        self.settle_documents().await
    }
}
