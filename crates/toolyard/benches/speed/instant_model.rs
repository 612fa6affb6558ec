//! A model that takes no time, in OpenAI's protocol. The last message that starts with a mark says what it does:
//! `@N` calls the first tool in N steps and then answers, and `~N` writes N words, one each 20 ms.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use memchr::memmem;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::load::is_whole;

pub const WORD_TIME: Duration = Duration::from_millis(20);
pub static MOST_AT_ONCE: AtomicUsize = AtomicUsize::new(0);
pub static LAST_REQUEST_BYTES: AtomicUsize = AtomicUsize::new(0);
static AT_ONCE: AtomicUsize = AtomicUsize::new(0);

/// Returns its address.
pub fn start() -> String {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    listener.set_nonblocking(true).unwrap();
    std::thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let listener = TcpListener::from_std(listener).unwrap();
            loop {
                tokio::spawn(serve(listener.accept().await.unwrap().0));
            }
        })
    });
    url
}

fn event(delta: Value, finish: Option<&str>) -> String {
    let choices = json!([{"index": 0, "delta": delta, "finish_reason": finish}]);
    let usage = finish.map(|_| json!({"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}));
    format!(
        "data: {}\n\n",
        json!({"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": choices, "usage": usage})
    )
}

async fn serve(mut stream: TcpStream) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut request = Vec::with_capacity(1 << 16);
    loop {
        request.clear();
        while !is_whole(&request) {
            stream.read_buf(&mut request).await.ok().filter(|read| *read > 0)?;
        }
        LAST_REQUEST_BYTES.store(request.len(), Relaxed);
        let mark =
            [br#""content":"@"#, br#""content":"~"#].iter().filter_map(|mark| memmem::rfind(&request, *mark)).max()?
                + 11;
        let number = request[mark + 1..]
            .iter()
            .take_while(|byte| byte.is_ascii_digit())
            .fold(0, |number, digit| number * 10 + usize::from(digit - b'0'));
        let (steps, words) = if request[mark] == b'@' { (number, 0) } else { (0, number) };
        let (word, done) = (
            event(json!({"content": "word "}), None),
            memmem::find_iter(&request[mark..], br#""role":"tool""#).count(),
        );
        let ending = if done < steps {
            let tools = &request[memmem::find(&request, br#""tools":["#)?..];
            let name = tools[memmem::find(tools, br#""name":""#)? + 8..].split(|byte| *byte == b'"').next()?;
            let function = json!({"name": str::from_utf8(name).ok()?, "arguments": r#"{"message":"hello"}"#});
            event(
                json!({"role": "assistant", "tool_calls": [{"index": 0, "id": format!("call_{done}"), "type": "function", "function": function}]}),
                None,
            ) + &event(json!({}), Some("tool_calls"))
        } else {
            event(json!({"role": "assistant", "content": "Done."}), None) + &event(json!({}), Some("stop"))
        } + "data: [DONE]\n\n";
        let mut head = format!(
            "HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ncontent-length: {}\r\n\r\n",
            words * word.len() + ending.len()
        );
        MOST_AT_ONCE.fetch_max(AT_ONCE.fetch_add(1, Relaxed) + 1, Relaxed);
        let mut beat = tokio::time::interval(WORD_TIME);
        for _ in 0..words {
            stream.write_all((std::mem::take(&mut head) + &word).as_bytes()).await.ok()?;
            beat.tick().await;
        }
        AT_ONCE.fetch_sub(1, Relaxed);
        stream.write_all((head + &ending).as_bytes()).await.ok()?;
    }
}
