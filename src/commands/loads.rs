//! `cuxray loads`: which kernels each GPU can run.

use anyhow::{Result, ensure};

use super::devices::Devices;
use super::phrases::nothing_matches;
use super::pivot::pivot;
use super::plan::{Context, Plan, Steps, stock};
use super::{Allowances, View};
use crate::answer::{Answer, Layout, Level, Section, Waiver};
use crate::arch::load::driver_branch;
use crate::units::counted;
use crate::value::text;

const LISTED: u32 = 20;
/// With more GPUs, a table gives each status a mark, and lists half as many kernels.
const MOST_IN_WORDS: usize = 4;
const STATUSES: &str =
    "native jit driver_too_old stub not_guaranteed cannot_launch missing unknown";

/// Show which kernels a GPU runs, compiles first, or lacks
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Loads {
    /// sm_103, 12.1, H100, all, or auto for this machine's, which is the default
    #[arg(skip)]
    pub device: Vec<String>,
    /// The driver's version (580.65.06) or its CUDA version (13.0) [default: with auto, this machine's]
    #[arg(long, value_name = "VERSION")]
    pub driver: Option<String>,
    /// List every kernel, native ones too
    #[arg(long)]
    pub all: bool,
    /// Rows of kernels in a table, without --all [default: 20, or 10 for many GPUs]
    #[arg(long, short = 'n', value_name = "N")]
    pub top: Option<u32>,
    /// Exit with 1 if a kernel has one of these statuses
    #[arg(long, value_name = "STATUS", value_delimiter = ',', value_parser = Vec::from_iter(STATUSES.split(' ')))]
    pub fail_on: Vec<String>,
    /// What --fail-on lets pass
    #[command(flatten)]
    pub allowances: Allowances,
}

impl Steps for Loads {
    const NAME: &'static str = "loads";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let devices = Devices::named_or(&self.device, "auto")?;
        let names = devices.names();
        let driver = self.driver.clone().or(devices.local_driver);
        let branch =
            (driver.as_deref().map(driver_branch).transpose()).map_err(anyhow::Error::msg)?;
        for status in &self.fail_on {
            ensure!(
                STATUSES.split(' ').any(|it| it == status),
                "`{status}` is not one of {STATUSES}"
            );
            ensure!(
                branch.is_some() || status != "driver_too_old",
                "--fail-on driver_too_old needs --driver"
            );
        }
        if !plan.call.connection.scope().archs.is_empty() {
            let why = "--arch is ignored: the driver chooses among all images";
            plan.answer.tell(Level::Warning, why);
        }
        (plan.call.connection)
            .change_scope(|scope| (scope.archs, scope.variants) = (Vec::new(), Some([].into())));
        let listed = names.join(",");
        let judged = |query| (stock(query).with("device", &listed)).with_optional("driver", branch);
        plan.provide(stock("loads/judged").with("device", &listed));
        plan.provide(judged("loads/groups"));
        let is_brief = names.len() > MOST_IN_WORDS;
        plan.answer.facts.insert("devices".into(), names.into());
        plan.data("statuses", stock("loads/statuses"))?;
        if plan.call.view != View::Text {
            return plan.stream(judged("loads").with("all", self.all)).map(drop);
        }
        let title = driver.map_or("Files".to_owned(), |version| {
            format!("Files, with driver {version}")
        });
        if is_brief {
            plan.table("files", &title, stock("loads/file_marks"))?;
            plan.add("legend", Layout::Paragraph, stock("loads/legend"))?;
            plan.table("reasons", "Why", stock("loads/shared_reasons"))?;
        } else {
            plan.table("files", &title, stock("loads/files"))?;
            plan.table("reasons", "Why", stock("loads/reasons"))?;
        }
        let kernels = stock("loads/kernels")
            .with("all", self.all)
            .with("brief", is_brief)
            .with_optional("top", self.top(is_brief));
        plan.table("kernels", "Kernels", kernels).map(drop)
    }

    fn conclude(&self, answer: &mut Answer, call: &Context) -> Result<()> {
        self.spread_by_device(answer)?;
        let counts = answer.objects("statuses");
        if self.fail_on.is_empty() {
            if counts.is_empty() {
                answer.tell(Level::Warning, nothing_matches(call));
            }
            return Ok(());
        }
        if counts.is_empty() {
            answer.cannot_tell(Waiver::Empty, nothing_matches(call));
        }
        let (failing, others): (Vec<_>, Vec<_>) = (counts.iter())
            .partition(|row| self.fail_on.iter().any(|it| it == text(row, "status")));
        if let Some(row) = others.iter().find(|row| text(row, "status") == "unknown") {
            answer.cannot_tell(Waiver::Unknown, text(row, "reason"));
        }
        answer.allow(self.allowances, call);
        answer.judge(!failing.is_empty());
        for row in failing {
            let kernels = counted(row["kernels"].as_u64().unwrap_or(0) as usize, "kernel");
            let (status, device) = (text(row, "status"), text(row, "device"));
            answer.tell(Level::Failed, format!("{status} on {device}: {kernels}"));
        }
        Ok(())
    }
}

impl Loads {
    fn top(&self, is_brief: bool) -> Option<u32> {
        (!self.all).then(|| {
            self.top
                .unwrap_or(if is_brief { LISTED / 2 } else { LISTED })
        })
    }

    fn spread_by_device(&self, answer: &mut Answer) -> Result<()> {
        let devices: Vec<String> = serde_json::from_value(answer.fact("devices").clone())?;
        let has_many_files = answer.objects("files").len() > devices.len();
        let shown = [
            ("name", true),
            ("kernels", !self.all),
            ("file", has_many_files),
        ];
        let shown = Vec::from_iter(shown.iter().filter(|it| it.1).map(|it| it.0));
        let is_brief = devices.len() > MOST_IN_WORDS;
        let of_files = &["#", "path", "kernels"][usize::from(!(is_brief && has_many_files))..];
        let heading = |device: &str| {
            device
                .strip_prefix("sm_")
                .filter(|_| is_brief)
                .unwrap_or(device)
                .to_owned()
        };
        for (name, shown) in [("files", of_files), ("kernels", &shown)] {
            answer.edit(name, |it| {
                pivot(&it.rows, shown, &devices, heading).map(|wide| it.rows = wide)
            })?;
        }
        let listed = answer.section("kernels").map(|it| it.rows.len() as u32);
        if let Some(top) = self
            .top(is_brief)
            .filter(|&top| top > 0 && listed == Some(top))
        {
            let more = format!("The first {top}; --all lists every kernel.");
            answer
                .sections
                .push(Section::text(Layout::Paragraph, [more]));
        }
        Ok(())
    }
}
