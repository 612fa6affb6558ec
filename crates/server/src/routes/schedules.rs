//! When agents run by themselves.

use toolyard_agent::{NewSchedule, Schedule};
use toolyard_types::Scope;

use crate::answer::{Data, Page, data};
use crate::gate::Access::With;
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/schedules", With(Scope::Usage), "List your schedules", list);
    table.add("POST /api/agents/{id}/schedules", With(Scope::Approve), "Have an agent run on a schedule", add);
    table.add("DELETE /api/schedules/{id}", With(Scope::Approve), "Remove a schedule", remove);
}

async fn list(cx: Cx, _: Nothing) -> Handled<Page<Schedule>> {
    Ok(cx.page_of_all(cx.agents().schedules(&cx.caller).await?))
}

async fn add(cx: Cx, new: NewSchedule) -> Handled<Data<Schedule>> {
    Ok(data(cx.agents().add_schedule(&cx.caller, cx.param("id"), new).await?))
}

async fn remove(cx: Cx, _: Nothing) -> Handled<Data<()>> {
    Ok(data(cx.agents().remove_schedule(&cx.caller, cx.param("id")).await?))
}
