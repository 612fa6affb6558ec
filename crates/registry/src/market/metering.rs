//! Prices, and paying them: credit is set aside before a call, and moves only if the call succeeds.

use std::sync::Arc;

use chrono::{TimeDelta, Utc};
use serde_json::Value;
use toolyard_store::{Posting, Store, Window};
use toolyard_types::{Credit, ErrorKind, Json, Result, Scope, Silent, compiled_once};

use crate::approvals::{Action, State};
use crate::{Caller, Registry};

/// A process that dies leaves its holds behind for this long.
const HOLD_TIME: TimeDelta = TimeDelta::hours(1);

/// Something of another's, which may have a price.
pub struct Offering<'a> {
    /// An agent's id, or a tool's key.
    pub key: &'a str,
    pub seller: &'a str,
    /// As statements and approvals name it.
    pub label: &'a str,
}

/// Dropping it gives the credit back.
pub struct Hold {
    store: Arc<Store>,
    id: Option<String>,
    postings: [Posting; 2],
}

impl Hold {
    /// `reference` is the id of the run or the conversation.
    pub async fn charge(mut self, reference: &str) -> Result<()> {
        let postings = self.postings.iter().map(|side| Posting { reference: reference.into(), ..side.clone() });
        if !self.store.post_to_ledger(self.id.as_deref(), postings.collect()).await? {
            return Err(ErrorKind::Denied.error("your credit ran out before the call ended"));
        }
        self.id = None;
        Ok(())
    }

    /// Many tools return their failures. Such a call is free too.
    pub(crate) async fn settle(mut self, result: &Result<Json>, run_id: &str) -> Result<()> {
        if result.as_ref().is_ok_and(|output| !admits_failure(output)) {
            return self.charge(run_id).await;
        }
        self.store.release(&self.id.take().unwrap_or_default()).await
    }
}

fn admits_failure(output: &Json) -> bool {
    let fields = output.to_value().unwrap_or_default();
    let no_error = [Value::Null, false.into(), 0.into(), "".into(), Value::Array(Vec::new())];
    !no_error.contains(&fields["error"])
        || fields["success"] == false
        || fields["ok"] == false
        || fields["isError"] == true
}

impl Drop for Hold {
    fn drop(&mut self) {
        if let Some((id, runtime)) = self.id.take().zip(tokio::runtime::Handle::try_current().ok()) {
            let store = self.store.clone();
            runtime.spawn(async move { store.release(&id).await });
        }
    }
}

impl Registry {
    /// Zero makes it free.
    pub async fn set_price(&self, caller: &Caller, subject: &str, price: Credit) -> Result<()> {
        let subject = self.subject(caller, subject).await?;
        if !self.viewer(caller).await?.managed.contains(&subject.owner) {
            return Err(ErrorKind::Denied.error("only its publisher may set its price"));
        }
        if !subject.can_be_priced || price < Credit(0) {
            return Err(ErrorKind::Usage
                .error("a price is 0 or more, and is for an agent or a tool of your own, not one from npm"));
        }
        self.store.set_price(&subject.owner, &subject.key, price).await
    }

    /// Agrees to pay up to that for each call. Zero takes the agreement back.
    pub async fn accept_price(&self, caller: &Caller, subject: &str, most: Credit) -> Result<()> {
        caller.need(Scope::Approve)?;
        let (wanted, own) =
            (self.subject(caller, subject).await?.key, Caller { has_admin_role: false, ..caller.clone() });
        for waiting in self.approvals(&own, Some(State::Pending), Window::first(u32::MAX)).await? {
            if matches!(waiting.action, Action::Pay { key, price, .. } if key == wanted && price <= most) {
                self.decide(&own, &waiting.id, State::Approved, &Silent).await?;
            }
        }
        self.store.accept_price(&caller.user, &wanted, most).await
    }

    /// None if it is free. A price that the caller has not accepted becomes a request for their approval.
    #[compiled_once]
    pub async fn hold_price<'a>(
        &'a self,
        caller: &Caller,
        Offering { key, seller, label }: Offering<'a>,
    ) -> Result<Option<Hold>> {
        let change_count = self.store.change_count().await?;
        let price = match self.prices.get(change_count, &key.to_owned()) {
            Some(price) => price,
            None => self.prices.put(change_count, key.into(), self.store.price(key).await?),
        };
        let Some(price) = price else { return Ok(None) };
        let (buyer_name, seller_name) = (self.name_of(&caller.user).await?, self.name_of(seller).await?);
        if self.store.accepted_price(&caller.user, key).await? < price {
            let action = Action::Pay { key: key.into(), what: label.into(), seller: seller_name, price };
            return Err(self.propose(caller, format!("pay {price} for {key}"), async { Ok(action) }).await);
        }
        let Some(id) = self.store.hold(&caller.user, price, Utc::now() + HOLD_TIME).await? else {
            let error = ErrorKind::Denied.error(format!("{label} costs {price}, and you have too little credit"));
            return Err(error.hint("ask an admin to issue you some"));
        };
        let side = |account: &str, kind, amount, other| Posting {
            account: account.into(),
            kind,
            amount,
            other,
            what: label.into(),
            reference: String::new(),
        };
        let postings =
            [side(&caller.user, "charge", Credit(-price.0), seller_name), side(seller, "earning", price, buyer_name)];
        Ok(Some(Hold { store: self.store.clone(), id: Some(id), postings }))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn a_failure_that_is_returned_is_free() {
        for output in [json!({"error": ["x"]}), json!({"error": "x"}), json!({"ok": false}), json!({"success": false})]
        {
            assert!(super::admits_failure(&output.into()));
        }
        for output in [json!({"error": null}), json!({"error": []}), json!("error"), json!([{"ok": false}])] {
            assert!(!super::admits_failure(&output.into()));
        }
    }
}
