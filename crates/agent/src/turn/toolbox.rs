//! The tools that one turn can call, under the names that the model sees.

use serde::{Deserialize, Serialize};
use toolyard_model::ToolSpec;
use toolyard_registry::Caller;
use toolyard_registry::catalogue::Offer;
use toolyard_registry::rules::Permission;
use toolyard_schema::portable_name;
use toolyard_types::{ErrorKind, Progress, Result, Scope, Silent, ToolId};

use super::own_tools::{self, Own};
use super::{Memo, Place};
use crate::directory::Defined;
use crate::permissions::{check_pattern, names_tool};
use crate::{Agents, Definition, Permissions};

/// OpenAI takes no more.
const MAX_OFFERED: usize = 128;
/// The oldest finds give way to newer ones.
pub(super) const MAX_FOUND: usize = 20;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Offered {
    pub spec: ToolSpec,
    pub source: String,
    pub tool: String,
    /// A replay calls nothing, and so has none.
    #[serde(skip)]
    pub target: Option<Target>,
}

#[derive(Clone)]
pub(super) struct Target {
    pub id: ToolId,
    pub collection: Option<String>,
    pub variables: Vec<String>,
    pub origin: Origin,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    Agent,
    /// A stranger's agent has it, so it gets none of the caller's variables.
    Stranger,
    Request,
    Search,
}

pub(super) struct Toolbox {
    pub fixed: Vec<Offered>,
    pub found: Vec<Offered>,
    pub own: Vec<Own>,
    /// The request's rules, and then the agent's.
    rules: [Permissions; 2],
    is_strangers: bool,
    may_lift_asks: bool,
    /// The source that is this agent.
    pub itself: Option<String>,
}

impl Offered {
    pub fn of(Offer { source, reference, collection, tool, .. }: Offer, origin: Origin) -> Self {
        let id = ToolId { source: reference, tool: tool.name.clone() };
        let target = Target { id, collection, variables: tool.env.into_iter().map(|need| need.name).collect(), origin };
        let spec = ToolSpec {
            name: portable_name(Some(&source), &tool.name),
            description: tool.description,
            input_schema: tool.input_schema,
        };
        Self { spec, source, tool: tool.name, target: Some(target) }
    }

    pub fn id(&self) -> String {
        format!("{}::{}", self.source, self.tool)
    }
}

/// The caller, able only to search and run.
pub(super) fn narrowed(caller: &Caller) -> Caller {
    let mut narrowed = Caller { has_admin_role: false, ..caller.clone() };
    narrowed.terms.scopes = [Scope::Search, Scope::Run].into_iter().filter(|scope| caller.has(*scope)).collect();
    narrowed
}

impl Toolbox {
    pub async fn fill(
        agents: &Agents,
        caller: &Caller,
        agent: Option<&Defined>,
        definition: &Definition,
        memo: &Memo,
        place: &Place,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let is_strangers = agent.is_some_and(|agent| agent.is_strangers);
        let gather = async {
            let mut fixed = Vec::new();
            for typed in &memo.extras.tools {
                let (source, tool) = ToolId::or_source(typed)?;
                fixed.extend(
                    agents
                        .offers(caller, &source, tool.as_deref(), None, progress)
                        .await?
                        .into_iter()
                        .map(|offer| Offered::of(offer, Origin::Request)),
                );
            }
            let (own, origin) = (
                agent.and_then(|agent| agent.row.collection_id.as_ref()),
                if is_strangers { Origin::Stranger } else { Origin::Agent },
            );
            let collections = own.into_iter().chain(&definition.collection_ids).map(|id| (id, origin));
            for (collection, origin) in
                memo.extras.collections.iter().map(|named| (named, Origin::Request)).chain(collections)
            {
                let offers = agents.offers_of_collection(caller, collection, place.tries_newest).await;
                let offers = offers.map_err(|error| {
                    match agent.filter(|_| origin != Origin::Request && error.kind == ErrorKind::NotFound) {
                        Some(agent) => error
                            .detail("The agent has a collection that is gone, or is private.")
                            .hint(format!("toolyard agent change {} --collection C", agent.row.uid)),
                        None => error,
                    }
                })?;
                fixed.extend(offers.into_iter().map(|offer| Offered::of(offer, origin)));
            }
            Ok(fixed)
        };
        let mut fixed = match &place.tape {
            // A path is one machine's.
            Some(tape) => {
                let typed = memo.extras.tools.iter().map(|typed| typed.rsplit('/').next());
                tape.through("tools", &(typed.collect::<Vec<_>>(), &memo.extras.collections), gather).await?
            }
            None => gather.await?,
        };
        for rule in &memo.extras.rules {
            check_pattern(&rule.pattern)?;
            // A misspelt rule would guard nothing.
            if rule.permission != Permission::Allow
                && !definition.search
                && !fixed.iter().any(|it| names_tool(&rule.pattern, &it.source, &it.tool))
            {
                return Err(ErrorKind::Usage
                    .error(format!("the rule for `{}` matches none of the agent's tools", rule.pattern)));
            }
        }
        let rules =
            [Permissions { default: None, rules: memo.extras.rules.clone() }, definition.tool_permissions.clone()];
        let (own, itself) = (own_tools::of(definition), agent.map(|agent| crate::as_tool::source_name(&agent.row)));
        let mut toolbox = Self {
            fixed: Vec::new(),
            found: Vec::new(),
            own,
            rules,
            is_strangers,
            may_lift_asks: memo.may_lift_asks,
            itself,
        };
        let mut names = std::collections::HashSet::new();
        fixed.retain(|offered| {
            names.insert(offered.spec.name.clone()) && toolbox.permission(offered) != Some(Permission::Deny)
        });
        toolbox.fixed = fixed;
        for id in memo.found.iter().filter(|_| definition.search) {
            let (source, tool) = ToolId::or_source(id)?;
            // One that has gone is no longer offered.
            let offers =
                agents.offers(&narrowed(caller), &source, tool.as_deref(), None, &Silent).await.unwrap_or_default();
            offers.into_iter().for_each(|offer| _ = toolbox.add_found(Offered::of(offer, Origin::Search)));
        }
        Ok(toolbox)
    }

