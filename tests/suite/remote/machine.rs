//! A remote, and machines that are set up for it as a fleet's are.

use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use futures_util::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt};
use serde_json::Value;
use tempfile::TempDir;

use super::proxy::NO_METADATA;
use super::server::{ACCESS_KEY, BUCKET, SECRET_KEY, SHARED, Server};
use crate::support::turns::decompressed;
use crate::support::{Output, Run, Sandbox, wine};

pub struct Remote {
    pub url: String,
    pub key: String,
    endpoint: Option<String>,
    store: Arc<dyn ObjectStore>,
    runtime: tokio::runtime::Runtime,
    pub folder: TempDir,
}

impl Remote {
    pub fn new() -> Self {
        Self::on(SHARED.as_ref())
    }

    /// With no `server`, it is a folder.
    pub fn on(server: Option<&Server>) -> Self {
        #[allow(deprecated, reason = "it is the provider that ckpt is built with")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let folder = tempfile::tempdir().unwrap();
        let prefix = format!("of/{}", uuid::Uuid::new_v4());
        let (url, store): (_, Arc<dyn ObjectStore>) = match server {
            Some(server) => {
                let bucket = AmazonS3Builder::new().with_bucket_name(BUCKET);
                let bucket = bucket.with_endpoint(server.endpoint()).with_allow_http(true);
                let bucket =
                    bucket.with_access_key_id(ACCESS_KEY).with_secret_access_key(SECRET_KEY);
                let store = PrefixStore::new(bucket.build().unwrap(), &*prefix);
                (format!("s3://{BUCKET}/{prefix}"), Arc::new(store))
            }
            None => (
                wine::url_of(folder.path()),
                Arc::new(LocalFileSystem::new_with_prefix(folder.path()).unwrap()),
            ),
        };
        let key = Sandbox::new().ckpt("remote keygen").ok().stdout.trim().to_owned();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        Self { url, key, endpoint: server.map(Server::endpoint), store, runtime, folder }
    }

    /// A machine whose project `script` has filled.
    pub fn machine(&self, script: &str) -> Machine {
        let mut variables = vec![("CKPT_REMOTE", self.url.clone()), ("CKPT_KEY", self.key.clone())];
        if let Some(endpoint) = &self.endpoint {
            variables.extend([
                ("AWS_ENDPOINT_URL", endpoint.clone()),
                ("AWS_METADATA_ENDPOINT", NO_METADATA.clone()),
                ("AWS_ACCESS_KEY_ID", ACCESS_KEY.to_owned()),
                ("AWS_SECRET_ACCESS_KEY", SECRET_KEY.to_owned()),
            ]);
        }
        Machine { sandbox: Sandbox::with(script), variables }
    }

    /// A new machine, with the history that `words` choose pulled into its project.
    #[track_caller]
    pub fn pulled(&self, words: &str) -> Machine {
        let machine = self.machine("");
        machine.remote(&format!("pull project . {words}")).ok();
        machine
    }

    /// The names and sizes of the objects in `folder`, oldest first within one history.
    pub fn objects(&self, folder: &str) -> Vec<(String, u64)> {
        let listed = async { self.store.list(Some(&folder.into())).try_collect::<Vec<_>>().await };
        let listed = self.runtime.block_on(listed).unwrap();
        let mut objects: Vec<_> =
            listed.iter().map(|it| (it.location.to_string(), it.size)).collect();
        objects.sort();
        objects
    }

    pub fn size(&self) -> u64 {
        self.objects("").iter().map(|(_, size)| size).sum()
    }

    pub fn get(&self, name: &str) -> Vec<u8> {
        self.runtime
            .block_on(async { self.store.get(&name.into()).await?.bytes().await })
            .unwrap()
            .into()
    }

    pub fn put(&self, name: &str, bytes: Vec<u8>) {
        self.runtime.block_on(self.store.put(&name.into(), bytes.into())).unwrap();
    }

    pub fn remove(&self, name: &str) {
        self.runtime.block_on(self.store.delete(&name.into())).unwrap();
    }

    /// Whether someone with the key can find `text` in any object.
    pub fn holds(&self, text: &str) -> bool {
        self.objects("").iter().any(|(name, _)| object_holds(&self.key, &self.get(name), text))
    }
}

pub fn object_holds(key: &str, object: &[u8], text: &str) -> bool {
    let key: age::x25519::Identity = key.parse().unwrap();
    bstr::ByteSlice::contains_str(&decompressed(&age::decrypt(&key, object).unwrap())[..], text)
}

/// The sandbox's own methods run without the remote's variables, and so push nothing.
pub struct Machine {
    pub sandbox: Sandbox,
    pub variables: Vec<(&'static str, String)>,
}

impl Deref for Machine {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Machine {
    pub fn connected(&self, words: &str) -> Command {
        let mut command = self.command();
        command.args(words.split_whitespace()).envs(self.variables.clone());
        command
    }

    pub fn remote(&self, words: &str) -> Output {
        self.connected(&format!("remote {words}")).run()
    }

    #[track_caller]
    pub fn fails_with(&self, words: &str, code: &str, cause: &str) {
        let error = self.remote(&format!("{words} --json")).exits(1).json()["error"].take();
        assert!(
            error["code"] == code && error["message"].as_str().unwrap().contains(cause),
            "{error}"
        );
    }

    #[track_caller]
    pub fn push(&self) -> Value {
        self.remote("push --json").ok().json()
    }

    #[track_caller]
    pub fn turn(&self, label: &str, script: &str) {
        self.sh(&format!("ckpt turn begin -m '{label}'\n{script}\nckpt turn end")).ok();
    }

    /// Oldest first.
    pub fn labels(&self) -> Vec<String> {
        let listed = self.ckpt("turns --json").ok().json();
        let turns = listed["turns"].as_array().unwrap().iter().rev();
        turns.map(|turn| turn["label"].as_str().unwrap().to_owned()).collect()
    }

    /// Newest first.
    pub fn ids(&self) -> Vec<String> {
        let listed = self.remote("list --json").ok().json();
        listed["histories"].as_array().unwrap().iter().map(id_of).collect()
    }

    pub fn store(&self) -> PathBuf {
        let stores = self.base.join("store").read_dir().unwrap().map(|it| it.unwrap().path());
        stores.into_iter().find(|store| store.join("format").exists()).unwrap()
    }

    /// A file that does not compress.
    pub fn write_noise(&self, path: &str, size: usize) {
        let mut noise = vec![0; size];
        blake3::Hasher::new().update(path.as_bytes()).finalize_xof().fill(&mut noise);
        self.write(path, noise);
    }
}

pub fn id_of(history: &Value) -> String {
    history["id"].as_str().unwrap().to_owned()
}
