//! Runs nvdisasm on batches of words, and keeps its answers on disk.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use tempfile::TempDir;

use crate::bits::NOP;
use crate::cubin::{self, Carrier};
use crate::sass::{Instruction, Value, Word};

/// What nvdisasm can say about a word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Question {
    /// Answered by the address at which the word was shown, and its text there.
    Text,
    /// Answered by the registers read, a `/`, and the registers written.
    Registers,
}

pub struct Nvdisasm {
    pub sm: u32,
    program: PathBuf,
    target: String,
    scratch: TempDir,
    carrier: Carrier,
    /// One for each kind of question.
    caches: [Cache; 2],
}

/// A line for each word asked, whose answer is empty if the word is illegal.
struct Cache {
    answers: HashMap<Word, Box<str>>,
    file: File,
}

impl Cache {
    fn open(path: &Path) -> Result<Cache> {
        let file = File::options().append(true).create(true).open(path)?;
        let entry = |line: &str| {
            let (word, answer) = line.strip_suffix('\n')?.split_once(' ')?;
            Some((Word(u128::from_str_radix(word, 16).ok()?), answer.into()))
        };
        let lines = fs::read_to_string(path)?;
        let answers = lines.split_inclusive('\n').filter_map(entry).collect();
        Ok(Cache { answers, file })
    }
}

impl Nvdisasm {
    /// `tools` is the folder that holds nvdisasm and ptxas.
    pub fn new(sm: u32, tools: &Path, cache: &Path) -> Result<Nvdisasm> {
        let target = target(sm);
        let scratch = tempfile::tempdir()?;
        let [ptx, cubin] = ["ptx", "cubin"].map(|kind| scratch.path().join(format!("k.{kind}")));
        fs::write(&ptx, Carrier::PTX)?;
        let mut ptxas = Command::new(tools.join("ptxas"));
        let built = run(ptxas
            .args(["-arch", &format!("sm_{target}"), "-o"])
            .args([&cubin, &ptx]))?;
        ensure!(
            built.status.success(),
            "{}",
            String::from_utf8_lossy(&built.stderr)
        );

        let program = tools.join("nvdisasm");
        let about = String::from_utf8(run(Command::new(&program).arg("--version"))?.stdout)?;
        let version = (about.split_whitespace().find(|word| word.starts_with('V')))
            .context("nvdisasm does not tell its version")?;
        fs::create_dir_all(cache)?;
        let open = |kind| Cache::open(&cache.join(format!("sm_{sm}-{version}.{kind}")));
        Ok(Nvdisasm {
            sm,
            program,
            target,
            carrier: Carrier::read(&cubin)?,
            scratch,
            caches: [open("text")?, open("registers")?],
        })
    }

    pub fn knows(&self, question: Question, word: Word) -> bool {
        self.caches[question as usize].answers.contains_key(&word)
    }

    /// Gets the answers that are not known yet.
    pub fn ask(&mut self, question: Question, mut words: Vec<Word>) -> Result<()> {
        words.retain(|&word| !self.knows(question, word));
        words.sort_unstable();
        words.dedup();
        if !words.is_empty() {
            eprintln!("nvdisasm: {question:?} of {} words", words.len());
        }
        for batch in words.chunks([200_000, 10_000][question as usize]) {
            let answers = self.answer(question, batch.to_vec())?;
            let cache = &mut self.caches[question as usize];
            let mut lines = Vec::new();
            for (&word, answer) in batch.iter().zip(answers) {
                writeln!(lines, "{:x} {answer}", word.0)?;
                cache.answers.insert(word, answer.into());
            }
            cache.file.write_all(&lines)?;
        }
        Ok(())
    }

    /// The address at which a word was shown, and its text; `None` if it is illegal.
    pub fn text(&self, word: Word) -> Option<(u32, &str)> {
        let answer = self.caches[Question::Text as usize].answers.get(&word)?;
        let (pc, text) = answer.split_once(' ')?;
        Some((pc.parse().ok()?, text))
    }

