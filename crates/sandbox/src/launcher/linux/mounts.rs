//! Builds the program's view of files: an empty root with the shown paths mounted in it.

use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, FileType};
use rustix::mount::{MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags};
use toolyard_types::{Context, Result};

use super::identity::Identity;
use super::system_paths::{self, DEVICES};
use crate::Shown;
use crate::control::Launch;
use crate::usage::BYTES_PER_FILE;

pub(super) const SCRATCH: &str = "/tmp";

/// For a file system that holds only mount points and a few lines of settings.
const SKELETON: &str = "mode=0755,size=64k,nr_inodes=2048";

pub(super) fn build_root(launch: &Launch, identity: &Identity) -> Result<()> {
    rustix::mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .cannot("mount inside a user namespace")?;
    let mut layers = Vec::new();
    for shown in system_paths::present(launch.spec.network).chain(launch.spec.paths.iter().cloned()) {
        layers.extend(covers(&shown, &launch.hidden)?);
        layers.push(Layer::Tree(Tree::copy(&shown)?));
    }
    for device in DEVICES {
        layers.push(Layer::Tree(Tree::with_attributes(Path::new(device), libc::MOUNT_ATTR_RDONLY)?));
    }
    // Parents go first, and a cover goes over a tree at the same path.
    layers.sort_by_key(|layer| match layer {
        Layer::Tree(tree) => (tree.path.components().count(), 0),
        Layer::Cover(path) => (path.components().count(), 1),
    });
    enter_empty_root().cannot("build the sandbox's root")?;
    furnish(launch, identity).cannot("furnish the sandbox's root")?;
    layers.into_iter().try_for_each(|layer| match layer {
        Layer::Tree(tree) => tree.place(),
        Layer::Cover(path) => mount_tmpfs(&path, SKELETON).cannot(format_args!("hide {}", path.display())),
    })
}

enum Layer {
    Tree(Tree),
    /// An empty folder over a hidden one.
    Cover(PathBuf),
}

fn covers(shown: &Shown, hidden: &[PathBuf]) -> Result<Vec<Layer>> {
    let mut layers = Vec::new();
    for hidden in hidden.iter().filter(|hidden| hidden.starts_with(&shown.path) && hidden.exists()) {
        layers.push(match hidden.is_dir() {
            true => Layer::Cover(hidden.clone()),
            false => {
                let nothing = Tree::with_attributes(Path::new("/dev/null"), libc::MOUNT_ATTR_RDONLY)?;
                Layer::Tree(Tree { path: hidden.clone(), ..nothing })
            }
        });
        // A mount point cannot be renamed. Otherwise a program could move a parent of the hidden
        // folder, and the next program would find it uncovered.
        for parent in hidden.ancestors().skip(1).filter(|parent| shown.writable && parent.starts_with(&shown.path)) {
            layers.push(Layer::Tree(Tree::copy(&Shown::writable(parent))?));
        }
    }
    Ok(layers)
}

fn enter_empty_root() -> io::Result<()> {
    // Any folder can carry the new root for a moment, now that the trees are copied.
    mount_tmpfs(Path::new("/dev"), SKELETON)?;
    std::env::set_current_dir("/dev")?;
    fs::create_dir("proc")?;
    // The kernel allows a new proc only while the old one is in view.
    let flags = MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
    rustix::mount::mount("proc", "proc", "proc", flags, c"hidepid=ptraceable")?;
    rustix::process::pivot_root(".", ".")?;
    rustix::mount::unmount(".", UnmountFlags::DETACH)?;
    std::env::set_current_dir("/")
}

fn furnish(launch: &Launch, Identity { uid, gid, .. }: &Identity) -> io::Result<()> {
    ["/dev", "/etc", SCRATCH].iter().try_for_each(fs::create_dir)?;
    let size = launch.spec.budget.scratch_bytes.max(BYTES_PER_FILE);
    let files = (size / BYTES_PER_FILE).max(256);
    mount_tmpfs(Path::new(SCRATCH), &format!("mode=0755,uid={uid},gid={gid},size={size},nr_inodes={files}"))?;
    fs::write("/etc/passwd", format!("tool:x:{uid}:{gid}::{SCRATCH}:/bin/sh\n"))?;
    fs::write("/etc/group", format!("tool:x:{gid}:\n"))?;
    fs::write("/etc/hosts", "127.0.0.1 localhost toolyard\n")?;
    fs::write("/etc/resolv.conf", "nameserver 127.0.0.1\noptions timeout:15 attempts:1\n")?;
    fs::write("/etc/nsswitch.conf", "hosts: files dns\n")?;
    symlink("/proc/self/fd", "/dev/fd")?;
    ["stdin", "stdout", "stderr"]
        .iter()
        .enumerate()
        .try_for_each(|(number, name)| symlink(format!("/proc/self/fd/{number}"), format!("/dev/{name}")))
}

fn mount_tmpfs(path: &Path, options: &str) -> io::Result<()> {
    let flags = MountFlags::NOSUID | MountFlags::NODEV;
    // A cover inside another cover has no folder to go on yet.
    fs::create_dir_all(path)?;
    Ok(rustix::mount::mount("tmpfs", path, "tmpfs", flags, CString::new(options)?.as_c_str())?)
}

/// A copy of part of the host's files, not yet mounted anywhere.
pub(super) struct Tree {
    mount: OwnedFd,
    path: PathBuf,
}

impl Tree {
    pub fn copy(shown: &Shown) -> Result<Self> {
        let read_only = if shown.writable { 0 } else { libc::MOUNT_ATTR_RDONLY };
        let tree = Self::with_attributes(&shown.path, libc::MOUNT_ATTR_NODEV | read_only)?;
        Ok(Self { path: shown.place().to_owned(), ..tree })
    }

    fn with_attributes(path: &Path, attributes: u64) -> Result<Self> {
        let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
        let mount = rustix::mount::open_tree(CWD, path, flags).cannot(format_args!("show {}", path.display()))?;
        let change = libc::mount_attr {
            attr_set: attributes | libc::MOUNT_ATTR_NOSUID,
            attr_clr: 0,
            propagation: libc::MS_PRIVATE,
            userns_fd: 0,
        };
        let at = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
        // SAFETY: the descriptor, the empty path and `change` outlive the call, and the size is `change`'s.
        let status = unsafe {
            libc::syscall(
                libc::SYS_mount_setattr,
                mount.as_raw_fd(),
                c"".as_ptr(),
                at,
                &raw const change,
                size_of_val(&change),
            )
        };
        if status != 0 {
            return Err(io::Error::last_os_error()).cannot(format_args!("protect {}", path.display()));
        }
        Ok(Self { mount, path: path.to_owned() })
    }

    pub fn place(self) -> Result<()> {
        self.try_place().cannot(format_args!("mount {}", self.path.display()))
    }

    fn try_place(&self) -> io::Result<()> {
        if FileType::from_raw_mode(rustix::fs::fstat(&self.mount)?.st_mode) == FileType::Directory {
            fs::create_dir_all(&self.path)?;
        } else if !self.path.exists() {
            self.path.parent().map(fs::create_dir_all).transpose()?;
            File::create_new(&self.path)?;
        }
        let flags = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_SYMLINKS;
        Ok(rustix::mount::move_mount(&self.mount, "", CWD, &self.path, flags)?)
    }
}
