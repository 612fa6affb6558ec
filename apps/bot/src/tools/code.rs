//! Runs a caller's code in the sandbox, with no network but what has been granted.

use std::path::Path;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_program::{CommandSource, locate};
use toolyard_types::{Access, Call, Invocation, Program, Result, Silent};

use super::{Cx, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("code", "runJavaScript", "Runs JavaScript on Node in a sandbox, and returns what it prints.", javascript);
    table.add(
        "code",
        "runPython",
        "Runs Python in a sandbox, with its standard library, and returns what it prints.",
        python,
    );
}

#[derive(Deserialize, JsonSchema)]
struct Code {
    code: String,
}

async fn javascript(cx: Cx, Code { code }: Code) -> Result<Value> {
    run(&cx, node(&cx).await?, &["-"], &code, Access::clone(&cx.access)).await
}

async fn python(cx: Cx, Code { code }: Code) -> Result<Value> {
    run(&cx, locate("python3", Invocation::default(), Path::new("/"))?, &["-"], &code, Access::clone(&cx.access)).await
}

pub(super) async fn node(cx: &Cx) -> Result<Program> {
    Ok(Program { path: cx.npm().node_path(&Silent).await?, ..Program::default() })
}

/// Returns `exitCode`, `stdout` and `stderr`.
pub(super) async fn run(cx: &Cx, program: Program, args: &[&str], stdin: &str, mut access: Access) -> Result<Value> {
    access.grants.is_offline = true;
    let source = CommandSource { npm: cx.npm().clone(), name: crate::NAME.into(), program };
    let (input, access) = (&json!({"args": args, "stdin": stdin}).into(), &Arc::new(access));
    let call = Call { tool: "run", input, caller: &cx.user, access, progress: &Silent, listener: &Silent };
    let report = |exit: toolyard_sandbox::Exit, stdout: Vec<u8>, stderr| {
        Ok(json!({"exitCode": exit.0, "stdout": String::from_utf8_lossy(&stdout), "stderr": stderr}).into())
    };
    source.call_and_report(call, report).await.result?.to_value()
}
