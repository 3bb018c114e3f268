//! GET and PUT of entries, as `ADDRESS/KEY`.
//!
//! A fault is put in our own words. The client's and the server's may quote the address, or echo the token.

use std::io::{self, Read};
use std::path::Path;
use std::time::Duration;

use base64::Engine as _;
use percent_encoding::percent_decode_str;
use ureq::config::RedirectAuthHeaders;
use ureq::http::{HeaderValue, Response, StatusCode, Uri};
use ureq::tls::{PemItem, RootCerts, TlsConfig, TlsConfigBuilder};
use ureq::{Agent, Body, Error, RequestBuilder};

use super::entry::{MAGIC, MAX_ENTRY_BYTES};
use super::{Digest, RemoteOptions, proxy};

const MAX_REDIRECTS: u32 = 5;
/// How much of an answer that we have no use for is read, so that its connection can serve again.
const MAX_DRAINED_BYTES: u64 = 16 << 10;

/// Why a request came to nothing.
pub(super) struct Fault {
    pub cause: String,
    /// If the server is only busy, how long it asks us to wait. Zero if it does not say.
    pub retry_after: Option<Duration>,
}

impl From<String> for Fault {
    fn from(cause: String) -> Self {
        Self {
            cause,
            retry_after: None,
        }
    }
}

pub(super) struct Server {
    agent: Agent,
    /// What goes before a key, and the query that goes after it.
    address: (String, String),
    authorization: Option<HeaderValue>,
}

impl Server {
    pub fn new(options: &RemoteOptions) -> Result<Self, String> {
        let uri = options
            .url
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = uri.ok_or("that is not an http:// or https:// address")?;
        let secure = uri.scheme_str() == Some("https");
        let authority = uri.authority().map_or("", |authority| authority.as_str());
        let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
        let scheme = if secure { "https" } else { "http" };
        let base = format!("{scheme}://{host}{}/", uri.path().trim_end_matches('/'));
        let query = uri
            .query()
            .map(|query| format!("?{query}"))
            .unwrap_or_default();
        let authorization = match (&options.token, user) {
            (Some(token), _) => Some(format!("Bearer {token}")),
            (None, "") => None,
            (None, _) => {
                let pair = if user.contains(':') {
                    user.into()
                } else {
                    format!("{user}:")
                };
                Some(basic(&percent_decode_str(&pair).collect::<Vec<u8>>()))
            }
        };
        let authorization = authorization.map(|value| HeaderValue::from_str(&value));
        let mut authorization = authorization
            .transpose()
            .map_err(|_| "the token has a character that HTTP forbids")?;
        authorization
            .iter_mut()
            .for_each(|value| value.set_sensitive(true));

        let has_secret = authorization.is_some() || !query.is_empty();
        let tls = with_cryptography(TlsConfig::builder());
        let has_tls = tls.is_some();
        if secure && !has_tls {
            return Err(
                "HTTPS needs an x86-64 processor with AVX2 and ADX, or an AArch64 one with AES and SHA-2".into()
            );
        }
        let roots = options
            .certificates
            .as_deref()
            .map_or(Ok(RootCerts::WebPki), read_certificates)?;
        let config = Agent::config_builder()
            .http_status_as_error(false)
            .timeout_global(Some(options.timeout))
            .https_only(secure)
            .max_redirects(if has_tls { MAX_REDIRECTS } else { 0 })
            .redirect_auth_headers(RedirectAuthHeaders::Never)
            .proxy(proxy::for_address(&uri, has_secret))
            .max_idle_connections(64)
            .max_idle_connections_per_host(64)
            .user_agent(concat!("shaderpipe/", env!("CARGO_PKG_VERSION")))
            .tls_config(
                tls.unwrap_or_else(TlsConfig::builder)
                    .root_certs(roots)
                    .build(),
            );
        Ok(Self {
            agent: proxy::agent(config.build()),
            address: (base, query),
            authorization,
        })
    }

    /// One flat folder, since WebDAV servers differ on whether a PUT creates any.
    fn address_of(&self, key: &Digest) -> String {
        format!("{}{}{}", self.address.0, key.hex(), self.address.1)
    }

