//! Objects in a bucket or a folder, through calls that block. Several threads may use one at once.

use std::io::{self, Read, Write};
use std::mem;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{
    ClientConfigKey, MultipartUpload, ObjectStore, ObjectStoreExt, PutMode, RetryConfig,
};
use tokio::runtime::{self, Runtime};

use super::address::Address;
use crate::disk::{self, Dir};
use crate::error::{Context, Error, ErrorCode, Result};

/// The least that S3 takes for a part. What is larger goes up in parts of this size.
const PART_SIZE: usize = 5 << 20;
/// A server that sends nothing for this long is given up on. It is enough for a part at 100 KB a second.
const SILENCE: &str = "60s";

pub struct Storage {
    address: Address,
    store: Arc<dyn ObjectStore>,
    prefix: Path,
    runtime: Runtime,
}

pub struct Listed {
    /// From the remote's prefix on.
    pub name: String,
    pub size: u64,
    /// In seconds since the epoch, by the server's clock.
    pub written: i64,
}

impl Storage {
    /// A folder that is missing is made only if `may_create`: it may be on a disk that is not mounted.
    pub fn connect(address: &Address, may_create: bool) -> Result<Self> {
        let runtime = runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.doing("connect to it", address)?;
        let (store, prefix): (Arc<dyn ObjectStore>, _) = match address {
            Address::Bucket { name, prefix } => {
                (Arc::new(open_bucket(address, name, &runtime)?), prefix.clone())
            }
            Address::Folder(folder) => {
                if may_create {
                    Dir::open_or_create(folder, 0o777).doing("create it", address)?;
                }
                if !folder.is_dir() {
                    let why = format!("{address}: there is no such folder");
                    return Err(Error::new(ErrorCode::RemoteMissing, why).hint(
                        "check the URL and mount its disk; to start afresh, make the folder",
                    ));
                }
                let store = LocalFileSystem::new_with_prefix(folder);
                let store = store.map_err(|error| explain(address, &error))?;
                (Arc::new(store.with_fsync(true)), Path::default())
            }
        };
        Ok(Self { address: address.clone(), store, prefix, runtime })
    }

    fn path(&self, name: &str) -> Path {
        name.split('/').fold(self.prefix.clone(), |path, part| path.join(part))
    }

    fn wait<T>(&self, call: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        self.runtime.block_on(call).map_err(|error| explain(&self.address, &error))
    }

    /// Tests stop the program before each change to a remote, as they do before one to a disk.
    fn change<T>(&self, call: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        disk::boundary("write").doing("write to it", &self.address)?;
        self.wait(call)
    }

    /// All that is in `folder`, at any depth.
    pub fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let objects: Vec<_> =
            self.wait(async { self.store.list(Some(&self.path(folder))).try_collect().await })?;
        let listed = objects.iter().map(|object| Listed {
            name: Path::from_iter(object.location.parts().skip(self.prefix.parts().count())).into(),
            size: object.size,
            written: object.last_modified.timestamp(),
        });
        Ok(listed.collect())
    }

    /// `None` if there is no such object. A failure in reading has an [`Error`] inside it.
    pub fn open(&self, name: &str) -> Result<Option<impl Read>> {
        let got = self.wait(async { unless_missing(self.store.get(&self.path(name)).await) })?;
        Ok(got.map(|got| {
            let mut stream = got.into_stream();
            let next = move || self.wait(stream.try_next()).map_err(io::Error::other);
            Download { next, chunk: None }
        }))
    }

    /// The object appears, whole, at [`Upload::finish`].
    pub fn create(&self, name: &str) -> Upload<'_> {
        Upload { storage: self, path: self.path(name), buffer: Vec::new(), parts: None }
    }

    /// Does nothing if there is such an object.
    pub fn put_unless_taken(&self, name: &str, bytes: Vec<u8>) -> Result<()> {
        use object_store::Error::{AlreadyExists, Precondition};
        self.change(async {
            match self.store.put_opts(&self.path(name), bytes.into(), PutMode::Create.into()).await
            {
                Ok(_) | Err(AlreadyExists { .. } | Precondition { .. }) => Ok(()),
                Err(error) => Err(error),
            }
        })
    }

    /// One that is already gone is no error.
    pub fn remove<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<()> {
        let paths: Vec<_> = names.into_iter().map(|name| Ok(self.path(name))).collect();
        if paths.is_empty() {
            return Ok(());
        }
        self.change(async {
            let removals = self.store.delete_stream(stream::iter(paths).boxed());
            removals.map(unless_missing).try_for_each(async |_| Ok(())).await
        })
    }
}

