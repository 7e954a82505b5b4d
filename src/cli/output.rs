//! Where results go: standard output, or a file that appears whole or not at all.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::NamedTempFile;

use super::args::OutputArgs;
use super::progress;
use crate::ingest::is_protected;
use crate::render::Style;

enum Sink {
    Stdout,
    /// Writes are dropped and never fail, so that a gate still gives its verdict.
    ClosedStdout,
    Pending(NamedTempFile, PathBuf),
    /// A device, a FIFO or an open descriptor, which cannot be replaced.
    Direct(File),
}

pub struct Output(Sink);

impl Output {
    /// `None` and `-` are standard output.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        let Some(path) = path.filter(|path| *path != Path::new("-")) else {
            return Ok(Self(Sink::Stdout));
        };
        if is_protected(path) {
            bail!("{}: will not write over an input", path.display());
        }
        let sink = match path.exists() && (!path.is_file() || is_descriptor(path)) {
            true => File::options().append(true).open(path).map(Sink::Direct),
            false => pending(path.canonicalize().unwrap_or_else(|_| path.to_owned())),
        };
        // The error of a temporary file would name that file, which the user never saw.
        sink.map(Self)
            .map_err(|error| io::Error::from(error.kind()))
            .with_context(|| format!("{}: cannot write", path.display()))
    }

    /// What a table may look like here.
    pub fn style(&self, args: &OutputArgs) -> Style {
        let is_terminal = matches!(self.0, Sink::Stdout) && io::stdout().is_terminal();
        let variable = |name| {
            std::env::var(name)
                .ok()
                .filter(|value: &String| !value.is_empty())
        };
        let measured = || {
            terminal_size::terminal_size()
                .filter(|_| is_terminal)
                .map(|(width, _)| width.0.into())
        };
        Style {
            width: measured()
                .or_else(|| variable("COLUMNS")?.parse().ok())
                .filter(|_| !args.full_names),
            color: args.color == clap::ColorChoice::Always
                || is_terminal
                    && !args.no_color
                    && args.color == clap::ColorChoice::Auto
                    && variable("NO_COLOR").is_none()
                    && variable("TERM").as_deref() != Some("dumb"),
        }
    }

    /// The file that it will replace.
    pub fn path(&self) -> Option<&Path> {
        match &self.0 {
            Sink::Pending(_, path) => Some(path),
            _ => None,
        }
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.0, Sink::ClosedStdout)
    }

    /// Puts a file in place. One that is dropped instead leaves nothing behind.
    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        if let Sink::Pending(file, path) = self.0 {
            file.persist(&path)
                .with_context(|| format!("{}: cannot write", path.display()))?;
        }
        Ok(())
    }

    fn attempt(&mut self, action: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let outcome = match &mut self.0 {
            Sink::Stdout => progress::hidden(|| action(&mut io::stdout().lock())),
            Sink::ClosedStdout => Ok(()),
            Sink::Pending(file, path) => action(file.as_file_mut()).map_err(|error| {
                io::Error::other(format!("{}: cannot write: {error}", path.display()))
            }),
            Sink::Direct(file) => action(file),
        };
        if outcome
            .as_ref()
            .is_err_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            self.0 = Sink::ClosedStdout;
            return Ok(());
        }
        outcome
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.attempt(|out| out.write_all(bytes))
            .map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.attempt(|out| out.flush())
    }
}

/// No output may replace another, or a file that the command reads.
pub fn refuse_clashes<'a>(
    written: impl IntoIterator<Item = &'a Path>,
    read: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<()> {
    let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path));
    let mut taken: Vec<_> = (read.into_iter())
        .flat_map(|path| path.as_ref().canonicalize())
        .collect();
    for path in written.into_iter().filter(|path| *path != Path::new("-")) {
        let real = real(path)?;
        if taken.contains(&real) {
            bail!(
                "{}: will not write over a file that this command uses",
                path.display()
            );
        }
        taken.push(real);
    }
    Ok(())
}

/// These lead to whatever file the shell redirected, which is not ours to replace.
fn is_descriptor(path: &Path) -> bool {
    let names = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    names.iter().any(|name| path.starts_with(name))
}

fn pending(path: PathBuf) -> io::Result<Sink> {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    // Created as any other file is, so that it gets the usual permissions and not private ones.
    let file = tempfile::Builder::new()
        .prefix(".cuxray-")
        .make_in(folder, |path| File::create_new(path))?;
    if let Ok(replaced) = path.metadata() {
        file.as_file().set_permissions(replaced.permissions())?;
    }
    Ok(Sink::Pending(file, path))
}

/// Fails with a broken pipe once nobody reads, for results that are worth stopping early.
pub struct UntilClosed<'a>(pub &'a mut Output);

impl Write for UntilClosed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.is_closed() {
            true => Err(io::ErrorKind::BrokenPipe.into()),
            false => self.0.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