    fn authorized<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        match &self.authorization {
            Some(value) => request.header("Authorization", value),
            None => request,
        }
    }

    /// What the server holds under `key`. Reading stops early if it does not start like an entry.
    pub fn get(&self, key: &Digest) -> Result<Option<Vec<u8>>, Fault> {
        let response = self
            .authorized(self.agent.get(self.address_of(key)))
            .call()
            .map_err(describe)?;
        match response.status() {
            StatusCode::OK => {}
            // S3 and its like forbid a missing key to whoever may not list the keys.
            StatusCode::NOT_FOUND
            | StatusCode::GONE
            | StatusCode::NO_CONTENT
            | StatusCode::FORBIDDEN => {
                drain(response);
                return Ok(None);
            }
            _ => return Err(self.refusal(response)),
        }
        let mut body = response.into_body().into_reader();
        let mut file = Vec::new();
        let mut read = |most, file: &mut Vec<u8>| {
            body.by_ref()
                .take(most)
                .read_to_end(file)
                .map_err(|e| describe(e.into()))
        };
        read(MAGIC.len() as u64, &mut file)?;
        if file == MAGIC {
            read(MAX_ENTRY_BYTES, &mut file)?;
        }
        Ok(Some(file))
    }

    pub fn put(&self, key: &Digest, file: &[u8]) -> Result<(), Fault> {
        // A client turns a redirected PUT into a GET, which would look like success.
        let request = self
            .agent
            .put(self.address_of(key))
            .config()
            .max_redirects(0)
            .build();
        let response = self
            .authorized(request)
            .content_type("application/octet-stream")
            .send(file)
            .map_err(describe)?;
        if !response.status().is_success() {
            return Err(self.refusal(response));
        }
        drain(response);
        Ok(())
    }

    fn refusal(&self, response: Response<Body>) -> Fault {
        let status = response.status();
        let is_busy = matches!(
            status,
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE
        );
        let asked = response.headers().get("Retry-After");
        let seconds: Option<u32> = asked.and_then(|value| value.to_str().ok()?.parse().ok());
        drain(response);
        let hint = match (status, &self.authorization) {
            (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN, None) => {
                " (SHADERPIPE_REMOTE_TOKEN is not set)"
            }
            _ => "",
        };
        Fault {
            cause: format!("it answered {status}{hint}"),
            retry_after: is_busy.then(|| Duration::from_secs(seconds.unwrap_or(0).into())),
        }
    }
}

/// The value of a header that gives `USER:PASSWORD`.
pub(super) fn basic(pair: &[u8]) -> String {
    format!("Basic {}", base64::prelude::BASE64_STANDARD.encode(pair))
}

fn drain(response: Response<Body>) {
    let body = response.into_body().into_reader();
    let _ = io::copy(&mut body.take(MAX_DRAINED_BYTES), &mut io::sink());
}

fn describe(error: Error) -> String {
    let tls = |cause: &dyn std::fmt::Display| format!("TLS failed: {cause}");
    match error {
        Error::Timeout(_) => "it did not answer in time".into(),
        Error::HostNotFound => "its host was not found".into(),
        Error::Rustls(cause) => tls(&cause),
        // How a failed handshake arrives.
        Error::Io(cause) if cause.kind() == io::ErrorKind::InvalidData => tls(&cause),
        Error::Io(cause) => format!("the connection failed: {cause}"),
        Error::ConnectionFailed | Error::ConnectProxyFailed(_) | Error::InvalidProxyUrl => {
            "the connection failed".into()
        }
        Error::RequireHttpsOnly(_) => "it redirects from HTTPS to HTTP".into(),
        Error::RedirectFailed | Error::TooManyRedirects | Error::BadUri(_) => {
            "its redirects lead nowhere".into()
        }
        _ => "its answer is not HTTP".into(),
    }
}

/// An address without its user, password and query.
pub(super) fn without_secrets(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + 3));
    let (before_query, query) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
    // Either a password holds a `?` or the query an `@`: neither side is safe to show.
    let shown = if query.contains('@') {
        "..."
    } else {
        before_query.rsplit('@').next().unwrap_or_default()
    };
    format!("{scheme}{shown}")
}

fn read_certificates(path: &Path) -> Result<RootCerts, String> {
    let text = crate::files::read_text(path).map_err(|error| error.to_string())?;
    let items = ureq::tls::parse_pem(text.as_bytes()).map_while(Result::ok);
    let found: Vec<_> = items
        .filter_map(|item| {
            if let PemItem::Certificate(one) = item {
                Some(one)
            } else {
                None
            }
        })
        .collect();
    if found.is_empty() {
        return Err(format!("{} holds no PEM certificate", path.display()));
    }
    Ok(RootCerts::new_with_certs(&found))
}

/// Graviola needs no C compiler, but panics on a processor that lacks its instructions.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
fn with_cryptography(tls: TlsConfigBuilder) -> Option<TlsConfigBuilder> {
    #[cfg(target_arch = "x86_64")]
    let supported = {
        use std::arch::is_x86_feature_detected as has;
        has!("adx")
            && has!("aes")
            && has!("avx2")
            && has!("bmi1")
            && has!("bmi2")
            && has!("pclmulqdq")
    };
    #[cfg(target_arch = "aarch64")]
    let supported = {
        use std::arch::is_aarch64_feature_detected as has;
        has!("aes") && has!("neon") && has!("pmull") && has!("sha2")
    };
    supported
        .then(|| tls.unversioned_rustls_crypto_provider(rustls_graviola::default_provider().into()))
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn with_cryptography(_: TlsConfigBuilder) -> Option<TlsConfigBuilder> {
    None
}
