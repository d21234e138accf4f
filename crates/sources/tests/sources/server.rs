//! An HTTP server whose every reply a test scripts, down to stalling and breaking off.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    path::Path,
    sync::{Arc, Mutex},
    time::Duration,
};

use patchsleuth_sources::{Patience, Service, SourceSettings};
use serde_json::Value;

#[derive(Clone)]
pub struct Asked {
    pub target: String,
    /// In lower case.
    pub headers: String,
    pub body: Value,
    /// How often this target was asked for before.
    pub repeat: usize,
}

pub enum Answer {
    Reply(u16, String, Vec<u8>),
    Stall,
    BreakOff,
}

pub fn ok(body: Value) -> Answer {
    Answer::Reply(200, String::new(), body.to_string().into())
}

/// `headers` has one on each line.
pub fn status(code: u16, headers: &str) -> Answer {
    Answer::Reply(code, headers.into(), b"{}".into())
}

pub struct Server {
    pub url: String,
    log: Arc<Mutex<Vec<Asked>>>,
}

impl Server {
    pub fn start(script: impl Fn(&Asked) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), log: Arc::default() };
        let (log, script) = (server.log.clone(), Arc::new(script));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (log, script) = (log.clone(), script.clone());
                std::thread::spawn(move || serve(stream, &log, &*script));
            }
        });
        server
    }

    /// Only these services exist, all at this server, and no pause is long.
    pub fn settings(&self, home: &Path, services: &[Service]) -> SourceSettings {
        let moment = Duration::from_millis(5);
        let patience = Patience { backoff: moment, throttled: moment, nvd_interval: moment, ..Patience::default() };
        let services = services.iter().map(|service| (*service, self.url.parse().unwrap())).collect();
        SourceSettings { services, patience, ..SourceSettings::local(home) }
    }

    pub fn asked(&self) -> Vec<Asked> {
        self.log.lock().unwrap().clone()
    }
}

fn serve(mut stream: TcpStream, log: &Mutex<Vec<Asked>>, script: &dyn Fn(&Asked) -> Answer) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    let lines: Vec<String> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let target = lines.first()?.split(' ').nth(1)?.to_owned();
    let headers = lines[1..].join("\n").to_lowercase();
    let length = headers.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let asked = {
        let mut log = log.lock().unwrap();
        let repeat = log.iter().filter(|earlier| earlier.target == target).count();
        log.push(Asked { target, headers, body: serde_json::from_slice(&body).unwrap_or_default(), repeat });
        log.last()?.clone()
    };
    match script(&asked) {
        Answer::Reply(code, headers, body) => {
            let headers: String = headers.lines().map(|line| format!("{line}\r\n")).collect();
            let head =
                format!("HTTP/1.1 {code} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n", body.len());
            stream.write_all(&[head.as_bytes(), &body].concat()).ok()
        }
        Answer::Stall => reader.read(&mut [0]).ok().map(drop),
        Answer::BreakOff => stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 500\r\n\r\n{\"id\":").ok(),
    }
}
