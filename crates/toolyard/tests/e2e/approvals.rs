//! What a default key must ask a person for.

use serde_json::json;

use crate::installing::{publish, yard_with_registry};
use crate::isolation::in_isolation;
use crate::network_mock::NetworkMock;
use crate::yard::{TestYard, node};

#[test]
fn one_approval_installs_a_starter_with_its_secret_and_host() {
    let yard = TestYard::new();
    let (key, search) = (yard.shell("key create").line(), json!({"query": "owls"}));
    let server = yard.serve();
    let asked = server.with_key(&key).call("@exalabs/ai-sdk@2.1.0::webSearch", search.clone());
    let asked = asked.fails(403, "install @exalabs/ai-sdk@2.1.0, and give it the secret EXA_API_KEY for api.exa.ai");
    assert_eq!(yard.shell("list --json").json(), json!([]));
    assert_eq!(yard.shell(asked.advice()).ok().advice(), "secret set EXA_API_KEY");
    yard.set_secret("EXA_API_KEY", "the-service-key");
    drop(server);
    in_isolation(|_| {
        let mock = NetworkMock::start(node());
        std::fs::write(mock.folder.path().join("service-key"), "the-service-key").unwrap();
        let yard = yard.with(&mock.settings());
        assert_eq!(
            yard.serve().with_key(&key).call("@exalabs/ai-sdk::webSearch", search).result()["results"][0]["title"],
            "About owls"
        );
    });
}

#[test]
fn an_approval_binds_its_code_and_can_be_rolled_back() {
    let (yard, npm) = yard_with_registry();
    publish(&npm, json!({"name": "counter", "version": "1.0.0"}), &[]);
    let server = yard.serve();
    let agent = server.with_key(&yard.shell("key create").line());
    let install = agent.call("counter::get", json!({})).fails(403, "APPROVAL_REQUIRED");
    publish(&npm, json!({"name": "counter", "version": "2.0.0"}), &[]);
    assert_eq!(agent.call("counter::get", json!({})).advice(), install.advice());
    agent.laptop().shell(install.advice()).fails_with("lacks the scope `approve`");
    yard.shell(install.advice()).ok();
    assert_eq!(agent.call("counter::get", json!({})).result(), "1.0.0");
    yard.shell(install.advice()).fails_with("that request is approved");

    let held = || yard.shell("grant --json").json().as_array().unwrap().len();
    let grant =
        || agent.laptop().shell("grant counter --host a.test").fails_with("give counter@1.0.0 access to a.test");
    yard.shell(&format!("{} --reject", grant().advice())).ok();
    let asked = grant();
    assert_eq!(held(), 0);
    yard.shell(asked.advice()).ok();
    assert_eq!(held(), 1);
    yard.shell("grant counter --host later.test").ok();
    yard.shell(&format!("{} --roll-back", asked.advice())).ok();
    assert_eq!(yard.shell("grant --json").json()[0]["hosts"], json!(["later.test"]));
    yard.shell(&format!("{} --roll-back", install.advice())).ok();
    assert_eq!(yard.shell("list --json").json(), json!([]));

    // What only an admin may do, an ordinary user cannot approve for themselves.
    let session = server.user(&yard, "user");
    let user = session.laptop();
    user.shell("add counter").ok();
    for line in ["grant counter --host 127.0.0.1:9", "share counter"] {
        let asked = user.shell(line).fails_with("an admin must approve");
        user.shell(asked.advice()).fails_with("only an admin");
        yard.shell(asked.advice()).ok();
    }
    let with_secret = session.new_key(json!({})).laptop().shell("grant counter --secret THEIRS --host 127.0.0.1:9");
    yard.shell(with_secret.advice()).fails_with("only a secret's owner");

    // What others have pinned outlasts its owner.
    for line in ["collection create kept", "collection add kept counter", "user remove user"] {
        yard.shell(line).ok();
    }
    assert_eq!(yard.shell("run counter::get --collection kept").json(), "2.0.0");
}