fn open_bucket(address: &Address, name: &str, runtime: &Runtime) -> Result<AmazonS3> {
    // This fails only if it has been done already.
    #[allow(
        deprecated,
        reason = "the other provider takes minutes to build, and TLS only carries what is encrypted"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // The next turn tries again, so nobody should wait long for a server that is down.
    let retry_timeout = Duration::from_secs(10);
    let bucket = AmazonS3Builder::from_env()
        .with_bucket_name(name)
        .with_retry(RetryConfig { max_retries: 3, retry_timeout, ..RetryConfig::default() })
        .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "1h")
        .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::ReadTimeout), SILENCE)
        // Only an endpoint that the user has named can be plain HTTP, and all that is sent is encrypted.
        .with_allow_http(true)
        .build()
        .map_err(|error| {
            Error::new(ErrorCode::BadSettings, format!("{address}: {error}"))
                .hint("check the variables that start with AWS_")
        })?;
    runtime.block_on(bucket.credentials().get_credential()).map_err(|error| {
        let why = format!("{address}: there are no credentials for it ({})", root_cause(&error));
        Error::new(ErrorCode::RemoteDenied, why)
            .hint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give the machine a role")
            .hint(r#"for a profile: eval "$(aws configure export-credentials --format env)""#)
    })?;
    Ok(bucket)
}

fn unless_missing<T>(outcome: object_store::Result<T>) -> object_store::Result<Option<T>> {
    match outcome {
        Err(error @ object_store::Error::NotFound { .. }) if !lacks_bucket(&error) => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// S3 answers with 404 for a bucket as for an object, and tells them apart only in the body.
fn lacks_bucket(error: &object_store::Error) -> bool {
    error.to_string().contains("NoSuchBucket")
}

fn explain(address: &Address, error: &object_store::Error) -> Error {
    let (cause, whole) = (root_cause(error), error.to_string());
    let (code, why, hint) = match address {
        Address::Folder(_) => {
            (ErrorCode::Io, cause, "remove the cause, then run the command again")
        }
        _ if lacks_bucket(error) => (
            ErrorCode::RemoteMissing,
            "there is no such bucket".to_owned(),
            "create it, or check the URL and AWS_ENDPOINT_URL",
        ),
        _ if ["401 Unauthorized", "403 Forbidden"].iter().any(|status| whole.contains(status)) => (
            ErrorCode::RemoteDenied,
            format!("the credentials were refused ({cause})"),
            "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they may list, read, write and delete there",
        ),
        _ => (
            ErrorCode::RemoteUnreachable,
            format!("it cannot be reached ({cause})"),
            "check the network, AWS_ENDPOINT_URL and AWS_REGION, then run the command again",
        ),
    };
    Error::new(code, format!("{address}: {why}")).hint(hint)
}

/// The innermost cause, or the code that a server has given in its XML.
fn root_cause(error: &dyn std::error::Error) -> String {
    if let Some(source) = error.source() {
        return root_cause(source);
    }
    let text = error.to_string();
    let code = text.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>"));
    crate::text::label(code.map_or(&text, |(code, _)| code))
}

struct Download<F, B> {
    next: F,
    chunk: Option<io::Cursor<B>>,
}

impl<F: FnMut() -> io::Result<Option<B>>, B: AsRef<[u8]>> Read for Download<F, B> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let length = self.chunk.as_mut().map_or(Ok(0), |chunk| chunk.read(buffer))?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let Some(chunk) = (self.next)()? else { return Ok(0) };
            self.chunk = Some(io::Cursor::new(chunk));
        }
    }
}

pub struct Upload<'a> {
    storage: &'a Storage,
    path: Path,
    buffer: Vec<u8>,
    parts: Option<Box<dyn MultipartUpload>>,
}

impl Upload<'_> {
    fn send_part(&mut self, length: usize) -> Result<()> {
        let storage = self.storage;
        let parts = match &mut self.parts {
            Some(parts) => parts,
            none => none.insert(storage.change(storage.store.put_multipart(&self.path))?),
        };
        let rest = self.buffer.split_off(length);
        let part = mem::replace(&mut self.buffer, rest);
        storage.change(async { parts.put_part(part.into()).await })
    }

    pub fn finish(mut self) -> Result<()> {
        let storage = self.storage;
        if self.parts.is_some() {
            self.send_part(self.buffer.len())?;
        }
        match &mut self.parts {
            Some(parts) => storage.change(parts.complete())?,
            None => {
                storage.change(storage.store.put(&self.path, mem::take(&mut self.buffer).into()))?
            }
        };
        self.parts = None;
        Ok(())
    }
}

impl Write for Upload<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.buffer.extend_from_slice(bytes);
        // Some providers want all parts but the last to be of one size.
        while self.buffer.len() > PART_SIZE {
            self.send_part(PART_SIZE).map_err(io::Error::other)?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Upload<'_> {
    fn drop(&mut self) {
        // Parts that stay are in no listing, and only cost storage.
        if let Some(mut parts) = self.parts.take() {
            let _ = self.storage.wait(parts.abort());
        }
    }
}
