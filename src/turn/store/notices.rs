//! What the user has to hear of from work that has no terminal: a hook's, or a collection's.
//!
//! Each is a small file in the store, written with no lock and no sync. The next prompt or stop shows
//! it through the host, and `doctor` lists it.

use std::io;

use serde::{Deserialize, Serialize};

use super::folder;
use crate::disk::Dir;
use crate::project::{Project, Topic};
use crate::{clock, text};

const FOLDER: &str = "notices";
const MAX_NOTICES: usize = 20;
const MAX_CHARS: usize = 1000;
const MAX_AGE_SECONDS: i64 = 30 * clock::DAY_SECONDS;

#[derive(Serialize, Deserialize)]
pub struct Notice {
    /// Seconds since the epoch.
    pub time: i64,
    pub message: String,
    /// What it advises on, if it can be seen to.
    #[serde(default)]
    pub topic: Option<Topic>,
    is_shown: bool,
}

/// A message that stays true is posted by every hook, and is shown once a day.
pub fn post(project: &Project, message: &str) {
    post_as(project, message, None);
}

pub fn advise(project: &Project, topic: Topic, message: &str) {
    post_as(project, message, Some(topic));
}

fn post_as(project: &Project, message: &str, topic: Option<Topic>) {
    let Ok(Some(store)) = folder::find(project) else { return };
    let (time, message) = (clock::now().timestamp(), message.chars().take(MAX_CHARS).collect());
    let post = |notice: Notice| -> io::Result<()> {
        let dir = store.create_child_with_mode(FOLDER.as_bytes(), 0o700)?;
        let earlier = notices_in(&dir);
        if earlier
            .iter()
            .any(|old| old.message == notice.message && time - old.time < clock::DAY_SECONDS)
        {
            return Ok(());
        }
        notice.write(&dir)?;
        let others = earlier.iter().filter(|old| old.message != notice.message);
        others.skip(MAX_NOTICES - 1).try_for_each(|old| dir.remove(old.file_name()))
    };
    // If this fails, there is nobody left to tell.
    let _ = post(Notice { time, message, topic, is_shown: false });
}

/// Newest first.
pub fn recent(project: &Project) -> Vec<Notice> {
    let oldest = clock::now().timestamp() - MAX_AGE_SECONDS;
    let mut notices = open(project).map(|dir| notices_in(&dir)).unwrap_or_default();
    notices.retain(|notice| notice.time >= oldest);
    notices
}

/// The messages that no host has shown yet, oldest first. The caller shows them.
pub fn take_unshown(project: &Project) -> Vec<String> {
    let Some(dir) = open(project) else { return Vec::new() };
    let mut messages = Vec::new();
    for mut notice in notices_in(&dir).into_iter().rev().filter(|notice| !notice.is_shown) {
        notice.is_shown = true;
        // If this fails, it is shown again.
        let _ = notice.write(&dir);
        messages.push(notice.message);
    }
    messages
}

fn open(project: &Project) -> Option<Dir> {
    folder::find(project).ok()??.child(FOLDER).ok()?
}

fn notices_in(dir: &Dir) -> Vec<Notice> {
    let read =
        |(name, _): (Vec<u8>, _)| serde_json::from_slice::<Notice>(&dir.read(name).ok()??).ok();
    let mut notices: Vec<_> = dir.list().unwrap_or_default().into_iter().filter_map(read).collect();
    notices.retain(|notice| notice.time >= 0);
    notices.sort_by_key(|notice| -notice.time);
    notices
}

impl Notice {
    fn file_name(&self) -> String {
        text::digest(&self.message)
    }

    fn write(&self, dir: &Dir) -> io::Result<()> {
        dir.private_updater(self.file_name())?.overwrite(&serde_json::to_vec(self)?)
    }
}
