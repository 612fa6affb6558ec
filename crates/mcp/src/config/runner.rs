//! What a command line really runs.

use std::collections::BTreeMap;
use std::path::Path;

use toolyard_program::PythonTool;
use toolyard_types::{ErrorKind, Result};

const CONTAINER_RUNNERS: [&str; 7] = ["docker", "docker-compose", "kubectl", "podman", "ssh", "sudo", "wsl"];
/// Words in the names of servers that drive a browser or the desktop.
const DESKTOP_SIGNS: [&str; 14] = [
    "applescript",
    "apple-mcp",
    "automator",
    "browsermcp",
    "chrome-devtools",
    "computer-use",
    "desktop-automation",
    "desktop-commander",
    "iterm",
    "osascript",
    "peekaboo",
    "playwright",
    "puppeteer",
    "selenium",
];
/// Options whose next word is their value.
const NPX_OPTIONS: [&str; 5] = ["-p", "--package", "--registry", "--cache", "--prefix"];
const UV_OPTIONS: [&str; 13] = [
    "--from",
    "--spec",
    "--with",
    "-w",
    "--python",
    "-p",
    "--directory",
    "--project",
    "--index",
    "--index-url",
    "--default-index",
    "--extra-index-url",
    "--env-file",
];

pub enum Runner {
    Npm {
        package: String,
        command: Option<String>,
    },
    Python(PythonTool),
    /// With the folder that it runs in, if the command line says.
    Program(String, Option<String>),
    /// A bridge to a remote server, which needs none here.
    Remote {
        url: String,
        headers: BTreeMap<String, String>,
    },
}

type Options = Vec<(String, String)>;

impl Runner {
    /// Also returns the arguments that are the server's own. `Denied` means that no sandbox can hold it.
    pub fn of(words: &[String]) -> Result<(Self, Vec<String>)> {
        let (first, rest) = words.split_first().ok_or_else(|| ErrorKind::Usage.error("it has no command"))?;
        let name = first.rsplit(['/', '\\']).next().unwrap_or(first).to_lowercase();
        let name = name.trim_end_matches(".exe").trim_end_matches(".cmd");
        if CONTAINER_RUNNERS.contains(&name) {
            return Err(ErrorKind::Denied.error(format!("it runs through {name}, which no sandbox can hold")));
        }
        let (runner, args) = match (name, rest.first().map_or("", String::as_str)) {
            ("cmd", "/c" | "/C") => return Self::of(&rest[1..]),
            ("sh" | "bash" | "zsh", "-c" | "-lc") if let Some(inner) = simple_command(rest) => return Self::of(&inner),
            ("npx" | "bunx" | "pnpx", _) => npm(rest)?,
            ("pnpm" | "yarn", "dlx") | ("npm", "exec") | ("bun", "x") => npm(&rest[1..])?,
            ("uvx", _) => python(rest)?,
            ("pipx", "run") => python(&rest[1..])?,
            ("uv", _) => uv(rest)?,
            _ => (Self::Program(first.clone(), None), rest.to_vec()),
        };
        let (label, script) =
            (runner.label().to_lowercase(), args.first().filter(|_| matches!(runner, Self::Program(..))));
        let is_named = |sign: &&&str| label.contains(**sign) || script.is_some_and(|script| script.contains(**sign));
        match DESKTOP_SIGNS.iter().find(is_named).filter(|_| !matches!(runner, Self::Remote { .. })) {
            Some(_) => {
                Err(ErrorKind::Denied.error("it drives a browser or the desktop, which a sandbox keeps it from"))
            }
            None => Ok((runner, args)),
        }
    }

    pub fn label(&self) -> &str {
        match self {
            Self::Npm { package: label, .. } | Self::Program(label, _) | Self::Remote { url: label, .. } => label,
            Self::Python(tool) => &tool.command,
        }
    }
}

/// What a shell would run, if that needs no shell.
fn simple_command(shell_args: &[String]) -> Option<Vec<String>> {
    let [_, script] = shell_args else { return None };
    shlex::split(script).filter(|_| !script.contains(['&', '|', ';', '<', '>', '$', '`', '=', '\n', '*', '(']))
}

