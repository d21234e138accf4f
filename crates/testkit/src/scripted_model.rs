//! A chat completions server for tests. It answers each request with the next line of a script and keeps what it was
//! sent. It exercises a protocol, and says nothing about how a model would behave.

use std::{
    collections::VecDeque,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};

/// One scripted response.
#[derive(Clone)]
pub struct Cue {
    /// `None` closes the connection without a response.
    status: Option<u16>,
    headers: String,
    body: String,
    delay: Duration,
    tool: Option<&'static str>,
}

impl Cue {
    pub fn http(status: u16, body: impl ToString) -> Self {
        Self { status: Some(status), headers: String::new(), body: body.to_string(), delay: Duration::ZERO, tool: None }
    }

    pub fn hang_up() -> Self {
        Self { status: None, ..Self::http(0, "") }
    }

    /// A completion that reports 100 input tokens, 40 of them cached, and 10 output tokens.
    pub fn message(message: Value) -> Self {
        let cached = json!({"cached_tokens": 40});
        let usage = json!({"prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": cached});
        Self::http(200, json!({"choices": [{"index": 0, "message": message}], "usage": usage}))
    }

    pub fn text(text: impl ToString) -> Self {
        Self::message(json!({"role": "assistant", "content": text.to_string()}))
    }

    pub fn call(tool: &str, arguments: impl ToString) -> Self {
        Self::calls(&[(tool, &arguments.to_string())])
    }

    pub fn calls(calls: &[(&str, &str)]) -> Self {
        let calls = calls.iter().enumerate().map(|(at, (name, arguments))| {
            json!({"id": format!("id{at}"), "type": "function", "function": {"name": name, "arguments": arguments}})
        });
        Self::message(json!({"role": "assistant", "content": null, "tool_calls": calls.collect::<Vec<_>>()}))
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    /// Uses the cue only for a request that offers this tool, so that concurrent conversations each get their own.
    pub fn when_offered(self, tool: &'static str) -> Self {
        Self { tool: Some(tool), ..self }
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }
}

#[derive(Debug, Clone)]
pub struct Received {
    /// The request line and the headers.
    pub head: String,
    pub body: Value,
    pub at: Instant,
}

impl Received {
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().map_or(&[], Vec::as_slice)
    }

    pub fn last_text(&self) -> &str {
        self.messages().last().and_then(|message| message["content"].as_str()).unwrap_or_default()
    }

    pub fn tool_names(&self) -> Vec<&str> {
        let tools = self.body["tools"].as_array().into_iter().flatten();
        tools.filter_map(|tool| tool["function"]["name"].as_str()).collect()
    }
}

type Script = Box<dyn FnMut(&Received) -> Cue + Send>;

struct Stage {
    script: Script,
    received: Vec<Received>,
    waiting: usize,
    most_waiting: usize,
}

/// Listens on a free loopback port until the process ends.
pub struct ScriptedModel {
    url: String,
    stage: Arc<Mutex<Stage>>,
}

impl ScriptedModel {
    pub fn start(script: impl IntoIterator<Item = Cue>) -> Self {
        let mut script: VecDeque<Cue> = script.into_iter().collect();
        Self::answering(move |request| {
            let next = script.iter().position(|cue| cue.tool.is_none_or(|tool| request.tool_names().contains(&tool)));
            next.and_then(|next| script.remove(next)).unwrap_or_else(|| Cue::http(418, "the script has ended"))
        })
    }

    /// For replies that depend on the request, such as one vector for each text.
    pub fn answering(script: impl FnMut(&Received) -> Cue + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let url = format!("http://{}/v1", listener.local_addr().expect("a bound socket"));
        let stage =
            Arc::new(Mutex::new(Stage { script: Box::new(script), received: Vec::new(), waiting: 0, most_waiting: 0 }));
        let shared = stage.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let stage = shared.clone();
                thread::spawn(move || answer(stream, &stage));
            }
        });
        Self { url, stage }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn received(&self) -> Vec<Received> {
        self.stage.lock().unwrap().received.clone()
    }

    /// The most requests that were open at one time.
    pub fn most_at_once(&self) -> usize {
        self.stage.lock().unwrap().most_waiting
    }
}

fn answer(mut stream: TcpStream, stage: &Mutex<Stage>) -> io::Result<()> {
    let request = read_request(&stream)?;
    let cue = {
        let mut stage = stage.lock().unwrap();
        let cue = (stage.script)(&request);
        stage.received.push(request);
        stage.waiting += 1;
        stage.most_waiting = stage.most_waiting.max(stage.waiting);
        cue
    };
    thread::sleep(cue.delay);
    stage.lock().unwrap().waiting -= 1;
    let Cue { status: Some(status), headers, body, .. } = cue else { return Ok(()) };
    let length = body.len();
    write!(stream, "HTTP/1.1 {status} Scripted\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n{body}")
}

fn read_request(stream: &TcpStream) -> io::Result<Received> {
    let mut reader = BufReader::new(stream);
    let mut head = String::new();
    while reader.read_line(&mut head)? > "\r\n".len() {}
    let length = head.lines().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
    let body = length.map(|length| serde_json::from_reader(reader.take(length))).transpose()?.unwrap_or_default();
    Ok(Received { head, body, at: Instant::now() })
}
