//! Where a remote is.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use url::Url;

use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Address {
    Bucket { name: String, prefix: object_store::path::Path },
    Folder(PathBuf),
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refusal = |why: &str| {
            Error::usage(format!("that is not the URL of a remote: {why}"))
                .hint("write s3://bucket/prefix, or file:///folder with the folder's whole path")
        };
        let url = Url::parse(text.trim()).map_err(|_| refusal("it has no s3:// or file://"))?;
        // The URL is shown in messages, and kept unencrypted.
        if !url.username().is_empty() || url.password().is_some() {
            return Err(refusal(
                "credentials belong in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY",
            ));
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err(refusal("write %3F for a `?` in it, and %23 for a `#`"));
        }
        match (url.scheme(), url.host_str()) {
            ("s3", Some(name)) if url.port().is_none() => {
                let prefix = object_store::path::Path::from_url_path(url.path());
                let prefix = prefix.map_err(|_| refusal("its prefix has an empty or odd part"))?;
                Ok(Self::Bucket { name: name.to_owned(), prefix })
            }
            ("s3", None) => Err(refusal("it names no bucket")),
            ("s3" | "http" | "https", _) => {
                Err(refusal("the address of a server belongs in AWS_ENDPOINT_URL"))
            }
            ("file", _) => match url.to_file_path() {
                Ok(folder) => Ok(Self::Folder(folder.components().collect())),
                Err(()) => Err(refusal("a folder's path starts after file:// with a third slash")),
            },
            _ => Err(refusal("only s3 and file are known")),
        }
    }
}

impl Address {
    /// What a user types for it. As it is shown, it has no escapes.
    pub fn to_type(&self) -> String {
        self.to_string().replace('%', "%25").replace('?', "%3F").replace('#', "%23")
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bucket { name, prefix } if prefix.is_root() => write!(f, "s3://{name}"),
            Self::Bucket { name, prefix } => write!(f, "s3://{name}/{prefix}"),
            Self::Folder(folder) => write!(f, "file://{}", folder.display()),
        }
    }
}

#[cfg(all(test, unix))]
#[allow(clippy::unwrap_used, reason = "a test fails by panicking")]
mod tests {
    use super::Address;

    #[test]
    fn spellings_of_one_place_are_one_address() {
        for (typed, shown) in [
            ("s3://bucket", "s3://bucket"),
            ("S3://bucket/", "s3://bucket"),
            (" s3://bucket/a/b/\r\n", "s3://bucket/a/b"),
            ("file:///mnt/my disk/", "file:///mnt/my disk"),
            ("file://localhost/mnt/my%20disk", "file:///mnt/my disk"),
            ("file:///mnt/c%23%3F%2541", "file:///mnt/c#?%41"),
            ("s3://bucket/c%23", "s3://bucket/c#"),
        ] {
            let address = typed.parse::<Address>().unwrap();
            assert_eq!(address.to_string(), shown);
            assert_eq!(address.to_type().parse::<Address>().unwrap(), address);
        }
    }

    #[test]
    fn a_refusal_names_the_cause_and_repeats_no_secret() {
        for (typed, cause) in [
            ("/mnt/backup", "no s3:// or file://"),
            ("file://backup/ckpt", "third slash"),
            ("s3://id:hunter2@bucket", "AWS_ACCESS_KEY_ID"),
            ("https://example.com/bucket", "AWS_ENDPOINT_URL"),
            ("s3://example.com:9000/bucket", "AWS_ENDPOINT_URL"),
            ("s3:///prefix", "no bucket"),
            ("file:///a#b", "%23"),
            ("gs://bucket", "only s3 and file"),
        ] {
            let message = typed.parse::<Address>().unwrap_err().to_string();
            assert!(message.contains(cause) && !message.contains("hunter2"), "{typed}: {message}");
        }
    }
}
