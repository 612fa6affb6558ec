//! Takes the keys out of a server's entry, and finds the folders and hosts that it names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use toolyard_egress::keys::is_key;
use toolyard_types::{HostRule, Result, Secret, SecretGrant, template, text};
use url::Url;

use super::Runner;
use super::folders::take_path;

/// The sandbox has its own.
const DROPPED_VARIABLES: [&str; 9] = [
    "APPDATA",
    "HOME",
    "NODE_EXTRA_CA_CERTS",
    "NODE_OPTIONS",
    "NODE_PATH",
    "PATH",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "TOOLYARD_EGRESS",
];
const PROJECT_VARIABLES: [&str; 3] = ["CLAUDE_PROJECT_DIR", "workspaceFolder", "workspaceRoot"];
const DATABASE_PORTS: [(&str, u16); 7] = [
    ("amqp", 5672),
    ("mariadb", 3306),
    ("mongodb", 27017),
    ("mysql", 3306),
    ("postgres", 5432),
    ("redis", 6379),
    ("sqlserver", 1433),
];

/// A server as a client's file or a command line gives it.
#[derive(Clone, Debug, Default)]
pub struct Server {
    pub words: Vec<String>,
    pub url: Option<String>,
    pub env: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    pub folder: Option<String>,
    pub env_file: Option<String>,
    /// It is no server, so nothing but keys is read into its arguments.
    pub is_plain_program: bool,
}

impl Server {
    pub fn names_its_project(&self) -> bool {
        let mut texts = self.words.iter().chain(self.env.values()).chain(&self.folder);
        texts.any(|text| {
            [".", ".."].contains(&text.rsplit('=').next().unwrap_or_default().trim_end_matches('/'))
                || PROJECT_VARIABLES.iter().any(|name| text.contains(&format!("${{{name}}}")))
        })
    }
}

pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The same server with templates where its keys were, and what it must be granted.
#[derive(Default)]
pub struct Plan {
    pub server: Server,
    pub secrets: BTreeMap<String, Found>,
    pub settings: BTreeMap<String, String>,
    /// Each with whether it can be written.
    pub folders: BTreeMap<PathBuf, bool>,
    /// Folders that it names, and that hold all of the user's files, or other programs' keys. They take a grant by hand.
    pub withheld: Vec<PathBuf>,
    pub hosts: BTreeSet<HostRule>,
    /// Those of the hosts that do not speak HTTP.
    pub databases: BTreeSet<HostRule>,
}

#[derive(Default)]
pub struct Found {
    /// With none, it is stored already or is still to be set.
    pub value: Option<Secret>,
    /// The variable that it was in, which may say whose key it is.
    pub variable: String,
    pub grant: SecretGrant,
}

pub struct Planner<'a> {
    pub source: &'a str,
    /// Where relative paths start, and what `${workspaceFolder}` means.
    pub project: &'a Path,
    /// What `${NAME}` means in a client's file. With none, the user typed it, and means the stored secret.
    pub variable: Option<Variables<'a>>,
    /// Whether a stored secret of this name is another source's.
    pub is_taken: &'a dyn Fn(&str) -> bool,
}

fn host_of(url: &Url) -> Option<HostRule> {
    let usual = DATABASE_PORTS.iter().find(|(scheme, _)| url.scheme().starts_with(scheme)).map(|(_, port)| *port);
    let rule: HostRule = url.host_str()?.parse().ok()?;
    Some(HostRule { port: url.port().or(usual), ..rule })
}

