//! Reading a file of settings whole.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

/// The limit keeps a wrong path, such as a device or a dump, from filling the memory.
pub fn read(path: &Path, max_mebibytes: u64) -> io::Result<String> {
    let max_bytes = max_mebibytes << 20;
    let mut bytes = Vec::new();
    File::open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > max_bytes {
        return Err(io::Error::other(format!("it is larger than {max_mebibytes} MiB")));
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text"))
}
