//! Builds an .rpm from the installed package, to go back to one that we did not install.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use anyhow::{Context, Result, ensure};

use super::rpm::{Listed, listed_files, query};
use super::rpm_file::{self, Header, Value};
use crate::command::command;
use crate::files;

/// What is carried over as it is.
const TEXT_TAGS: [(u32, &str); 19] = [
    (1000, "NAME"),
    (1001, "VERSION"),
    (1002, "RELEASE"),
    (1004, "SUMMARY"),
    (1005, "DESCRIPTION"),
    (1011, "VENDOR"),
    (1014, "LICENSE"),
    (1020, "URL"),
    (1021, "OS"),
    (1022, "ARCH"),
    (1023, "PREIN"),
    (1024, "POSTIN"),
    (1025, "PREUN"),
    (1026, "POSTUN"),
    (1044, "SOURCERPM"),
    (1085, "PREINPROG"),
    (1086, "POSTINPROG"),
    (1087, "PREUNPROG"),
    (1088, "POSTUNPROG"),
];
const NUMBER_TAGS: [(u32, &str); 3] = [(1003, "EPOCH"), (1006, "BUILDTIME"), (1009, "SIZE")];
const PAYLOAD_DIGEST: u32 = 5092;
const SHA256: u32 = 8;
/// A file that the package owns but does not bring.
const GHOST: u32 = 1 << 6;

/// A file of the package, as it is now.
struct Packed {
    listed: Listed,
    size: u32,
    modified: u32,
    link: String,
}

pub fn repack(output: &str) -> Result<()> {
    let packed = listed_files(None)?.into_iter().map(look_at).collect::<Result<Vec<_>>>()?;
    let mut header = describe_package()?;
    header.extend(describe_files(&packed));
    let partial = format!("{output}.part");
    let mut file =
        File::options().read(true).write(true).create(true).truncate(true).open(&partial)?;

    // The header holds the payload's digest, so it is written last, into room that is left for it.
    header.insert(PAYLOAD_DIGEST, Value::Texts(vec![files::sha256(&[])]));
    let start = SeekFrom::Start(rpm_file::front(&header, 0).len() as u64);
    file.seek(start)?;
    write_payload(&packed, &file)?;
    let offset = file.seek(start)?;
    let digest = files::copy_hashing(&mut file, &mut io::sink())?;
    header.insert(PAYLOAD_DIGEST, Value::Texts(vec![digest]));
    let length = u32::try_from(file.stream_position()? - offset)?;
    file.rewind()?;
    file.write_all(&rpm_file::front(&header, length))?;
    file.sync_all()?;
    Ok(fs::rename(partial, output)?)
}

/// An edited config keeps its stock digest, or the next `dnf upgrade` would replace it as unedited.
fn look_at(mut listed: Listed) -> Result<Packed> {
    let found = files::if_present(fs::symlink_metadata(&listed.path))?;
    let is_edited = listed.is_config() && !listed.is_stock();
    let (Some(found), false) = (found, is_edited) else {
        listed.flags |= GHOST;
        return Ok(Packed { listed, size: 0, modified: 0, link: String::new() });
    };
    let (mut size, mut link) = (0, String::new());
    listed.mode = found.mode() as u16;
    listed.digest.clear();
    if found.is_symlink() {
        link = fs::read_link(&listed.path)?.display().to_string();
        size = link.len() as u64;
    } else if found.is_file() {
        listed.digest = files::copy_hashing(&mut File::open(&listed.path)?, &mut io::sink())?;
        size = found.len();
    }
    let size = size.try_into().with_context(|| format!("{} is over 4 GB", listed.path))?;
    Ok(Packed { listed, size, modified: found.mtime() as u32, link })
}

fn describe_package() -> Result<Header> {
    const SEPARATOR: &str = "\x1e";
    let tags = || TEXT_TAGS.iter().chain(&NUMBER_TAGS);
    let format: String =
        tags().map(|(_, name)| format!("%|{name}?{{%{{{name}}}}}|{SEPARATOR}")).collect();
    let printed = query(None, &format!("{format}%{{EVR}}"))?;
    let mut values = printed.split(SEPARATOR);
    let mut header = Header::new();
    for (tag, value) in tags().zip(&mut values).filter(|(_, value)| !value.is_empty()) {
        let value = if NUMBER_TAGS.contains(tag) {
            Value::Numbers(vec![value.parse()?])
        } else {
            Value::Text(value.to_owned())
        };
        header.insert(tag.0, value);
    }
    let version = values.next().context("the package is not installed")?;
    header.extend([
        // It provides `alloy = VERSION`.
        (1047, Value::Texts(vec![super::NAME.into()])),
        (1112, Value::Numbers(vec![8])),
        (1113, Value::Texts(vec![version.into()])),
        // The payload's format, and the hashes of the files and of the payload.
        (1124, Value::Text("cpio".into())),
        (1125, Value::Text("gzip".into())),
        (5011, Value::Numbers(vec![SHA256])),
        (5093, Value::Numbers(vec![SHA256])),
    ]);
    Ok(header)
}

fn describe_files(packed: &[Packed]) -> Header {
    let numbers = |of: fn(&Packed) -> u32| Value::Numbers(packed.iter().map(of).collect());
    let texts = |of: fn(&Packed) -> String| Value::Texts(packed.iter().map(of).collect());
    let mut directories: Vec<_> = packed.iter().map(|file| split(file).0).collect();
    directories.sort();
    directories.dedup();
    let index = |file| directories.partition_point(|it| *it < split(file).0) as u32;
    Header::from([
        (1028, numbers(|file| file.size)),
        (1030, Value::Shorts(packed.iter().map(|file| file.listed.mode).collect())),
        (1034, numbers(|file| file.modified)),
        (1035, texts(|file| file.listed.digest.clone())),
        (1036, texts(|file| file.link.clone())),
        (1037, numbers(|file| file.listed.flags)),
        (1039, texts(|file| file.listed.user.clone())),
        (1040, texts(|file| file.listed.group.clone())),
        // `rpm --verify` checks all there is.
        (1045, numbers(|_| u32::MAX)),
        (1116, Value::Numbers(packed.iter().map(index).collect())),
        (1117, texts(|file| split(file).1.into())),
        (1118, Value::Texts(directories.iter().map(|&it| it.into()).collect())),
    ])
}

/// The directory, with its last slash, and the name.
fn split(file: &Packed) -> (&str, &str) {
    let path = &file.listed.path;
    path.split_at(path.rfind('/').map_or(0, |slash| slash + 1))
}

fn write_payload(packed: &[Packed], output: &File) -> Result<()> {
    let mut gzip = command("gzip", ["-1"]);
    gzip.stdin(Stdio::piped()).stdout(output.try_clone()?).stderr(Stdio::piped());
    let mut gzip = gzip.spawn().context("can't run gzip")?;
    let written = gzip.stdin.take().map_or(Ok(()), |mut input| archive(packed, &mut input));
    let ended = gzip.wait_with_output()?;
    ensure!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr).trim());
    Ok(written?)
}

fn archive(packed: &[Packed], payload: &mut impl Write) -> io::Result<()> {
    for Packed { listed, size, link, .. } in packed.iter().filter(|it| it.listed.flags & GHOST == 0)
    {
        let name = format!(".{}", listed.path);
        if listed.digest.is_empty() {
            rpm_file::add_file(payload, &name, listed.mode, *size, link.as_bytes())?;
        } else {
            let content = File::open(&listed.path)?;
            rpm_file::add_file(payload, &name, listed.mode, *size, content)?;
        }
    }
    rpm_file::end_payload(payload)
}
