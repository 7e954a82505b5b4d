//! Where results go: standard output, or a file that appears whole or not at all.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::args::{Format, OutputArgs};
use super::progress;
use crate::answer::Answer;
use crate::error::with_path;
use crate::ingest::is_protected;
use crate::pending::PendingFile;
use crate::render::Style;

enum Sink {
    Stdout,
    /// Writes are dropped and never fail, so that a gate still gives its verdict.
    ClosedStdout,
    Pending(PendingFile),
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
            bail!(about(path, "will not write over an input"));
        }
        let sink = match path.exists() && (!path.is_file() || is_descriptor(path)) {
            true => File::options().append(true).open(path).map(Sink::Direct),
            false => PendingFile::create(path).map(Sink::Pending),
        };
        sink.map(Self).with_context(|| about(path, "cannot write"))
    }

    /// What a table may look like here.
    pub fn style(&self, args: &OutputArgs) -> Style {
        let is_terminal = self.is_terminal();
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
            full_names: args.full_names,
            color: args.color == clap::ColorChoice::Always
                || is_terminal
                    && !args.no_color
                    && args.color == clap::ColorChoice::Auto
                    && variable("NO_COLOR").is_none()
                    && variable("TERM").as_deref() != Some("dumb"),
        }
    }

    fn is_terminal(&self) -> bool {
        matches!(self.0, Sink::Stdout) && io::stdout().is_terminal()
    }

    /// Fails unless the format can be written here.
    pub fn accept(&self, format: Format) -> Result<()> {
        if format == Format::Parquet && self.is_terminal() {
            bail!("Parquet is not for a terminal; name a file with -o");
        }
        Ok(())
    }

    pub fn is_closed(&self) -> bool {
        matches!(self.0, Sink::ClosedStdout)
    }

    /// Puts a file in place. One that is dropped instead leaves nothing behind.
    pub fn commit(mut self) -> Result<()> {
        self.flush()?;
        if let Sink::Pending(pending) = self.0 {
            let path = pending.path.clone();
            pending
                .commit()
                .with_context(|| about(&path, "cannot write"))?;
        }
        Ok(())
    }

    fn attempt(&mut self, action: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let outcome = match &mut self.0 {
            Sink::Stdout => progress::hidden(|| action(&mut io::stdout().lock())),
            Sink::ClosedStdout => Ok(()),
            Sink::Pending(PendingFile { file, path, .. }) => action(file)
                .map_err(|error| io::Error::other(about(path, &format!("cannot write: {error}")))),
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
            bail!(about(
                path,
                "will not write over a file that this command uses"
            ));
        }
        taken.push(real);
    }
    Ok(())
}

/// Nor one that its SQL read as a table, which shows only once that has run.
pub fn refuse_data_files<'a>(
    written: impl IntoIterator<Item = &'a Path>,
    answer: &Answer,
) -> Result<()> {
    let is_read = |path: &&Path| answer.lease.iter().any(|it| it.connection.has_read(path));
    match written.into_iter().find(is_read) {
        Some(path) => bail!(about(path, "will not write over an input")),
        None => Ok(()),
    }
}

fn about(path: &Path, message: &str) -> String {
    with_path(&path.to_string_lossy(), message)
}

/// These lead to whatever file the shell redirected, which is not ours to replace.
fn is_descriptor(path: &Path) -> bool {
    let names = ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc/self/fd"];
    names.iter().any(|name| path.starts_with(name))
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
