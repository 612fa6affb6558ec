//! A command-line program as a tool. Each call is a run of it, in a sandbox of its own.

use std::sync::Arc;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use toolyard_egress::Gateway;
use toolyard_npm::{Confined, Npm, Surroundings};
use toolyard_sandbox::Exit;
use toolyard_types::{
    Call, Clock, ErrorKind, Json, Limit, Listener, Original, Outcome, Program, Result, Source, Tool, text,
};

/// Linux takes no longer argument.
const MAX_ARGUMENT_BYTES: usize = 128 * 1024 - 1;
const MAX_ARGUMENTS: usize = 10_000;

pub struct CommandSource {
    pub npm: Arc<Npm>,
    pub name: String,
    pub program: Program,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    args: Vec<String>,
    stdin: String,
}

pub fn command_tool(description: String) -> Tool {
    let argument = json!({"type": "string", "maxLength": MAX_ARGUMENT_BYTES, "pattern": "^[^\\u0000]*$"});
    let input_schema = json!({
        "type": "object",
        "properties": {
            "args": {"type": "array", "items": argument, "maxItems": MAX_ARGUMENTS, "description": "Its arguments. No shell reads them."},
            "stdin": {"type": "string", "description": "Its standard input"},
        },
        "additionalProperties": false,
    });
    Tool { name: "run".into(), description, input_schema, ..Tool::default() }
}

#[async_trait]
impl Source for CommandSource {
    async fn call(&self, call: Call<'_>) -> Outcome {
        self.call_and_report(call, |exit, stdout, stderr| self.report(exit, stdout, stderr)).await
    }
}

impl CommandSource {
    /// `report` makes the result from how the program ended, its standard output and its standard error.
    pub async fn call_and_report(
        &self,
        call: Call<'_>,
        report: impl FnOnce(Exit, Vec<u8>, String) -> Result<Json>,
    ) -> Outcome {
        let (Input { args, stdin }, mut program) = (call.input.parse().unwrap_or_default(), self.program.clone());
        // So that a caller's relative paths mean something.
        let granted = call.access.grants.folders.keys().find(|path| path.is_dir());
        program.invocation.folder = program.invocation.folder.or(granted.cloned());
        let _turn = self.npm.turn_for(call.caller, &self.name).await;
        let around = Surroundings { name: &self.name, access: call.access, data: None, progress: call.progress };
        let (confined, channel) = match crate::start(&self.npm, &program, args, around).await {
            Ok(started) => started,
            Err(error) => return error.into(),
        };
        let (_in_call, listener) = (confined.gateway().map(Gateway::begin_call), confined.scrubbing(call.listener));
        let result = self.run(&confined, channel, stdin.as_bytes(), &listener).await;
        confined.outcome(result.and_then(|(exit, stdout)| report(exit, stdout, confined.log())))
    }

    async fn run(
        &self,
        confined: &Confined,
        mut channel: UnixStream,
        stdin: &[u8],
        listener: &dyn Listener,
    ) -> Result<(Exit, Vec<u8>)> {
        let (limits, (mut reader, mut writer)) = (self.npm.limits(), channel.split());
        // A program need not read its input.
        let mut feed = std::pin::pin!(async {
            let _ = writer.write_all(stdin).await.and(writer.shutdown().await);
            std::future::pending::<()>().await;
        });
        let (mut clock, mut stdout, mut reported, mut is_open) = (Clock::start(limits), Vec::new(), 0, true);
        loop {
            stdout.reserve(16 * 1024);
            tokio::select! {
                () = &mut feed => {}
                read = reader.read_buf(&mut stdout), if is_open => {
                    if stdout.len() as u64 > limits.output.as_u64() {
                        return Err(limits.exceeded(Limit::Output));
                    }
                    let fresh = stdout.len() - read.unwrap_or(0);
                    is_open = fresh < stdout.len();
                    clock.progressed();
                    // Whole lines, so that no secret is cut in two before it is scrubbed.
                    if let Some(end) = stdout[fresh..].iter().rposition(|byte| *byte == b'\n').map(|at| fresh + at) {
                        str::from_utf8(&stdout[reported..end]).iter().for_each(|lines| listener.report(end as u64 + 1, lines));
                        reported = end + 1;
                    }
                }
                exit = confined.ended(), if !is_open => return Ok((exit?, stdout)),
                () = tokio::time::sleep_until(clock.deadline().into()) => return Err(clock.exceeded()),
            }
        }
    }

    fn report(&self, exit: Exit, stdout: Vec<u8>, stderr: String) -> Result<Json> {
        let output = match String::from_utf8(stdout) {
            Ok(stdout) => json!({"exitCode": exit.0, "stdout": stdout, "stderr": stderr}),
            Err(binary) => {
                json!({"exitCode": exit.0, "stdoutBase64": BASE64_STANDARD.encode(binary.as_bytes()), "stderr": stderr})
            }
        };
        if exit == Exit(0) {
            return Ok(output.into());
        }
        // A linter or `diff` fails with its findings, which the caller wants whole.
        let whole = json!({"isError": true, "content": [{"type": "text", "text": output.to_string()}]});
        Err(ErrorKind::Tool
            .error(format!("{} ended with {exit}", self.name))
            .detail(text::tail(output["stdout"].as_str().unwrap_or_default(), 100))
            .original(Original::Result(whole.into())))
    }
}
