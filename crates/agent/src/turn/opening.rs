//! Gathers what a turn needs. Whatever is wrong with a request shows here, before anything is stored or spent.

use std::collections::BTreeMap;
use std::sync::Arc;

use toolyard_model::{Caps, Chat, Message};
use toolyard_registry::Caller;
use toolyard_registry::approvals::State;
use toolyard_registry::market::Offering;
use toolyard_store::{StoredConversation, new_id};
use toolyard_types::{ErrorKind, Progress, Result, Scope, Secret, Silent};

use super::{Ask, Memo, Place, Thread, Toolbox, Transcript, Turn};
use crate::conversations::{ConversationState, id_for};
use crate::directory::Defined;
use crate::journal::busy;
use crate::{Agents, Definition, from_json};

const MAX_NAME_BYTES: usize = 200;
const MAY_HAVE_RUN: &str = "The run was stopped before this call answered. The tool may or may not have run.";
const NOT_APPROVED: &str = "This call was not approved, and did not run.";

impl Agents {
    /// With no agent, the request's extras are all that there is of one.
    pub async fn begin(
        self: &Arc<Self>,
        caller: &Caller,
        agent: Option<&str>,
        ask: Ask,
        progress: &dyn Progress,
    ) -> Result<Turn> {
        self.start(caller, agent, ask, Place::default(), progress).await
    }

    pub(crate) async fn start(
        self: &Arc<Self>,
        caller: &Caller,
        agent: Option<&str>,
        ask: Ask,
        place: Place,
        progress: &dyn Progress,
    ) -> Result<Turn> {
        if ask.message.trim().is_empty() {
            return Err(ErrorKind::Usage.error("the message is empty"));
        }
        if ask.conversation.as_ref().is_some_and(|name| !(1..=MAX_NAME_BYTES).contains(&name.len())) {
            return Err(ErrorKind::Usage.error(format!("a conversation's name has 1 to {MAX_NAME_BYTES} bytes")));
        }
        let is_replayed = place.tape.as_ref().is_some_and(|tape| tape.is_replaying());
        let mut defined = match agent {
            Some(named) => self
                .defined(caller, named)
                .await
                .map(Some)
                .or_else(|error| if is_replayed { Ok(None) } else { Err(error) })?,
            None => crate::refuse_limited(caller).map(|()| None)?,
        };
        let agent_id = defined.as_ref().map(|defined| defined.row.id.clone());
        let earlier = match ask.conversation.as_ref().filter(|_| place.is_kept()) {
            Some(named) => self.find_conversation(caller, agent_id.as_deref(), named).await?,
            None => None,
        };
        let (mut thread, extras) = match earlier {
            Some(row) if ConversationState::of(&row) == ConversationState::Running => return Err(busy()),
            Some(row) => {
                defined = self.agent_of(caller, &row).await?;
                let thread = self.load(row, defined.as_deref()).await?;
                let extras = ask.extras.unwrap_or_default().over(thread.memo.extras.clone());
                (thread, extras)
            }
            None => {
                let id = id_for(&caller.user, agent_id.as_deref(), &ask.conversation.clone().unwrap_or_else(new_id));
                let pen = place.is_kept().then(|| self.journal.take_pen(&id)).transpose()?;
                (
                    Thread::new(id, ask.conversation, &caller.user, agent_id.as_deref().unwrap_or_default(), pen),
                    ask.extras.unwrap_or_default(),
                )
            }
        };
        let was_waiting = thread.row.state == ConversationState::Waiting.as_str();
        let abandoned = std::mem::take(&mut thread.memo.waiting);
        for call in thread.unanswered().0 {
            thread.push_result(&call, if was_waiting { NOT_APPROVED } else { MAY_HAVE_RUN }.into(), true);
        }
        ask.history
            .into_iter()
            .skip_while(|message| !message.is_from_user())
            .chain([Message::user(ask.message)])
            .for_each(|message| thread.push(message));
        thread.memo = Memo {
            extras,
            found: std::mem::take(&mut thread.memo.found),
            has_pages: thread.memo.has_pages,
            may_ignore: ask.may_ignore,
            paused_at: thread.row.length,
            is_local: caller.is_local() && caller.has_admin_role,
            may_lift_asks: caller.has(Scope::Approve),
            needs_its_caller: place.parent.is_some() || !ask.env.is_empty(),
            ..Memo::default()
        };
        let mut turn = self.equip(caller, (agent, defined.as_deref()), thread, ask.env, place, progress).await?;
        let room = turn.context_tokens.saturating_sub(turn.system.len() / 3);
        super::context::fit(&turn.thread.messages[turn.thread.messages.len() - 1..], room, None)?;
        for approval in abandoned.values() {
            // One that has been answered meanwhile stays so.
            let _ = self
                .decide(&Caller::with_scopes(&caller.user, [Scope::Approve]), approval, State::Rejected, &Silent)
                .await;
        }
        turn.thread.save(ConversationState::Running);
        Ok(turn)
    }

    /// For a conversation that waits, or was stopped. Of several processes, all but one get a conflict.
    pub(crate) async fn take_up(
        self: &Arc<Self>,
        caller: &Caller,
        row: StoredConversation,
        env: BTreeMap<String, Secret>,
        place: Place,
        progress: &dyn Progress,
    ) -> Result<Turn> {
        let (defined, was_stopped) =
            (self.agent_of(caller, &row).await?, ConversationState::of(&row) == ConversationState::Stopped);
        let mut thread = self.load(row, defined.as_deref()).await?;
        if thread.memo.extras.never_resumes {
            return Err(ErrorKind::Denied.error("that run cannot be resumed").hint("send a new message"));
        }
        if was_stopped {
            thread.unanswered().0.iter().for_each(|call| thread.push_result(call, MAY_HAVE_RUN.into(), true));
            // A person has asked for more, so the limits start again.
            let Memo { steps, calls, spent, waiting, .. } = &mut thread.memo;
            (*steps, *calls, *spent, *waiting) = Default::default();
        }
        let mut turn = self.equip(caller, (None, defined.as_deref()), thread, env, place, progress).await?;
        turn.thread.save(ConversationState::Running);
        turn.thread.flush(&self.journal).await.map(|()| turn)
    }

