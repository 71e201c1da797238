//! Connecting to S3, and saying why a request failed.

use std::env;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::{ClientConfigKey, ObjectStore, RetryConfig};
use tokio::runtime::Runtime;

use super::address::Address;
use crate::error::{Error, ErrorCode, Result};
use crate::sys;

/// How many requests are under way at once. Each upload holds one part in memory.
pub const REQUESTS: usize = 8;
/// The least that S3 takes for a part. What is larger goes up in parts of this size.
pub const PART_SIZE: usize = 5 << 20;

/// A server that sends nothing for this long is asked again.
const SILENCE: Duration = Duration::from_secs(30);
/// In bytes a second: 200 kbit/s.
const SLOWEST_UPLINK: usize = 25_000;
/// A server is silent until it has all of an upload, which shares the uplink with the other requests.
const UPLOAD_TIME: Duration = Duration::from_secs((REQUESTS * PART_SIZE / SLOWEST_UPLINK) as u64);
/// For one request, with its retries.
const LONGEST: Duration = Duration::from_secs(3600);
const RETRIES: usize = 3;

const EXPORT_PROFILE: &str =
    r#"for a profile: eval "$(aws configure export-credentials --format env)""#;

/// Words in a failure that show its cause.
struct Sign {
    words: &'static [&'static str],
    code: ErrorCode,
    why: &'static str,
    hint: &'static str,
}

/// The first that fits is taken, so a server's own code comes before its status.
const SIGNS: [Sign; 7] = [
    Sign {
        words: &[NO_BUCKET],
        code: ErrorCode::RemoteMissing,
        why: "there is no such bucket",
        hint: "create it, or check the URL and AWS_ENDPOINT_URL",
    },
    Sign {
        words: &["ExpiredToken", "TokenRefreshRequired", "InvalidToken"],
        code: ErrorCode::RemoteDenied,
        why: "the session's token has expired, or is not valid",
        hint: "log in again, and set AWS_SESSION_TOKEN and the keys anew",
    },
    Sign {
        words: &["RequestTimeTooSkewed"],
        code: ErrorCode::RemoteDenied,
        why: "this machine's clock is too far from the server's",
        hint: "set the clock, then run the command again",
    },
    Sign {
        words: &["AuthorizationHeaderMalformed", "PermanentRedirect", "Received redirect"],
        code: ErrorCode::BadSettings,
        why: "the bucket is in another region",
        hint: "set AWS_REGION to the bucket's",
    },
    Sign {
        words: &["401 Unauthorized", "403 Forbidden"],
        code: ErrorCode::RemoteDenied,
        why: "the credentials were refused",
        hint: "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and that they may list, read, write and delete there",
    },
    Sign {
        words: &["No CA certificates", "UnknownIssuer"],
        code: ErrorCode::RemoteUnreachable,
        why: "this machine has no certificate to check the server's by",
        hint: "install ca-certificates, or set SSL_CERT_FILE to a file of them",
    },
    Sign {
        words: &["non-2xx status"],
        code: ErrorCode::RemoteUnreachable,
        why: "the server answered with an error",
        hint: "run the command again; if it fails the same way, look that error up for your provider",
    },
];

const UNREACHABLE: Sign = Sign {
    words: &[],
    code: ErrorCode::RemoteUnreachable,
    why: "it cannot be reached",
    hint: "check the network, AWS_ENDPOINT_URL and AWS_REGION, then run the command again",
};

const MISCONFIGURED: Sign = Sign {
    words: &[],
    code: ErrorCode::BadSettings,
    why: "its settings cannot be used",
    hint: "check the variables that start with AWS_",
};

/// S3 answers with 404 for a bucket as for an object, and tells them apart only in the body.
pub const NO_BUCKET: &str = "NoSuchBucket";

/// Two ways to one place, since a client has one time-out for all of its requests.
pub struct Clients {
    pub requests: Arc<dyn ObjectStore>,
    pub uploads: Arc<dyn ObjectStore>,
}

