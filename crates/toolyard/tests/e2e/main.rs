//! Toolyard as its users meet it: the real binary, sandbox, package manager and packages.

mod authoring;
mod catalogue;
mod confinement;
mod egress;
mod file_server;
mod grants;
mod installing;
mod network_mock;
mod node;
mod packages;
mod pool;
mod project;
mod secrets;
mod yard;
