//! `toolyard resume`: renders, edits and tailors a JSON Resume, and matches it with jobs.

mod advice;
mod command;
mod document;
mod gist;
mod import;
mod jobs;
mod library;
mod pages;
mod proposals;
mod render;
mod settings;
mod sheet;
mod subject;
mod tables;
mod tailor;
mod tools;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use toolyard_app::assets::Asset;
use toolyard_app::{App, Console, Page, Platform, Reach, Visit};
use toolyard_model::{Budget, Caps, Model, Usage};
use toolyard_registry::Caller;
use toolyard_registry::approvals::Answered;
use toolyard_store::apps::Migration;
use toolyard_types::{Call, Json, Progress, Result, Scope, Silent, Tool};

const NAME: &str = "resume";

pub struct Resume;

/// Whom the work is for.
struct Cx<'a> {
    platform: &'a Platform,
    caller: Caller,
    progress: &'a dyn Progress,
    /// The folders of a tool's caller.
    reach: Option<Reach>,
}

impl std::ops::Deref for Cx<'_> {
    type Target = Platform;

    fn deref(&self) -> &Platform {
        self.platform
    }
}

impl<'a> Cx<'a> {
    /// One who can run what is installed, and no more.
    fn of_user(user: &str) -> Caller {
        Caller::with_scopes(user, [Scope::Search, Scope::Run])
    }

    fn acting_for(platform: &'a Platform, user: &str) -> Self {
        Self { platform, caller: Self::of_user(user), progress: &Silent, reach: None }
    }

    fn user(&self) -> &str {
        &self.caller.user
    }

    /// The owner at the command line, who has no server to leave slow work to.
    fn is_at_terminal(&self) -> bool {
        self.caller.is_local() && self.caller.has(Scope::Admin)
    }

    fn database(&self) -> &'a sea_orm::DatabaseConnection {
        self.platform.store().database()
    }

    fn options(&self) -> Result<settings::Settings> {
        self.settings().of_app(NAME)
    }

    async fn model_with_budget(&self) -> Result<(Arc<Model>, Arc<Budget>)> {
        let caps =
            Caps { tokens: Some(self.settings().models.run_tokens), cost: Some(self.settings().models.run_cost) };
        let model = self.model(self.user(), None, None).await?;
        Ok((model, self.daily_budget(self.user()).await?.for_run(caps, Usage::default())))
    }
}

#[async_trait]
impl App for Resume {
    fn name(&self) -> &'static str {
        NAME
    }

    fn summary(&self) -> &'static str {
        "Render, tailor and plan a career from a JSON Resume"
    }

    fn migrations(&self) -> Vec<Migration> {
        tables::migrations()
    }

    fn sources(&self) -> Vec<(String, Vec<Tool>)> {
        vec![(NAME.into(), tools::definitions())]
    }

    async fn call(&self, platform: &Arc<Platform>, call: Call<'_>) -> Result<Json> {
        let reach = Some(Reach::granted(platform, NAME, call.access));
        let cx = Cx { progress: call.progress, reach, ..Cx::acting_for(platform, call.caller) };
        Ok(Json::of(&tools::run(&cx, call.tool, toolyard_app::input(&call)?).await?))
    }

    fn grammar(&self, command: clap::Command) -> clap::Command {
        <command::Command as clap::Subcommand>::augment_subcommands(command)
    }

    async fn command(&self, platform: &Platform, arguments: &clap::ArgMatches, console: &dyn Console) -> Result<u8> {
        let cx = Cx { platform, caller: Caller::owner(), progress: console, reach: None };
        command::dispatch(&cx, arguments, console).await
    }

    fn needs_worker(&self, arguments: &clap::ArgMatches) -> bool {
        let theme = arguments.subcommand_matches("render").and_then(|render| render.get_one::<String>("theme"));
        theme.is_some_and(|name| name != render::theme::BUILT_IN)
    }

    fn is_for_any_site(&self, path: &str) -> bool {
        let path = path.strip_prefix("api/resume/").unwrap_or(path);
        !path.is_empty() && !path.contains('/')
    }

    async fn page(&self, platform: &Platform, visit: Visit<'_>) -> Result<Page> {
        pages::answer(platform, visit).await
    }

    fn assets(&self) -> &'static [Asset] {
        pages::ASSETS
    }

    async fn serve(&self, platform: &Arc<Platform>) -> Result<()> {
        jobs::index::keep_embedded(platform).await
    }

    async fn apply(&self, platform: &Platform, approved: Answered<'_>) -> Result<Value> {
        proposals::apply(&Cx::acting_for(platform, approved.owner), approved).await
    }

    async fn take_back(&self, platform: &Platform, approved: Answered<'_>, undo: Value) -> Result<()> {
        proposals::take_back(&Cx::acting_for(platform, approved.owner), approved, undo).await
    }
}
