//! Agents that run by themselves. Each run is a new conversation of the user who set the schedule.

use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use chrono_tz::Tz;
use croner::Cron;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_registry::Caller;
use toolyard_store::{StoredSchedule, new_id};
use toolyard_types::{ErrorKind, Result, Scope, Silent, text};

use crate::{Agents, Ask, from_json, to_json};

const MAX_SCHEDULES: usize = 100;
const MAX_MESSAGE_BYTES: usize = 64 * 1024;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewSchedule {
    /// A cron pattern such as `0 9 * * MON-FRI`, or an interval such as `30m`.
    pub when: String,
    /// For a cron pattern, such as `Europe/Paris`. With none, UTC.
    pub time_zone: Option<String>,
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    pub id: String,
    pub agent_id: String,
    #[serde(flatten)]
    pub definition: NewSchedule,
    pub next_at: DateTime<Utc>,
    pub last_error: Option<String>,
}

impl NewSchedule {
    pub fn next_after(&self, time: DateTime<Utc>) -> Result<DateTime<Utc>> {
        let invalid = |cause: String| {
            let error = ErrorKind::Usage.error(format!("`{}` is not a schedule: {cause}", text::head(&self.when, 100)));
            error.hint("write a cron pattern such as '0 9 * * MON-FRI', or an interval such as 30m")
        };
        let zone = Tz::from_str_insensitive(self.time_zone.as_deref().unwrap_or("UTC").trim());
        let zone =
            zone.map_err(|_| ErrorKind::Usage.error("that is not a time zone").hint("write one such as Europe/Paris"))?;
        let when = self.when.trim().trim_start_matches("every ");
        match humantime::parse_duration(when) {
            Ok(interval) if interval < Duration::from_secs(1) => Err(invalid("it is less than a second".into())),
            Ok(interval) => TimeDelta::from_std(interval)
                .ok()
                .filter(|interval| interval.num_days() <= 3660)
                .map(|interval| time + interval)
                .ok_or_else(|| invalid("it is more than ten years".into())),
            Err(_) if when.len() > 200 => Err(invalid("it is too long".into())),
            Err(_) => {
                let next =
                    when.parse::<Cron>().and_then(|cron| cron.find_next_occurrence(&time.with_timezone(&zone), false));
                Ok(next.map_err(|fault| invalid(fault.to_string()))?.to_utc())
            }
        }
    }
}

fn describe(StoredSchedule { id, agent_id, definition, next_at, last_error, .. }: StoredSchedule) -> Result<Schedule> {
    Ok(Schedule { id, agent_id, definition: from_json(&definition)?, next_at, last_error })
}

impl Agents {
    /// It outlasts any key, so it takes a person's scope.
    pub async fn add_schedule(&self, caller: &Caller, agent: &str, new: NewSchedule) -> Result<Schedule> {
        caller.need(Scope::Approve).and(caller.need(Scope::Run))?;
        let (agent_id, next_at) = (self.defined(caller, agent).await?.row.id.clone(), new.next_after(Utc::now())?);
        if !(1..=MAX_MESSAGE_BYTES).contains(&new.message.trim().len()) {
            return Err(
                ErrorKind::Usage.error(format!("a schedule's message has 1 byte to {} KiB", MAX_MESSAGE_BYTES / 1024))
            );
        }
        if self.store().schedules(&caller.user).await?.len() >= MAX_SCHEDULES {
            return Err(ErrorKind::Conflict.error(format!("one user can have {MAX_SCHEDULES} schedules")));
        }
        let row = StoredSchedule {
            id: new_id(),
            owner_id: caller.user.clone(),
            agent_id,
            definition: to_json(&new),
            next_at,
            last_error: None,
        };
        self.store().add_schedule(row.clone()).await?;
        describe(row)
    }

    pub async fn schedules(&self, caller: &Caller) -> Result<Vec<Schedule>> {
        crate::refuse_limited(caller)?;
        self.store().schedules(&caller.user).await?.into_iter().map(describe).collect()
    }

    pub async fn remove_schedule(&self, caller: &Caller, id: &str) -> Result<()> {
        let was_there = self.store().remove_schedule(&caller.user, id).await?;
        if was_there {
            Ok(())
        } else {
            Err(ErrorKind::NotFound.error("you have no schedule of that id").hint("toolyard agent schedules"))
        }
    }

    /// Times that were missed while no server ran come to one run.
    pub(crate) async fn run_schedule(self: Arc<Self>, due: StoredSchedule) -> Result<()> {
        let schedule: NewSchedule = from_json(&due.definition)?;
        if !self.store().claim_schedule(&due.id, schedule.next_after(Utc::now())?).await? {
            return Ok(());
        }
        let (caller, ask) = (
            Caller::with_scopes(&due.owner_id, [Scope::Search, Scope::Run]),
            Ask { message: schedule.message, ..Ask::default() },
        );
        let ran = async { self.begin(&caller, Some(&due.agent_id), ask, &Silent).await?.run(&Silent).await }.await;
        self.store().note_scheduled_run(&due.id, ran.err().map(|error| error.in_full()).as_deref()).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_keeps_its_zones_hour_across_a_change_of_clocks() {
        let next = |when: &str, after: &str| {
            let schedule =
                NewSchedule { when: when.into(), time_zone: Some("europe/paris".into()), message: String::new() };
            schedule.next_after(after.parse().unwrap()).map(|time| time.to_rfc3339())
        };
        assert_eq!(next("0 9 * * *", "2027-03-26T09:00:00Z").unwrap(), "2027-03-27T08:00:00+00:00");
        assert_eq!(next("0 9 * * *", "2027-03-27T09:00:00Z").unwrap(), "2027-03-28T07:00:00+00:00");
        assert_eq!(next("every 90m", "2027-03-27T09:00:00Z").unwrap(), "2027-03-27T10:30:00+00:00");
        assert!(
            ["0s", "99999years", "0 0 31 2 *", "at noon"]
                .iter()
                .all(|when| next(when, "2027-01-01T00:00:00Z").is_err())
        );
    }
}