    async fn agent_of(&self, caller: &Caller, row: &StoredConversation) -> Result<Option<Arc<Defined>>> {
        if row.agent_id.is_empty() { Ok(None) } else { self.defined(caller, &row.agent_id).await.map(Some) }
    }

    fn context_tokens(&self, definition: Option<&Definition>) -> usize {
        definition
            .and_then(|it| it.context_tokens)
            .map_or(self.settings().models.context_tokens, |tokens| tokens as usize)
    }

    async fn load(&self, row: StoredConversation, agent: Option<&Defined>) -> Result<Thread> {
        let (pen, definition) = (self.journal.take_pen(&row.id)?, agent.map(|agent| &agent.definition));
        Thread::load(
            self.store(),
            row,
            pen,
            self.context_tokens(definition),
            definition.and_then(|it| it.max_messages_in_context),
        )
        .await
    }

    async fn equip(
        self: &Arc<Self>,
        caller: &Caller,
        (named, agent): (Option<&str>, Option<&Defined>),
        thread: Thread,
        env: BTreeMap<String, Secret>,
        place: Place,
        progress: &dyn Progress,
    ) -> Result<Turn> {
        let mut own = agent.map(|agent| agent.definition.clone());
        if let Some(tape) = place.tape.as_ref().filter(|_| named.is_some()) {
            // An agent that is defined here is taken as it now is, so that a replay notices a change to it.
            let recorded: String = tape.through("agent", &(), async { Ok(crate::to_json(&own)) }).await?;
            own = own.or(from_json(&recorded)?);
        }
        let extras = &thread.memo.extras;
        let definition = extras.applied_to(own);
        definition.check(self.models()).or_else(|error| if place.tape.is_some() { Ok(()) } else { Err(error) })?;
        // A team lends its key for the agent as it is, and not for any model.
        let team =
            agent.filter(|agent| !agent.is_strangers && agent.row.owner_id != caller.user && extras.model.is_none());
        let team = team.map(|agent| agent.row.owner_id.as_str());
        let model = self.chat(caller, team, definition.model.as_deref(), definition.max_cost.is_some(), &place).await?;
        let router = match &definition.router_model {
            Some(name) => Some(self.chat(caller, team, Some(name), false, &place).await?),
            None => None,
        };
        let toolbox = Toolbox::fill(self, caller, agent, &definition, &thread.memo, &place, progress).await?;
        let whole = match &place.parent {
            Some(parent) => parent.budget.clone(),
            None => self.daily_budget(&caller.user).await?,
        };
        let (settings, is_strangers) = (&self.settings().models, agent.is_some_and(|agent| agent.is_strangers));
        let (tokens, cost) =
            (definition.max_tokens.unwrap_or(settings.run_tokens), definition.max_cost.unwrap_or(settings.run_cost));
        let (tokens, cost) =
            if is_strangers { (tokens.min(settings.run_tokens), cost.min(settings.run_cost)) } else { (tokens, cost) };
        let own_room = definition.context_tokens.map(|tokens| tokens as usize);
        let mut context_tokens = own_room.unwrap_or_else(|| self.models().context_tokens(definition.model.as_deref()));
        if let Some(tape) = &place.tape {
            context_tokens = tape.through("context", &own_room, async { Ok(context_tokens) }).await?;
        }
        let mut hold = None;
        if let Some(Defined { row, .. }) =
            agent.filter(|_| is_strangers && !place.tape.as_ref().is_some_and(|tape| tape.is_replaying()))
        {
            let offering = Offering { key: &row.id, seller: &row.owner_id, label: &format!("the agent {}", row.uid) };
            hold = Box::pin(self.hold_price(caller, offering)).await?;
        }
        Ok(Turn {
            hold,
            agents: self.clone(),
            caller: caller.clone(),
            system: super::own_tools::instructions(&definition),
            budget: whole.for_run(Caps { tokens: Some(tokens), cost: Some(cost) }, thread.memo.spent),
            context_tokens,
            transcript: Transcript::default(),
            definition,
            model,
            router,
            thread,
            toolbox,
            env,
            place,
        })
    }

    /// A replay needs no key, and no model to be set up.
    pub(crate) async fn chat(
        &self,
        caller: &Caller,
        team: Option<&str>,
        name: Option<&str>,
        needs_price: bool,
        place: &Place,
    ) -> Result<Arc<dyn Chat>> {
        if let Some(tape) = place.tape.as_ref().filter(|tape| tape.is_replaying()) {
            return Ok(tape.around(None));
        }
        let model = self.model(&caller.user, team, name).await?;
        if (needs_price || self.settings().models.daily_cost.is_some()) && !model.has_price() {
            let error = ErrorKind::NeedsConfig
                .error(format!("a cap in dollars cannot hold, as the price of {} is not known", model.name));
            return Err(error.hint(format!(
                "under [models.prices] in toolyard.toml, set \"{}\" = {{ input = .., output = .. }}",
                model.name
            )));
        }
        Ok(place.tape.as_ref().map_or(model.clone(), |tape| tape.around(Some(model))))
    }
}