    /// The word as it reads at address 0.
    pub fn instruction(&self, word: Word) -> Option<Instruction> {
        let (pc, text) = self.text(word)?;
        let mut instruction = Instruction::parse(text)?;
        if let Some(Value::Target(address)) = instruction.operands.last_mut().map(|o| &mut o.value)
        {
            *address = address.wrapping_sub(pc.into());
        }
        Some(instruction)
    }

    /// The registers that a word reads, and those that it writes.
    pub fn registers(&self, word: Word) -> Option<[Vec<u8>; 2]> {
        let answer = self.caches[Question::Registers as usize]
            .answers
            .get(&word)?;
        let (reads, writes) = answer.split_once('/')?;
        Some([reads, writes].map(|list| list.split(' ').flat_map(str::parse).collect()))
    }

    /// One illegal word suppresses all output, so those that nvdisasm names are replaced.
    fn answer(&self, question: Question, mut words: Vec<Word>) -> Result<Vec<String>> {
        let mut legal = vec![true; words.len()];
        loop {
            let output = self.disassemble(question, &words)?;
            let listing = String::from_utf8_lossy(&output.stdout);
            if let Some(lines) = parse(question, &listing).filter(|_| output.status.success()) {
                let mut answers = vec![String::new(); words.len()];
                for (at, answer) in lines.filter(|(at, _)| legal.get(*at) == Some(&true)) {
                    answers[at] = answer;
                }
                return Ok(answers);
            }
            let mut replaced = false;
            for line in String::from_utf8_lossy(&output.stderr).lines() {
                let named = line
                    .rsplit_once("address 0x")
                    .and_then(|(_, hex)| slot(hex));
                if let Some(at) = named.filter(|&at| legal.get(at) == Some(&true)) {
                    (words[at], legal[at], replaced) = (NOP, false, true);
                }
            }
            let errors = String::from_utf8_lossy(&output.stderr);
            ensure!(replaced, "nvdisasm failed: {errors}");
        }
    }

    fn disassemble(&self, question: Question, words: &[Word]) -> Result<Output> {
        let path = self.scratch.path().join("words");
        let mut command = Command::new(&self.program);
        let bytes = match question {
            Question::Text => {
                command.args(["-b", &format!("SM{}", self.target), "-ndf"]);
                cubin::code(words)
            }
            Question::Registers => {
                command.args(["-c", "-plr", "-lrm", "narrow"]);
                self.carrier.with(words)
            }
        };
        fs::write(&path, bytes)?;
        run(command.arg(path))
    }
}

/// The name of the target that has all of an architecture's instructions.
pub fn target(sm: u32) -> String {
    format!("{sm}{}", if sm >= 90 { "a" } else { "" })
}

pub fn run(command: &mut Command) -> Result<Output> {
    let output = command.output();
    output.with_context(|| format!("cannot run {}", command.get_program().display()))
}

fn slot(hex_address: &str) -> Option<usize> {
    Some(usize::from_str_radix(hex_address.trim(), 16).ok()? / Word::SIZE)
}

/// The position of each word in a listing, and the answer for it.
fn parse(question: Question, listing: &str) -> Option<impl Iterator<Item = (usize, String)>> {
    let first_register = match question {
        Question::Text => 0,
        Question::Registers => {
            let mut headers = listing.lines().filter_map(first_cell);
            headers.find_map(|cell| cell.find("# 0"))? + 2
        }
    };
    Some(listing.lines().filter_map(move |line| {
        let (address, rest) = line.trim_start().strip_prefix("/*")?.split_once("*/")?;
        let at = slot(address)?;
        let answer = match question {
            Question::Text => {
                let words: Vec<_> = rest.split(';').next()?.split_whitespace().collect();
                format!("{} {}", at * Word::SIZE, words.join(" "))
            }
            Question::Registers => {
                let marks = first_cell(rest)?.get(first_register..)?;
                let marked = |mark| {
                    let numbers = marks
                        .match_indices([mark, 'x'])
                        .map(|(at, _)| at.to_string());
                    numbers.collect::<Vec<_>>().join(" ")
                };
                format!("{}/{}", marked('v'), marked('^'))
            }
        };
        Some((at, answer))
    }))
}

/// The general registers' column in the table of life ranges.
fn first_cell(line: &str) -> Option<&str> {
    line.split_once("// |")?.1.split('|').next()
}
