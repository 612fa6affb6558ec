//! This process's own heap. It is here because it takes `unsafe`.

/// glibc keeps freed memory that lies between blocks in use, so a busy server would seem to grow for good.
pub fn release_free_memory() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it takes no pointer, and any thread may call it at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}
