//! Toolyard as its users meet it: the real binary, sandbox, package manager and packages.

mod authoring;
mod catalogue;
mod confinement;
mod file_server;
mod installing;
mod node;
mod packages;
mod pool;
mod project;
mod yard;
