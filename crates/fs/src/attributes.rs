//! Who may read a file can rest on its ACL or its SELinux label, which are extended attributes.

use std::fs::File;
use std::io::Result;

/// Call it after a change of owner, which drops some attributes, and before a change of mode.
#[cfg(unix)]
pub fn copy_attributes(from: &File, to: &File) -> Result<()> {
    use std::io::{Error, ErrorKind};

    use xattr::FileExt;

    const ACL: &str = "system.posix_acl_access";
    let names = |file: &File| match file.list_xattr() {
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(Vec::new()),
        names => names.map(Vec::from_iter),
    };
    // A new file inherits its directory's default ACL, which the old one may not have had.
    if names(to)?.iter().any(|name| name == ACL) {
        to.remove_xattr(ACL)?;
    }
    // These two attributes are the kernel's signatures of the old content, so they are not copied.
    for name in names(from)?.iter().filter(|it| *it != "security.ima" && *it != "security.evm") {
        let value = from.get_xattr(name)?.unwrap_or_default();
        to.set_xattr(name, &value).map_err(|error| {
            Error::other(format!("its attribute {} can't be kept: {error}", name.display()))
        })?;
    }
    Ok(())
}

/// On Windows, a new file takes its access from its directory.
#[cfg(not(unix))]
pub fn copy_attributes(_from: &File, _to: &File) -> Result<()> {
    Ok(())
}
