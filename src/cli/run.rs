//! What the program does for any command: make the session, run it, pick a renderer, tell the rest.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};

use super::args::{Common, Format};
use super::output::{Output, UntilClosed, refuse_clashes, refuse_data_files};
use super::progress::Progress;
use super::progress::tell;
use crate::answer::{Answer, Layout, Section, Verdict};
use crate::commands::{Command, Request};
use crate::engine::{Control, Rows, Session};
use crate::pending::Temporary;
use crate::render::{self, Style};
use crate::schema::MAIN;

/// A session as the shared flags describe it. With no inputs, the current folder is read if a query needs it.
pub fn session(inputs: &[PathBuf], common: &Common) -> Result<Session> {
    let read = inputs.iter().cloned().chain(common.further_inputs());
    refuse_clashes(common.output.output.as_deref(), read)?;
    let mut session = Session::new(common.memory_limit)?;
    if !inputs.is_empty() {
        session.attach_unopened(MAIN, inputs.to_vec())?;
    }
    for name in common.attach.iter().map(|it| &it.name) {
        check_attached_name(name)?;
        let given = common.attach.iter().filter(|it| it.name == *name);
        session.attach_unopened(name, given.map(|it| PathBuf::from(&it.value)).collect())?;
    }
    Ok(session)
}

pub fn check_attached_name(name: &str) -> Result<()> {
    if name.eq_ignore_ascii_case(MAIN) {
        bail!("`{name}` is the name of the inputs themselves; attach under another");
    }
    Ok(())
}

pub fn on_inputs(command: &dyn Command, inputs: &[PathBuf], common: &Common) -> Result<Verdict> {
    run(command, session(inputs, common)?, common, |_| Ok(()))
}

/// With two inputs, as `old` and `new`.
pub fn on_sides(command: &dyn Command, sides: [&PathBuf; 2], common: &Common) -> Result<Verdict> {
    refuse_clashes(common.output.output.as_deref(), sides)?;
    let mut session = session(&[], common)?;
    for (name, side) in ["old", "new"].into_iter().zip(sides) {
        let attached = common.attach.iter().filter(|it| it.name == name);
        let inputs = [side.clone()]
            .into_iter()
            .chain(attached.map(|it| it.value.clone().into()));
        session.attach_unopened(name, inputs.collect())?;
    }
    run(command, session, common, |_| Ok(()))
}

/// `amend` sees the answer before it is written.
pub fn run(
    command: &dyn Command,
    session: Session,
    common: &Common,
    amend: impl FnOnce(&mut Answer) -> Result<()>,
) -> Result<Verdict> {
    let mut out = Output::open(common.output.output.as_deref())?;
    let format = common.output.format();
    let request = Request {
        view: format.view(),
        control: Control::default(),
        scope: common.scope.scope()?,
    };
    if common.show_sql {
        out.write_all(command.sql(&session, &request)?.as_bytes())?;
        return out.commit().map(|()| Verdict::Fine);
    }
    out.accept(format)?;
    let _spills = spill_folder(common);
    let progress = Progress::start(request.control.clone());
    let mut answer = command.run(&session, &request)?;
    amend(&mut answer)?;
    if !answer.is_refused {
        write(&answer, format, out.style(&common.output), &mut out)?;
        (answer.lease.iter()).try_for_each(|it| it.connection.check_unchanged())?;
        refuse_data_files(common.output.output.as_deref(), &answer)?;
        out.commit()?;
    }
    drop(progress);
    (answer.diagnostics().iter()).for_each(|it| tell(it.level.name(), it));
    if common.stats {
        tell_stats(request.control.progress(), Default::default());
    }
    let verdict = answer.verdict();
    // Unmapping a large library takes longer than the process has left to live.
    std::mem::forget((answer, session));
    Ok(verdict)
}

/// Where sorts spill under a memory limit, while it lasts.
pub fn spill_folder(common: &Common) -> Option<Temporary> {
    let folder = common
        .memory_limit
        .and_then(|_| Temporary::folder(&std::env::temp_dir()).ok())?;
    // The engine makes its files with this crate, and would leave them behind on a signal.
    let _ = tempfile::env::override_temp_dir(folder.path());
    Some(folder)
}

pub fn tell_stats(now: crate::engine::Progress, before: crate::engine::Progress) {
    let images = now.images_read - before.images_read;
    let functions = now.functions_analysed - before.functions_analysed;
    let counts = format!("{images} images read, {functions} functions analysed");
    tell("stats", counts);
}

/// Writes until the answer ends or nobody reads any more.
pub fn write(answer: &Answer, format: Format, style: Style, out: &mut Output) -> Result<()> {
    out.accept(format)?;
    let is_unread = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    match draw(answer, format, style, &mut UntilClosed(out)) {
        Err(error) if error.downcast_ref().is_some_and(is_unread) => Ok(()),
        written => written,
    }
}

pub fn draw(answer: &Answer, format: Format, style: Style, out: &mut dyn Write) -> Result<()> {
    match (format, format.of_rows()) {
        (Format::Table | Format::Markdown, Some(format)) => {
            render::terminal(answer, format, style, out)
        }
        (Format::Json, _) => render::json(answer, out),
        (_, Some(format)) => render::flat(answer, format, out),
        (Format::Html, _) => render::page(answer, out),
        (Format::Sarif, _) => render::sarif(answer, out),
        (Format::Junit, _) => render::junit(answer, out),
        _ => render::for_editors(answer, out),
    }
}

/// Writes rows of text that come from the program itself, such as its list of tables.
pub fn write_list<const N: usize>(
    out: &mut Output,
    args: &super::args::OutputArgs,
    names: [&str; N],
    rows: &[[String; N]],
) -> Result<()> {
    write(&list(names, rows), args.format(), out.style(args), out)
}

pub fn list<const N: usize>(names: [&str; N], rows: &[[String; N]]) -> Answer {
    let mut answer = Answer::default();
    let rows = Section::new("rows", Layout::Table, Rows::of_texts(names, rows));
    answer.sections.push(rows);
    answer
}
