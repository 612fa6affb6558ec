//! Toolyard beside its peers, in one run, on default settings. Run it with `scripts/bench [part]..`.

mod adding;
mod agents;
mod avatar;
mod bare_bridge;
mod bot;
mod check;
mod crate_sources;
mod devlog;
mod dictionary;
mod egress;
mod first_call;
mod gateway;
mod housekeeping;
mod instant_model;
mod interfaces;
#[path = "../../tests/e2e/isolation.rs"]
mod isolation;
mod load;
mod motion;
#[allow(dead_code)]
#[path = "../../tests/e2e/network_mock.rs"]
mod network_mock;
mod operations;
mod pages;
mod planting;
mod resident;
mod resume;
mod rig;
mod search;
mod server;
#[allow(dead_code)]
#[path = "../../tests/e2e/ssh_terminal.rs"]
mod ssh_terminal;
mod weave;
mod world;

use rig::Rig;

fn main() {
    let asked: Vec<String> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let wants = |part: &str| asked.is_empty() || asked.iter().any(|asked| asked == part);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    if std::env::var_os(bare_bridge::VARIABLE).is_some() {
        return runtime.block_on(bare_bridge::serve());
    }
    let rig = Rig::set_up();
    if wants("first") {
        runtime.block_on(first_call::on_a_pool(&rig));
    }
    if wants("run") {
        first_call::whole_process(&rig);
    }
    if wants("warm") {
        runtime.block_on(resident::warm_call(&rig));
    }
    if wants("memory") {
        runtime.block_on(resident::memory(&rig));
    }
    if wants("egress") {
        runtime.block_on(egress::requests_and_downloads(&rig));
    }
    if wants("server") {
        runtime.block_on(server::throughput(&rig));
    }
    if wants("postgres") {
        runtime.block_on(operations::on_postgres(&rig));
    }
    if wants("soak") {
        runtime.block_on(operations::soak(&rig));
    }
    if wants("bridges") {
        gateway::beside_bridges(&rig);
    }
    if wants("npx") {
        gateway::first_call(&rig);
    }
    if wants("context") {
        gateway::context_cost(&rig);
    }
    if wants("agents") {
        runtime.block_on(agents::all(&rig));
    }
    if wants("start") {
        runtime.block_on(server::start_and_idle(&rig));
    }
    if wants("health") {
        server::health(&rig);
    }
    if wants("search") {
        runtime.block_on(search::as_it_grows(&rig));
    }
    if wants("pages") {
        runtime.block_on(pages::on_a_large_home(&rig));
    }
    if wants("check") {
        check::beside_blocks(&rig);
    }
    if wants("avatar") {
        runtime.block_on(avatar::judge(&rig));
    }
    if wants("bot") {
        bot::all(&rig);
    }
    if wants("dictionary") {
        runtime.block_on(dictionary::at_size(&rig));
    }
    if wants("resume") {
        resume::beside_resumed(&rig);
        runtime.block_on(resume::matching(&rig));
    }
    if wants("resume-quality") {
        runtime.block_on(resume::quality(&rig));
    }
    if wants("motion") {
        runtime.block_on(motion::all(&rig));
    }
    if wants("weave") {
        weave::beside_jscpd(&rig);
    }
    if wants("devlog") {
        devlog::beside_git_cliff(&rig);
    }
    if wants("interfaces") {
        runtime.block_on(interfaces::all(&rig));
    }
    if wants("housekeeping") {
        runtime.block_on(housekeeping::all(&rig));
    }
    if wants("world") {
        runtime.block_on(world::all(&rig));
    }
    if wants("add") {
        adding::second_package(&rig);
    }
}
