//! A load generator that takes as little of the two cores as it can, and the servers that it is aimed at.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use crate::rig::milliseconds;

pub struct Server {
    pub process: Child,
    address: String,
}

impl Server {
    /// The first line that it prints has its URL.
    pub fn start(command: &mut Command) -> Self {
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(process.stderr.take().unwrap()).lines();
        let address = lines.next().unwrap().unwrap().split_once("http://").unwrap().1.to_owned();
        std::thread::spawn(move || lines.count());
        Self { process, address }
    }

    pub fn start_on(command: &mut Command, port: u16) -> Self {
        let (process, address) = (
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
            format!("127.0.0.1:{port}"),
        );
        let mut server = Self { process, address };
        while std::net::TcpStream::connect(&server.address).is_err() {
            assert!(server.process.try_wait().unwrap().is_none(), "{command:?} has ended");
            std::thread::sleep(Duration::from_millis(50));
        }
        server
    }

    pub async fn exchange(&self, request: &[u8]) -> String {
        let mut answer = Vec::new();
        ask(&mut TcpStream::connect(&self.address).await.unwrap(), request, &mut answer).await;
        String::from_utf8_lossy(&answer).into_owned()
    }

    pub fn request(&self, route: &str, key: &str, body: &str) -> Vec<u8> {
        let headers = format!(
            "Host: {}\r\nAuthorization: Bearer {key}\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream",
            self.address
        );
        format!("{route} HTTP/1.1\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).into_bytes()
    }

    /// Each client sends the requests in turn, each after the last answer. Returns every latency, in milliseconds.
    pub async fn load(&self, requests: &Arc<[Vec<u8>]>, clients: usize, time: Duration) -> Vec<f64> {
        let requests = requests.clone();
        self.load_with(Arc::new(move |count: usize| requests[count % requests.len()].clone()), "", clients, time).await
    }

    /// `requests` makes each from the count so far. Every answer must have `expected` in it.
    pub async fn load_with(
        &self,
        requests: Arc<dyn Fn(usize) -> Vec<u8> + Send + Sync>,
        expected: &'static str,
        clients: usize,
        time: Duration,
    ) -> Vec<f64> {
        let (end, mut running) = (Instant::now() + time, JoinSet::new());
        for _ in 0..clients {
            let (mut stream, requests) = (TcpStream::connect(&self.address).await.unwrap(), requests.clone());
            stream.set_nodelay(true).unwrap();
            running.spawn(async move {
                let (mut latencies, mut answer) = (Vec::new(), Vec::with_capacity(1 << 16));
                while latencies.is_empty() || Instant::now() < end {
                    let started = Instant::now();
                    ask(&mut stream, &requests(latencies.len()), &mut answer).await;
                    assert!(
                        answer.starts_with(b"HTTP/1.1 200")
                            && memchr::memmem::find(&answer, expected.as_bytes()).is_some(),
                        "{}",
                        String::from_utf8_lossy(&answer)
                    );
                    latencies.push(milliseconds(started));
                }
                latencies
            });
        }
        running.join_all().await.concat()
    }

    pub fn resident_megabytes(&self) -> f64 {
        crate::rig::status_megabytes(&self.process.id().to_string(), "VmRSS:")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

async fn ask(stream: &mut TcpStream, request: &[u8], answer: &mut Vec<u8>) {
    stream.write_all(request).await.unwrap();
    answer.clear();
    while !is_whole(answer) {
        assert!(stream.read_buf(answer).await.unwrap() > 0);
    }
}

pub fn is_whole(answer: &[u8]) -> bool {
    let Some(end) = memchr::memmem::find(answer, b"\r\n\r\n") else { return false };
    let length = answer[..end]
        .split(|byte| *byte == b'\n')
        .find(|line| line.len() > 15 && line[..15].eq_ignore_ascii_case(b"content-length:"));
    let Some(length) = length else { return answer.ends_with(b"\r\n0\r\n\r\n") };
    answer.len() >= end + 4 + str::from_utf8(&length[15..]).unwrap().trim().parse::<usize>().unwrap()
}
