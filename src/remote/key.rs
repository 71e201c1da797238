//! The secret that everything on a remote is encrypted with.

use std::io::{self, Read, Write};
use std::iter;

use age::secrecy::ExposeSecret;
use age::stream::StreamWriter;
use age::x25519::Identity;
use age::{DecryptError, Decryptor, Encryptor};

#[derive(Clone)]
pub struct Key(Identity);

impl Key {
    /// It is of the kind that every version of `age` reads. Breaking that with a quantum computer takes
    /// the public half, which is never stored or sent.
    #[allow(deprecated, reason = "see above")]
    pub fn generate() -> Self {
        Self(Identity::generate())
    }

    /// `text` is a key, or a whole file as `age-keygen` writes it.
    pub fn find_in(text: &str) -> Option<Self> {
        let mut words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
        words.find_map(|word| word.parse().ok()).map(Self)
    }

    pub fn reveal(&self) -> String {
        self.0.to_string().expose_secret().to_owned()
    }

    /// Stands for `text` where others can read it. Nobody without the key can tell what it stands for.
    pub fn disguise(&self, text: &str) -> String {
        let key = blake3::derive_key("ckpt remote 1: names", self.reveal().as_bytes());
        blake3::keyed_hash(&key, text.as_bytes()).to_hex()[..32].to_owned()
    }

    pub fn encrypt_to<W: Write>(&self, sink: W) -> io::Result<StreamWriter<W>> {
        let recipient = self.0.to_public();
        let encryptor = Encryptor::with_recipients(iter::once(&recipient as _));
        encryptor.map_err(io::Error::other)?.wrap_output(sink)
    }

    /// Reading fails at the first block that is not as it was written, and if the end is missing.
    pub fn decrypt_from<R: Read>(&self, source: R) -> Result<impl Read + use<R>, DecryptError> {
        Decryptor::new(source)?.decrypt(iter::once(&self.0 as _))
    }
}