pub fn connect(address: &Address, bucket: &str, runtime: &Runtime) -> Result<Clients> {
    // This fails only if it has been done already.
    #[allow(
        deprecated,
        reason = "the other provider takes minutes to build, and TLS only carries what is encrypted"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let from_env = configured_by_variables();
    refuse_profile(address, &from_env)?;
    let client_option = |builder: AmazonS3Builder, key, time: Duration| {
        builder.with_config(AmazonS3ConfigKey::Client(key), format!("{}s", time.as_secs()))
    };
    let retry = RetryConfig { max_retries: RETRIES, retry_timeout: LONGEST, ..Default::default() };
    // Only an endpoint that the user has named can be plain HTTP, and all that is sent is encrypted.
    let mut builder = from_env.with_bucket_name(bucket).with_retry(retry).with_allow_http(true);
    if needs_no_certificates(&builder) {
        let key = AmazonS3ConfigKey::Client(ClientConfigKey::NoSystemCertificates);
        builder = builder.with_config(key, "true");
    }
    let builder = client_option(builder, ClientConfigKey::Timeout, LONGEST);
    let build = |builder, silence| {
        let built = client_option(builder, ClientConfigKey::ReadTimeout, silence).build();
        built.map_err(|error| explain_or(&MISCONFIGURED, address, &error))
    };

    let requests = build(builder.clone(), SILENCE)?;
    runtime.block_on(requests.credentials().get_credential()).map_err(|error| {
        let why = format!("{address}: there are no credentials for it ({})", root_cause(&error));
        Error::new(ErrorCode::RemoteDenied, why)
            .hint("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or give the machine a role")
            .hint(EXPORT_PROFILE)
    })?;
    let uploads = build(builder.with_credentials(requests.credentials().clone()), UPLOAD_TIME)?;
    Ok(Clients { requests: Arc::new(requests), uploads: Arc::new(uploads) })
}

/// The library's own way would take an empty variable for a key or a server.
fn configured_by_variables() -> AmazonS3Builder {
    let mut builder = AmazonS3Builder::new();
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if name.starts_with("AWS_")
            && let Ok(key) = name.to_ascii_lowercase().parse()
            && let Some(value) = sys::text_variable(&name)
        {
            builder = builder.with_config(key, value);
        }
    }
    builder
}

fn has_keys(builder: &AmazonS3Builder) -> bool {
    builder.get_config_value(&AmazonS3ConfigKey::AccessKeyId).is_some()
}

/// The library fails on a machine that has none, even if it is to speak only plain HTTP.
fn needs_no_certificates(builder: &AmazonS3Builder) -> bool {
    let endpoint = builder.get_config_value(&AmazonS3ConfigKey::Endpoint);
    has_keys(builder) && endpoint.is_some_and(|endpoint| endpoint.starts_with("http://"))
}

/// The library reads no profile. It would go on to the machine's role, which may be another account's.
fn refuse_profile(address: &Address, from_env: &AmazonS3Builder) -> Result<()> {
    if has_keys(from_env) || sys::variable("AWS_PROFILE").is_none() {
        return Ok(());
    }
    let why =
        format!("{address}: AWS_PROFILE is set, and ckpt takes no credentials from a profile");
    Err(Error::new(ErrorCode::RemoteDenied, why)
        .hint(EXPORT_PROFILE)
        .hint("to use the machine's role, unset AWS_PROFILE"))
}

pub fn explain(address: &Address, error: &object_store::Error) -> Error {
    explain_or(&UNREACHABLE, address, error)
}

fn explain_or(otherwise: &Sign, address: &Address, error: &object_store::Error) -> Error {
    let cause = root_cause(error);
    let whole = format!("{error} {cause}");
    let fits = |sign: &&Sign| sign.words.iter().any(|words| whole.contains(words));
    let Sign { code, why, hint, .. } = SIGNS.iter().find(fits).unwrap_or(otherwise);
    Error::new(*code, format!("{address}: {why} ({cause})")).hint(*hint)
}

/// The innermost cause, or the code that a server has given in its XML.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    if let Some(source) = error.source() {
        return root_cause(source);
    }
    let text = error.to_string();
    let code = text.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>"));
    crate::text::label(code.map_or(&text, |(code, _)| code))
}
