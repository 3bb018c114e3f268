//! The remote tier, against nginx and against servers that misbehave. All listen on loopback, started here.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fs, thread};

use shaderpipe_testkit::tools::{find, require, skip};

use crate::support::{Project, files_in};

const TOKEN: &str = "s3cr3t-t0ken";

fn client(shaders: u32, url: &str) -> Project {
    let mut project = Project::with_shaders(shaders);
    project.set("SHADERPIPE_REMOTE_CACHE", url);
    project.set("SHADERPIPE_REMOTE_TOKEN", TOKEN);
    project
}

/// nginx with WebDAV, which wants the token.
struct Nginx {
    process: Child,
    home: Project,
    url: String,
}

impl Nginx {
    fn start(secure: bool) -> Option<Self> {
        let Some(program) =
            find("nginx").or(Some(PathBuf::from("/usr/sbin/nginx")).filter(|path| path.exists()))
        else {
            skip("nginx");
            return None;
        };
        let home = Project::with_shaders(0);
        fs::create_dir_all(home.path("www/team")).unwrap();
        if secure {
            require(&["openssl"]).then(|| make_certificates(&home))?;
        }
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let tls = if secure {
            " ssl; ssl_certificate server.pem; ssl_certificate_key server.key"
        } else {
            ""
        };
        let settings = include_str!("data/nginx.conf")
            .replace("PORT", &format!("{port}{tls}"))
            .replace("TOKEN", TOKEN);
        home.write("nginx.conf", settings);
        let mut command = Command::new(program);
        command
            .arg("-p")
            .arg(home.path(""))
            .args(["-c", "nginx.conf", "-e", "stderr"])
            .stdin(Stdio::null());
        let url = format!(
            "{}://127.0.0.1:{port}/team",
            if secure { "https" } else { "http" }
        );
        let mut server = Self {
            process: command.spawn().unwrap(),
            home,
            url,
        };
        while !server.home.path("nginx.pid").exists() {
            assert!(
                server.process.try_wait().unwrap().is_none(),
                "nginx did not start"
            );
            thread::sleep(Duration::from_millis(10));
        }
        Some(server)
    }

    fn entries(&self) -> Vec<PathBuf> {
        let folder = self.home.path("www/team");
        files_in(&folder)
            .into_keys()
            .map(|name| folder.join(name))
            .collect()
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

fn make_certificates(home: &Project) {
    let common = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let server = "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    for own in ["-subj /CN=authority -keyout ca.key -out ca.pem", server] {
        home.finish(
            home.program("openssl")
                .args(common.split(' '))
                .args(own.split_whitespace()),
        )
        .passes();
    }
}

#[test]
fn one_machine_fills_the_cache_for_another() {
    let Some(server) = Nginx::start(false) else {
        return;
    };
    for part in ["1/2", "2/2"] {
        client(6, &server.url)
            .build(&format!("--shard {part}"))
            .passes()
            .missed(3)
            .warns(0);
    }
    assert_eq!(server.entries().len(), 6);
    let other = client(6, &format!("{}/", server.url));
    other
        .build("")
        .passes()
        .missed(0)
        .warns(0)
        .says("6 hits, 0 misses; 6 downloads");
    assert_eq!(other.outputs(), other.right_outputs());
    // What came from the server is now in the folder.
    drop(server);
    other.build("").passes().missed(0).warns(0);
}

#[test]
fn read_only_mode_uploads_nothing() {
    let Some(server) = Nginx::start(false) else {
        return;
    };
    client(2, &server.url).build("").passes();
    let mut reader = client(5, &server.url);
    reader.set("SHADERPIPE_REMOTE_READ_ONLY", "true");
    reader.build("").passes().missed(3).warns(0);
    assert_eq!(server.entries().len(), 2);
}

#[test]
fn a_damaged_entry_on_the_server_is_repaired() {
    let Some(server) = Nginx::start(false) else {
        return;
    };
    client(5, &server.url).build("").passes();
    let entries = server.entries();
    fs::write(&entries[0], &fs::read(&entries[0]).unwrap()[..100]).unwrap();
    fs::copy(&entries[2], &entries[1]).unwrap();
    let other = client(5, &server.url);
    other.build("").passes().missed(2).warns(1);
    assert_eq!(other.outputs(), other.right_outputs());
    client(5, &server.url).build("").passes().missed(0).warns(0);
}

#[test]
fn a_refused_token_is_not_printed() {
    let Some(server) = Nginx::start(false) else {
        return;
    };
    for token in ["wr0ng-t0ken", "wr0ng-t0ken\nHeader: x"] {
        let mut project = client(3, &server.url);
        project.set("SHADERPIPE_REMOTE_TOKEN", token);
        project
            .build("--explain")
            .passes()
            .missed(3)
            .warns(1)
            .does_not_say("wr0ng");
        let written = files_in(&project.path(""))
            .into_values()
            .flatten()
            .collect::<Vec<u8>>();
        assert!(!String::from_utf8_lossy(&written).contains("wr0ng"));
    }
    let mut project = client(3, &server.url);
    project.set("SHADERPIPE_REMOTE_TOKEN", "");
    project
        .build("")
        .passes()
        .warns(1)
        .says("401")
        .says("SHADERPIPE_REMOTE_TOKEN is not set");
    assert!(server.entries().is_empty());
}

#[test]
fn https_works_and_checks_the_certificate() {
    let Some(server) = Nginx::start(true) else {
        return;
    };
    client(3, &server.url)
        .build("")
        .passes()
        .missed(3)
        .warns(1)
        .says("certificate");
    assert!(server.entries().is_empty());
    for misses in [3, 0] {
        let mut project = client(3, &server.url);
        project.set(
            "SHADERPIPE_REMOTE_CA_FILE",
            server.home.path("ca.pem").display(),
        );
        project.build("").passes().missed(misses).warns(0);
    }
}

/// A server that answers as it is told, and keeps the head of each request.
struct Mock {
    url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Mock {
    fn start(
        answer: impl Fn(&str, &mut TcpStream) -> std::io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let (requests, answer) = (Arc::clone(&mock.requests), Arc::new(answer));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (requests, answer) = (Arc::clone(&requests), Arc::clone(&answer));
                thread::spawn(move || {
                    let head = read_request(&stream);
                    requests.lock().unwrap().push(head.clone());
                    answer(&head, &mut stream)
                });
            }
        });
        mock
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream) -> String {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader
        .by_ref()
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let length = head
        .iter()
        .find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let _ = reader.read_exact(&mut vec![0; length.unwrap_or(0)]);
    head.join("\n")
}