impl Planner<'_> {
    pub fn plan(&self, server: &Server) -> Result<Plan> {
        let mut plan = Plan::default();
        let words: Vec<String> = server.words.iter().map(|word| self.expand(word, &server.env, &mut plan)).collect();
        let (runner, args) = match &server.url {
            Some(url) => {
                (Runner::Remote { url: self.expand(url, &server.env, &mut plan), headers: BTreeMap::new() }, Vec::new())
            }
            None if server.is_plain_program => return Ok(self.plan_program(words, plan)),
            None => Runner::of(&words)?,
        };
        if let Runner::Remote { url, mut headers } = runner {
            headers.extend(
                server
                    .headers
                    .iter()
                    .map(|(name, value)| (name.clone(), self.expand(value, &server.env, &mut plan)))
                    .collect::<Vec<_>>(),
            );
            self.plan_remote(&url, headers, &mut plan);
            return Ok(plan);
        }
        plan.server.words = words;
        let folder =
            server.folder.as_ref().map(|folder| self.project.join(self.expand(folder, &server.env, &mut plan)));
        plan.server.folder = folder.map(|folder| folder.display().to_string());
        let first = plan.server.words.len() - args.len().min(plan.server.words.len() - 1);
        // An interpreter's script is its code, which needs no grant.
        let mut is_script_to_come = matches!(runner, Runner::Program(..));
        for place in first..plan.server.words.len() {
            let (word, before) = (plan.server.words[place].clone(), plan.server.words[place - 1].clone());
            let is_script = [".js", ".mjs", ".cjs", ".ts", ".py", ".rb", ".php", ".jar", ".sh"]
                .iter()
                .any(|end| word.ends_with(end));
            plan.server.words[place] =
                match word.split_once('=').filter(|(name, _)| name.starts_with('-') || text::is_variable_name(name)) {
                    _ if is_script && std::mem::take(&mut is_script_to_come) => word,
                    Some((name, value)) => format!("{name}={}", self.take(name, value, false, &mut plan)),
                    None if word.starts_with('-') => word,
                    None => self.take(
                        if before.starts_with('-') && !before.contains('=') { &before } else { "" },
                        &word,
                        false,
                        &mut plan,
                    ),
                };
        }
        for (name, value) in server.env.iter().filter(|(name, _)| !DROPPED_VARIABLES.contains(&name.as_str())) {
            let value = self.expand(value, &BTreeMap::new(), &mut plan);
            let value = self.take(name, &value, true, &mut plan);
            template::variables(&value)
                .for_each(|secret| plan.secrets.entry(secret.into()).or_default().variable.clone_from(name));
            match template::variables(&value).next().is_none() && text::is_variable_name(name) {
                true => plan.settings.insert(name.clone(), value.replace("$${", "${")),
                false => plan.server.env.insert(name.clone(), value),
            };
        }
        // A key is most likely for the service whose address is set beside it, and not for a database.
        let keyed: BTreeSet<HostRule> = plan.secrets.values().flat_map(|found| found.grant.hosts.clone()).collect();
        for found in plan.secrets.values_mut().filter(|found| found.grant.hosts.is_empty()) {
            let name = text::variable_name(&found.variable);
            found.grant.raw = !plan.databases.is_empty() && (name.contains("PASS") || name.ends_with("PWD"));
            found.grant.hosts =
                if found.grant.raw { plan.databases.clone() } else { &(&plan.hosts - &keyed) - &plan.databases };
        }
        Ok(plan)
    }

    fn plan_program(&self, mut words: Vec<String>, mut plan: Plan) -> Plan {
        for place in 1..words.len() {
            let (before, word) = (&words[place - 1], &words[place]);
            let (name, value) = word.split_once('=').filter(|_| word.starts_with('-')).unwrap_or((before, word));
            let taken = self.take(if name.starts_with('-') { name } else { "" }, value, false, &mut plan);
            if template::variables(&taken).next().is_some() {
                words[place] = format!("{}{taken}", &word[..word.len() - value.len()]);
            }
        }
        Plan { server: Server { words, ..plan.server }, secrets: plan.secrets, ..Plan::default() }
    }

    /// The path of a file that an entry names.
    pub fn locate(&self, typed: &str) -> PathBuf {
        self.project.join(self.expand(typed, &BTreeMap::new(), &mut Plan::default()))
    }

    /// Fills in the client's variables. One that holds a key, or is not set, becomes a secret.
    fn expand(&self, text: &str, own: &BTreeMap<String, String>, plan: &mut Plan) -> String {
        let home = || std::env::home_dir().unwrap_or_default().display().to_string();
        // Gemini's files need no braces.
        let is_variable =
            |name: &&str| text::is_variable_name(name) && self.variable.is_some_and(|of| of(name).is_some());
        let braced = text.strip_prefix('$').filter(is_variable).map(|name| format!("${{{name}}}"));
        let text = braced.as_deref().unwrap_or(text);
        let (mut expanded, mut rest) =
            text.strip_prefix("~/").map_or((String::new(), text), |rest| (home() + "/", rest));
        while let Some((before, (inside, after))) =
            rest.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            let (reference, fallback) =
                inside.split_once(":-").map_or((inside, None), |(name, fallback)| (name, Some(fallback.to_owned())));
            let name = reference.strip_prefix("env:").unwrap_or(reference);
            let value = match (name, name.strip_prefix("input:")) {
                _ if PROJECT_VARIABLES.contains(&name) => self.project.display().to_string(),
                ("workspaceFolderBasename", _) => self.project.file_name().unwrap_or_default().display().to_string(),
                ("userHome" | "HOME", _) => home(),
                ("pathSeparator" | "/", _) => "/".into(),
                (_, Some(input)) => self.secret(&text::variable_name(input), None, plan),
                _ if !text::is_variable_name(name) => format!("$${{{inside}}}"),
                _ => match own
                    .get(name)
                    .map(|value| self.expand(value, &BTreeMap::new(), plan))
                    .or_else(|| self.variable?(name))
                    .or(fallback)
                {
                    Some(value) if template::variables(&value).next().is_some() || !is_key(name, &value) => value,
                    value => self.secret(name, value, plan),
                },
            };
            expanded += &(before.to_owned() + &value);
            rest = after;
        }
        expanded + rest
    }

    /// Returns the template that stands for it.
    fn secret(&self, variable: &str, value: Option<String>, plan: &mut Plan) -> String {
        let value = value.map(Secret::new);
        let longer = text::variable_name(&format!("{}_{variable}", self.source));
        // A file's name for a value that it lacks must not come to mean another service's key.
        let (is_typed, is_unset) =
            (value.is_none() && self.variable.is_none(), value.is_none() && self.variable.is_some());
        let mut names = [variable.to_owned(), longer.clone()]
            .into_iter()
            .skip(is_unset.into())
            .chain((2..).map(|count| format!("{longer}_{count}")));
        let is_free = |name: &String| {
            plan.secrets.get(name).map_or(is_typed || !(self.is_taken)(name), |found| found.value == value)
        };
        let name = names.find(is_free).unwrap_or_default();
        plan.secrets.entry(name.clone()).or_insert(Found {
            value,
            variable: variable.into(),
            grant: SecretGrant::default(),
        });
        format!("${{{name}}}")
    }

    fn own_secret(&self, label: &str, value: &str, plan: &mut Plan) -> String {
        self.secret(
            &text::variable_name(&format!("{}_{}", self.source, if label.is_empty() { "key" } else { label })),
            Some(value.into()),
            plan,
        )
    }

    /// Notes what one argument or variable names, and returns it with any key taken out.
    fn take(&self, name: &str, value: &str, is_variable: bool, plan: &mut Plan) -> String {
        let hide = |plan: &mut Plan| match is_variable && text::is_variable_name(name) {
            true => self.secret(name, Some(value.into()), plan),
            false => self.own_secret(name, value, plan),
        };
        let url = Url::parse(value.trim_start_matches("jdbc:")).ok();
        if let Some((url, host)) = url.and_then(|url| host_of(&url).map(|host| (url, host))) {
            plan.hosts.insert(host.clone());
            plan.databases
                .extend((!url.scheme().starts_with("http") && !url.scheme().starts_with("ws")).then(|| host.clone()));
            let mut hidden = value.to_owned();
            if template::variables(value).next().is_none() && (url.password().is_some() || is_key("", value)) {
                hidden = hide(plan);
            }
            // A placeholder is no use in a database's protocol, or in the middle of a URL.
            for name in template::variables(&hidden) {
                plan.secrets.entry(name.into()).or_default().grant =
                    SecretGrant { hosts: [host.clone()].into(), raw: true, ..SecretGrant::default() };
            }
            return hidden;
        }
        let path = self.project.join(plan.server.folder.as_deref().unwrap_or_default()).join(value);
        if (value.starts_with(['/', '.']) || (value.contains(['/', '.']) && path.exists()))
            && let Some(path) = take_path(name, &path, plan)
        {
            return path.display().to_string();
        }
        if template::variables(value).next().is_some() || !is_key(name, value) {
            return value.into();
        }
        // Headers as JSON, or `Authorization: Bearer KEY`, must keep their shape.
        match value
            .split_once("Bearer ")
            .map(|(before, rest)| (before, rest.split_at(rest.find(['"', '\\', ' ']).unwrap_or(rest.len()))))
        {
            Some((before, (key, after))) => format!("{before}Bearer {}{after}", self.own_secret("token", key, plan)),
            None => hide(plan),
        }
    }

    fn plan_remote(&self, url: &str, headers: BTreeMap<String, String>, plan: &mut Plan) {
        let is_literal = |text: &str| template::variables(text).next().is_none();
        let hide = |label: &str, value: &str, plan: &mut Plan| match is_literal(value) && is_key(label, value) {
            true => self.own_secret(label, value, plan),
            false => value.to_owned(),
        };
        for (name, value) in headers {
            let value = match value.split_once(' ').filter(|_| name.eq_ignore_ascii_case("authorization")) {
                Some((scheme, key)) => format!("{scheme} {}", hide("token", key.trim(), plan)),
                None => hide(&name, &value, plan),
            };
            plan.server.headers.insert(name, value);
        }
        let (address, query) = url.split_once('?').unwrap_or((url, ""));
        let is_uuid =
            |part: &str| part.len() == 36 && part.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
        let parts = address.split('/').enumerate().map(|(at, part)| match at {
            3.. if is_uuid(part) => self.own_secret("", part, plan),
            3.. => hide("", part, plan),
            _ => part.into(),
        });
        let mut url = parts.collect::<Vec<_>>().join("/");
        // Only Toolyard's own request ever holds it.
        template::variables(&url).for_each(|name| plan.secrets.entry(name.into()).or_default().grant.raw = true);
        for (pair, joint) in
            query.split('&').filter(|pair| !pair.is_empty()).zip(['?'].into_iter().chain(std::iter::repeat('&')))
        {
            let (name, value) = url::form_urlencoded::parse(pair.as_bytes()).next().unwrap_or_default();
            let hidden = hide(&name, &value, plan);
            template::variables(&hidden).for_each(|secret| {
                _ = plan.secrets.entry(secret.into()).or_default().grant.query.insert(name.to_string())
            });
            url += &if is_literal(&hidden) { format!("{joint}{pair}") } else { format!("{joint}{name}={hidden}") };
        }
        plan.secrets.values_mut().for_each(|found| found.grant.hosts.extend(HostRule::of_url(&url)));
        plan.server.url = Some(url);
    }
}
