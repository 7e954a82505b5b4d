//! What one cubin is made with.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::arch::Target;

/// They would change what nvcc writes, or for which GPU, behind the back of the index.
const NOT_PASSED_ON: &str =
    "-arch --gpu-architecture -code --gpu-code -gencode --generate-code -o --output-file";

/// One variant of a kernel: how it is built, or else which image it is, and how it is launched.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Configuration {
    /// Each is `NAME=VALUE`, or a name alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub defines: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_regs: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_id: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads: Option<[u32; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grid: Option<[u32; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub smem_dynamic: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Job {
    pub target: Target,
    pub configuration: Configuration,
    /// For nvcc. `None` for a job of ptxas.
    pub flags: Option<Vec<String>>,
}

impl Job {
    pub fn options(&self) -> Vec<String> {
        let mut options = vec![format!("-arch={}", self.target)];
        options.extend(self.flags.iter().flatten().cloned());
        options.extend(self.configuration.defines.iter().map(|it| define_flag(it)));
        if let Some(cap) = self.configuration.max_regs {
            options.push(format!("-maxrregcount={cap}"));
            // Launch bounds would otherwise win over the cap.
            options.extend(self.flags.as_ref().map(|_| "-Xptxas".to_owned()));
            options.push("--override-directive-values".into());
        }
        options
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.options().join(" "))
    }
}

/// nvcc would take each comma for the start of another macro.
pub fn define_flag(define: &str) -> String {
    format!("-D{}", define.replace(',', r"\,"))
}

/// Words as a shell would split them.
pub fn split_flags(text: &str) -> Result<Vec<String>, String> {
    shlex::split(text).ok_or_else(|| format!("`{text}` has a quote that is not closed"))
}

pub fn join_flags(flags: &[String]) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter
        .join(flags.iter().map(String::as_str))
        .unwrap_or_default()
}

pub fn check_flags(flags: &[String]) -> Result<(), String> {
    for flag in flags {
        let name = flag.split('=').next().unwrap_or(flag);
        if NOT_PASSED_ON.split(' ').any(|it| it == name) {
            return Err(format!(
                "{name} is not passed on to nvcc; --arch chooses the target"
            ));
        }
        check_word(flag)?;
    }
    Ok(())
}

/// nvcc pastes its arguments into lines for a shell, between double quotes.
pub(super) fn check_word(word: &str) -> Result<(), String> {
    match word
        .chars()
        .find(|&it| "$`".contains(it) || it.is_control())
    {
        Some(sign) => Err(format!(
            "nvcc would have a shell interpret the {sign:?} in {word}"
        )),
        None => Ok(()),
    }
}

/// The same for a word that the user did not type, which must not end those quotes either.
pub(super) fn check_foreign_word(word: &str) -> Result<(), String> {
    match word
        .chars()
        .find(|&it| it == '"' || it == '\\' && cfg!(unix))
    {
        Some(sign) => Err(format!(
            "nvcc would have a shell interpret the {sign:?} in {word}"
        )),
        None => check_word(word),
    }
}
