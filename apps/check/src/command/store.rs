//! `toolyard check store`.

use clap::Subcommand;
use toolyard_app::Console;
use toolyard_app::ui::count;
use toolyard_types::{Context, ErrorKind, Result};

use crate::config::store::Address;
use crate::config::{Config, Direction, Document, Place, Source};
use crate::project::{CONFIG_NAMES, config_in};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make a store's tables
    Init {
        /// sqlite://./FILE, sqlite:///ABSOLUTE/FILE or postgres://USER@HOST/DATABASE
        url: String,
    },
    /// Copy a file's own rules and blocks into a store
    Push {
        /// With none, each source whose `sync` is push or sync
        url: Option<String>,
        /// The file of rules [default: blocks.yml]
        #[arg(long, value_name = "PATH")]
        config: Option<String>,
        /// Replace the store's shared rules, philosophy and validators, in place of adding to them
        #[arg(long)]
        replace: bool,
    },
    /// Print a store's rules and blocks, as YAML
    Pull {
        url: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
}

pub(super) async fn dispatch(command: Command, console: &dyn Console) -> Result<()> {
    let folder = super::working_folder()?;
    let address = |url: &str| Address::parse(url, |path| Ok(path.into()));
    match command {
        Command::Init { url } => {
            let store = address(&url)?;
            store.push(&Config::default()).await?;
            console.remark(&format!("{store} is ready"));
        }
        Command::Pull { url, json } => match address(&url)?.pull().await?.to_value() {
            file if json => console.json(&file.into())?,
            file => console.text(serde_saphyr::to_string(&file).cannot("write YAML")?.trim_end())?,
        },
        Command::Push { url, config, replace } => {
            let name = config.as_deref().or(config_in(&folder)).unwrap_or(CONFIG_NAMES[0]);
            let document = Document::read(&folder.join(name), name.into(), None)?;
            let sources = document.typed::<Vec<Source>>(&["sources"])?;
            let marked = sources.into_iter().flatten().filter_map(|source| match source.place {
                Place::Database { url } if source.sync != Direction::Pull => Some(url),
                _ => None,
            });
            let urls: Vec<String> = url.map_or_else(|| marked.collect(), |url| vec![url]);
            if urls.is_empty() {
                return Err(ErrorKind::Usage
                    .error(format!("no source in {name} has `sync: push`"))
                    .hint("toolyard check store push URL"));
            }
            for url in urls {
                let (store, mut config) = (address(&url)?, document.config()?);
                let (blocks, rules) = (count(config.blocks.len(), "block"), count(config.rules.len(), "shared rule"));
                let extra: std::collections::BTreeSet<&str> = config
                    .blocks
                    .values()
                    .flat_map(|block| block.rest.keys())
                    .map(String::as_str)
                    .filter(|key| *key != "test_data")
                    .collect();
                if !extra.is_empty() {
                    console.notice(&format!(
                        "a store has no place for these keys of a block: {}",
                        Vec::from_iter(extra).join(", ")
                    ));
                }
                store.push(&Config::default()).await?;
                config.keep_settings_of(if replace { Config::default() } else { store.pull().await? });
                store.push(&config).await?;
                console.remark(&format!("Pushed {blocks} and {rules} to {store}"));
            }
        }
    }
    Ok(())
}