fn reply(stream: &mut TcpStream, status: &str, body: &str) -> std::io::Result<()> {
    write!(
        stream,
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

#[track_caller]
fn costs_one_warning(url: &str, cause: &str) {
    let mut project = client(20, url);
    project.set(
        "SHADERPIPE_REMOTE_TIMEOUT",
        if cause.contains("time") || cause.contains("slow") {
            "1"
        } else {
            "60"
        },
    );
    project
        .build("--jobs 2")
        .passes()
        .missed(20)
        .warns(1)
        .says(cause)
        .does_not_say(TOKEN);
    assert_eq!(project.outputs(), project.right_outputs());
}

#[test]
fn a_server_that_is_down_costs_one_warning() {
    // The port stays ours, as the near end of a connection, but nothing listens on it.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let holder = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let address = holder.local_addr().unwrap();
    costs_one_warning(&format!("http://{address}"), "the connection failed");
    costs_one_warning(
        &format!("http://user:{TOKEN}@{address}/x?signature={TOKEN}"),
        &format!("at http://{address}/x is"),
    );
    costs_one_warning(
        &format!("redis://user:{TOKEN}@{address}"),
        "not an http:// or https:// address",
    );
}

#[test]
fn a_slow_server_is_given_up() {
    let silent = Mock::start(|_, stream| stream.read(&mut [0]).map(drop));
    costs_one_warning(&silent.url, "did not answer in time");
    assert!(silent.requests().len() <= 2);

    let dripping = Mock::start(|_, stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\nSHPCACH1")?;
        loop {
            stream.write_all(b"x")?;
            thread::sleep(Duration::from_millis(50));
        }
    });
    costs_one_warning(&dripping.url, "did not answer in time");

    let just_in_time = Mock::start(|head, stream| {
        thread::sleep(Duration::from_millis(300));
        reply(
            stream,
            if head.starts_with("GET") {
                "404 Not Found"
            } else {
                "201 Created"
            },
            "",
        )
    });
    costs_one_warning(&just_in_time.url, "too slow");
    assert!(just_in_time.requests().len() < 20);
}

#[test]
fn a_server_of_garbage_costs_one_warning() {
    costs_one_warning(
        &Mock::start(|head, stream| reply(stream, "200 OK", head)).url,
        "not the entry asked for",
    );
    costs_one_warning(
        &Mock::start(|head, stream| reply(stream, &format!("500 {TOKEN}"), head)).url,
        "500",
    );
    costs_one_warning(
        &Mock::start(|head, stream| stream.write_all(head.as_bytes())).url,
        "is not used",
    );
    costs_one_warning(&Mock::start(|_, _| Ok(())).url, "is not used");
    let endless = Mock::start(|head, stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
        while head.starts_with("GET") {
            stream.write_all(&[7; 4096])?;
        }
        Ok(())
    });
    costs_one_warning(&endless.url, "not the entry asked for");
}