    /// `None` leaves it to whether the tool holds grants.
    pub fn permission(&self, Offered { source, tool, .. }: &Offered) -> Option<Permission> {
        let [asked, own] = &self.rules;
        let own = if self.is_strangers { own.only_strict(source, tool) } else { own.of(source, tool) };
        match (own, asked.of(source, tool)) {
            (Some(Permission::Ask), Some(Permission::Allow)) if !self.may_lift_asks => own,
            (Some(Permission::Deny), _) | (_, None) => own,
            (_, asked) => asked,
        }
    }

    /// Whether the model can now call it.
    pub fn add_found(&mut self, offered: Offered) -> bool {
        if self.permission(&offered) == Some(Permission::Deny) || self.itself.as_ref() == Some(&offered.source) {
            return false;
        }
        if self.fixed.iter().all(|fixed| fixed.spec.name != offered.spec.name) {
            self.found.retain(|found| found.spec.name != offered.spec.name);
            self.found.push(offered);
            self.found.drain(..self.found.len().saturating_sub(MAX_FOUND));
        }
        true
    }

    pub fn found_ids(&self) -> Vec<String> {
        self.found.iter().filter_map(|found| Some(found.target.as_ref()?.id.to_string())).collect()
    }

    pub fn all(&self) -> impl Iterator<Item = &Offered> {
        self.fixed.iter().chain(&self.found)
    }

    /// Models also write a tool's id, or its name alone.
    pub fn named(&self, name: &str) -> Option<&Offered> {
        self.all().find(|offered| offered.spec.name == name).or_else(|| {
            let mut alike = self.all().filter(|offered| offered.tool == name || offered.id() == name);
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    pub fn own_named(&self, name: &str, memo: &Memo) -> Option<Own> {
        self.own.iter().copied().chain(memo.has_pages.then_some(Own::ReadResult)).find(|own| own.spec().name == name)
    }

    pub fn specs(&self, memo: &Memo) -> Result<Vec<&ToolSpec>> {
        let chosen = self
            .fixed
            .iter()
            .filter(|offered| memo.chosen.as_ref().is_none_or(|chosen| chosen.contains(&offered.spec.name)));
        let own = self.own.iter().copied().chain(memo.has_pages.then_some(Own::ReadResult)).map(Own::spec);
        let mut specs: Vec<&ToolSpec> = chosen.map(|offered| &offered.spec).chain(own).collect();
        if specs.len() > MAX_OFFERED {
            let error = ErrorKind::TooLarge
                .error(format!("the agent has {} tools, and a model takes {MAX_OFFERED}", specs.len()));
            return Err(error.hint("give it fewer and let it search for the rest, or give it a router"));
        }
        let room = MAX_OFFERED - specs.len();
        specs.extend(self.found[self.found.len().saturating_sub(room)..].iter().map(|found| &found.spec));
        Ok(specs)
    }
}
