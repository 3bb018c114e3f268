//! Choosing a proxy, and sending plain HTTP through one.
//!
//! ureq reaches every address through a CONNECT tunnel, which most proxies allow to port 443 alone. Plain HTTP should
//! go to the proxy itself, with the whole address in the request line (RFC 9112, section 3.2.2).

use std::net::IpAddr;

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, DefaultConnector, NextTimeout, Transport,
};
use ureq::{Agent, Error, Proxy, ProxyProtocol};

/// The proxy that the environment names for `uri`.
pub(super) fn for_address(uri: &Uri, has_secret: bool) -> Option<Proxy> {
    let any = Proxy::try_from_env().filter(|proxy| !proxy.is_no_proxy(uri))?;
    choose(uri, has_secret, any, &|name| std::env::var(name).ok())
}

fn choose(
    uri: &Uri,
    has_secret: bool,
    any: Proxy,
    variable: &dyn Fn(&str) -> Option<String>,
) -> Option<Proxy> {
    let host = uri.host()?.trim_matches(['[', ']']);
    if host == "localhost" || host.parse::<IpAddr>().is_ok_and(|it| it.is_loopback()) {
        return None;
    }
    if uri.scheme_str() == Some("https") {
        return Some(any);
    }
    // A proxy is another host, and reads all that is not inside TLS.
    let names = ["http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];
    let mut named = names
        .into_iter()
        .filter(|_| !has_secret)
        .filter_map(variable);
    named.find_map(|address| Proxy::new(&address).ok())
}

pub(super) fn agent(config: Config) -> Agent {
    Agent::with_parts(config, Forwarding::default(), DefaultResolver::default())
}

#[derive(Debug, Default)]
struct Forwarding(DefaultConnector);

impl Connector for Forwarding {
    type Out = Box<dyn Transport>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        chained: Option<()>,
    ) -> Result<Option<Self::Out>, Error> {
        let forwards = |proxy: &&Proxy| {
            matches!(proxy.protocol(), ProxyProtocol::Http | ProxyProtocol::Https)
                && !details.needs_tls()
                && !proxy.is_no_proxy(details.uri)
        };
        let Some(proxy) = details.config.proxy().filter(forwards) else {
            return self.0.connect(details, chained);
        };
        let tls = details.config.tls_config().clone();
        let direct = Agent::config_builder().proxy(None).tls_config(tls).build();
        let to_proxy = ConnectionDetails {
            uri: proxy.uri(),
            addrs: details
                .resolver
                .resolve(proxy.uri(), &direct, details.timeout)?,
            config: &direct,
            current_time: details.current_time.clone(),
            run_connector: details.run_connector.clone(),
            register_shutdown: details.register_shutdown.clone(),
            ..*details
        };
        let authority = details.uri.authority().map_or("", |it| it.as_str());
        let credentials = proxy.username().map(|user| {
            let password = proxy.password().unwrap_or_default();
            let value = super::http::basic(format!("{user}:{password}").as_bytes());
            format!("Proxy-Authorization: {value}\r\n")
        });
        Ok(self.0.connect(&to_proxy, chained)?.map(|proxy| {
            Box::new(Forwarded {
                proxy,
                origin: format!(
                    "http://{}",
                    authority.rsplit('@').next().unwrap_or_default()
                ),
                header: credentials.unwrap_or_default(),
                starts_request: true,
            }) as Self::Out
        }))
    }
}

/// A connection to a proxy, on which each request's head is amended.
#[derive(Debug)]
struct Forwarded {
    proxy: Box<dyn Transport>,
    origin: String,
    header: String,
    /// Whether nothing was sent since the last answer.
    starts_request: bool,
}

impl Transport for Forwarded {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.proxy.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), Error> {
        if !std::mem::take(&mut self.starts_request) {
            return self.proxy.transmit_output(amount, timeout);
        }
        let output = self.proxy.buffers().output();
        let (sent, room) = (&output[..amount], output.len());
        let after = |byte| {
            sent.iter()
                .position(|&it| it == byte)
                .map_or(amount, |at| at + 1)
        };
        let (target, headers) = (after(b' '), after(b'\n'));
        let (origin, header) = (self.origin.as_bytes(), self.header.as_bytes());
        let parts = [
            &sent[..target],
            origin,
            &sent[target..headers],
            header,
            &sent[headers..],
        ];
        parts.concat().chunks(room).try_for_each(|chunk| {
            self.proxy.buffers().output()[..chunk.len()].copy_from_slice(chunk);
            self.proxy.transmit_output(chunk.len(), timeout)
        })
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, Error> {
        self.starts_request = true;
        self.proxy.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.proxy.is_open()
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Read, Write};
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn each_scheme_has_its_own_variable_and_secrets_stay_out_of_the_clear() {
        let port = |address: &str, has_secret, name: &str| {
            let variable = |asked: &str| (asked == name).then(|| "http://127.0.0.1:2".into());
            let any = Proxy::new("http://127.0.0.1:1").unwrap();
            choose(&address.parse().unwrap(), has_secret, any, &variable).map(|it| it.port())
        };
        assert_eq!(port("http://cache.example", false, "http_proxy"), Some(2));
        assert_eq!(port("http://cache.example", false, "HTTPS_PROXY"), None);
        assert_eq!(port("http://cache.example", true, "http_proxy"), None);
        assert_eq!(port("https://cache.example", true, "HTTPS_PROXY"), Some(1));
        assert_eq!(port("http://[::1]:80", false, "http_proxy"), None);
    }

    #[test]
    fn plain_http_is_forwarded_on_one_connection() {
        let [proxy, server] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let address = format!("http://{}/team/key", server.local_addr().unwrap());
        let named = format!("http://me:p%40ss@{}", proxy.local_addr().unwrap());
        let heads = std::thread::spawn(move || {
            let mut stream = BufReader::new(proxy.accept().unwrap().0);
            [300_000, 0].map(|length| {
                let lines = stream.by_ref().lines().map(Result::unwrap);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                let mut body = vec![0; length];
                stream.read_exact(&mut body).unwrap();
                assert!(body.iter().all(|&byte| byte == b' '));
                let answer = b"HTTP/1.1 204 Fine\r\n\r\n";
                stream.get_mut().write_all(answer).unwrap();
                head
            })
        });
        let config = Agent::config_builder().proxy(Proxy::new(&named).ok());
        let limit = Some(std::time::Duration::from_secs(60));
        let agent = agent(config.timeout_global(limit).build());
        agent.put(&address).send(&[b' '; 300_000][..]).unwrap();
        agent.get(&address).call().unwrap();
        for (head, method) in heads.join().unwrap().iter().zip(["PUT", "GET"]) {
            assert_eq!(head[0], format!("{method} {address} HTTP/1.1"));
            assert_eq!(head[1], "Proxy-Authorization: Basic bWU6cEBzcw==");
        }
    }
}