/// The options before the first other word, that word, and the rest.
fn split(words: &[String], with_values: &[&str]) -> Result<(Options, String, Vec<String>)> {
    let (mut options, mut words) = (Vec::new(), words.iter().cloned());
    while let Some(word) = words.next() {
        match word.split_once('=') {
            _ if !word.starts_with('-') => return Ok((options, word, words.collect())),
            Some((name, value)) => options.push((name.into(), value.into())),
            None if with_values.contains(&word.as_str()) => options.push((word, words.next().unwrap_or_default())),
            None => options.push((word, String::new())),
        }
    }
    Err(ErrorKind::Usage.error("its command names nothing to run"))
}

fn values<'a>(options: &'a Options, names: &'a [&str]) -> impl Iterator<Item = String> {
    options.iter().filter(|(name, _)| names.contains(&name.as_str())).map(|(_, value)| value.clone())
}

/// Taking the package from the usual registry instead could install a stranger's of the same name.
fn refuse_other_index(options: &Options, hint: &str) -> Result<()> {
    match options.iter().find(|(name, _)| name.contains("index") || name == "--registry") {
        Some((name, _)) => {
            Err(ErrorKind::NeedsConfig.error(format!("it installs from another registry, with {name}")).hint(hint))
        }
        None => Ok(()),
    }
}

fn npm(words: &[String]) -> Result<(Runner, Vec<String>)> {
    let (options, word, mut args) = split(words, &NPX_OPTIONS)?;
    refuse_other_index(&options, "set that registry in your npm configuration, and take the option out")?;
    args.drain(..usize::from(args.first().is_some_and(|first| first == "--")));
    if word.split('@').next() == Some("mcp-remote") {
        let url = args
            .iter()
            .find(|argument| argument.starts_with("http"))
            .ok_or_else(|| ErrorKind::Usage.error("mcp-remote has no URL"))?;
        let headers = args.windows(2).filter(|pair| pair[0] == "--header").filter_map(|pair| pair[1].split_once(':'));
        let headers = headers.map(|(name, value)| (name.trim().into(), value.trim().into())).collect();
        return Ok((Runner::Remote { url: url.clone(), headers }, Vec::new()));
    }
    let package = values(&options, &["-p", "--package"]).next();
    Ok((Runner::Npm { command: package.as_ref().map(|_| word.clone()), package: package.unwrap_or(word) }, args))
}

fn python(words: &[String]) -> Result<(Runner, Vec<String>)> {
    let (options, word, args) = split(words, &UV_OPTIONS)?;
    refuse_other_index(&options, "set UV_DEFAULT_INDEX, and take the option out")?;
    let command = word.split(['@', '=', '<', '>', '~', '[']).next().unwrap_or_default().to_owned();
    let own = values(&options, &["--from", "--spec"])
        .next()
        .unwrap_or_else(|| word.trim_end_matches("@latest").replace('@', "=="));
    let requirements = [own].into_iter().chain(values(&options, &["--with", "-w"])).collect();
    Ok((
        Runner::Python(PythonTool { command, requirements, python: values(&options, &["--python", "-p"]).next() }),
        args,
    ))
}

/// `uv run` is its project's own environment.
fn uv(words: &[String]) -> Result<(Runner, Vec<String>)> {
    let (mut options, verb, rest) = split(words, &UV_OPTIONS)?;
    if verb == "tool" && rest.first().is_some_and(|word| word == "run") {
        return python(&rest[1..]);
    }
    let (more, word, mut args) = split(&rest, &UV_OPTIONS)?;
    options.extend(more);
    let project = values(&options, &["--directory", "--project"]).next();
    let programs = project
        .as_ref()
        .map(|project| Path::new(project).join(".venv/bin"))
        .filter(|programs| verb == "run" && programs.is_dir());
    let programs = programs.ok_or_else(|| {
        ErrorKind::NeedsConfig
            .error("uv has made no environment for it")
            .hint("run `uv sync` in its project, and name that with --directory")
    })?;
    let is_module = options.iter().any(|(name, _)| name == "-m" || name == "--module");
    let program = if word.ends_with(".py") || is_module { "python" } else { &word };
    if program != word {
        args.splice(..0, is_module.then(|| "-m".into()).into_iter().chain([word.clone()]));
    }
    Ok((Runner::Program(programs.join(program).display().to_string(), project), args))
}