#[test]
fn refused_uploads_leave_downloads_on() {
    let server = Mock::start(|head, stream| {
        reply(
            stream,
            if head.starts_with("GET") {
                "404 No"
            } else {
                "403 No"
            },
            "",
        )
    });
    costs_one_warning(&server.url, "is not updated");
    assert_eq!(
        server
            .requests()
            .iter()
            .filter(|head| head.starts_with("GET"))
            .count(),
        20
    );
}

#[test]
fn a_forbidden_key_is_a_missing_one() {
    let server = Mock::start(|head, stream| {
        let status = if head.starts_with("GET") {
            "403 No"
        } else {
            "200 OK"
        };
        reply(stream, status, "")
    });
    client(4, &server.url).build("").passes().missed(4).warns(0);
    assert_eq!(server.requests().len(), 8);
}

#[test]
fn a_busy_server_is_asked_again_within_the_time_allowed() {
    for busy in ["429 Slow", "503 Busy\r\nRetry-After: 0"] {
        let seen = Mutex::new(Vec::new());
        let server = Mock::start(move |head, stream| {
            let mut seen = seen.lock().unwrap();
            let status = match seen.iter().filter(|old| *old == head).count() {
                0 | 1 => busy,
                _ if head.starts_with("GET") => "404 No",
                _ => "201 Created",
            };
            seen.push(head.to_owned());
            reply(stream, status, "")
        });
        let mut project = client(2, &server.url);
        project.set("SHADERPIPE_REMOTE_TIMEOUT", 60);
        project.build("").passes().warns(0);
        assert_eq!(server.requests().len(), 12);
    }
    let closed = Mock::start(|_, stream| reply(stream, "503 Busy\r\nRetry-After: 3600", ""));
    costs_one_warning(&closed.url, "503");
    assert!(closed.requests().len() <= 2);
    costs_one_warning(
        &Mock::start(|_, stream| reply(stream, "429 Slow", "")).url,
        "429",
    );
}

#[test]
fn a_password_is_percent_decoded() {
    let server = Mock::start(|_, stream| reply(stream, "204 Fine", ""));
    let mut project = client(1, &server.url.replace("//", "//me%40work:p%2Fa%3As%25@"));
    project.set("SHADERPIPE_REMOTE_TOKEN", "");
    project.build("").passes().warns(0);
    // me@work:p/a:s%
    assert!(server.requests()[0].contains("authorization: Basic bWVAd29yazpwL2E6cyU="));
}

#[test]
fn the_token_does_not_follow_a_redirect() {
    for status in [301, 302, 307, 308] {
        let elsewhere = Mock::start(|_, stream| reply(stream, "404 Not Found", ""));
        let redirect = format!("{status} Moved\r\nLocation: {}/moved", elsewhere.url);
        let server = Mock::start(move |_, stream| reply(stream, &redirect, ""));
        client(2, &server.url)
            .build("")
            .passes()
            .missed(2)
            .warns(1)
            .says("is not updated");
        assert!(
            server
                .requests()
                .iter()
                .all(|head| head.contains(&format!("authorization: Bearer {TOKEN}")))
        );

        let mut with_password = client(2, &server.url.replace("//", "//user:password@"));
        with_password.set("SHADERPIPE_REMOTE_TOKEN", "");
        with_password.build("").passes().does_not_say("password");
        assert!(
            server
                .requests()
                .last()
                .unwrap()
                .contains("authorization: Basic ")
        );

        assert_eq!(elsewhere.requests().len(), 4);
        assert!(
            elsewhere
                .requests()
                .iter()
                .all(|head| head.starts_with("GET") && !head.contains("authorization"))
        );
    }
}
