//! `cuxray size`: where the bytes of a binary go.

use anyhow::Result;
use regex::Regex;

use super::plan::{Context, Plan, Steps};
use super::request::check_choice;
use super::{View, page};
use crate::answer::{Answer, Layout, Section};
use crate::arch::Device;
use crate::queries::Call;
use crate::render::readable;
use crate::units::human_bytes;

const SORTS: [&str; 5] = ["file", "size", "regs", "stack", "smem"];
const GROUPS: [&str; 2] = ["name", "template"];
const DEFAULT_TOP: u32 = 20;
/// Lists of waste come after the kernels, and would otherwise scroll them away.
const DEFAULT_TOP_OF_WASTE: u32 = 5;

/// Show where the bytes go
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Size {
    /// Rows in each list; JSON is never cut [default: 20 functions, 5 of each kind of waste]
    #[arg(long, short = 'n', value_name = "N")]
    pub top: Option<u32>,
    /// As --kernel, but ignoring case
    #[arg(long, short = 'r', value_name = "REGEX", conflicts_with = "kernel")]
    pub filter: Option<String>,
    /// Rank by bytes in the file, by unpacked bytes, or by a resource [default: file]
    #[arg(long, short = 's', value_parser = SORTS)]
    pub sort: Option<String>,
    /// With `template`, add up the instances of each template [default: name]
    #[arg(long, short = 'g', value_parser = GROUPS)]
    pub group: Option<String>,
    /// List functions by their symbols
    #[arg(long, conflicts_with = "group")]
    pub mangled: bool,
    /// Rank the functions of each target apart
    #[arg(long)]
    pub by_arch: bool,
    /// Add what dropping each target would save, and the same code under several names
    #[arg(long)]
    pub savings: bool,
    /// Show which images this GPU loads: sm_103, 12.1 or H100
    #[arg(skip)]
    pub device: Option<String>,
}

fn stock(name: &str) -> Call {
    super::plan::stock(&format!("size/{name}"))
}

impl Steps for Size {
    const NAME: &'static str = "size";

    fn plan(&self, plan: &mut Plan) -> Result<()> {
        check_choice(&self.sort, &SORTS).and(check_choice(&self.group, &GROUPS))?;
        (self.device.as_deref().map(str::parse::<Device>)).transpose()?;
        self.filter.as_deref().map(Regex::new).transpose()?;
        // The filter picks functions; in the scope, it would also hide the bytes that no function owns.
        let scope = plan.call.connection.scope();
        anyhow::ensure!(
            self.filter.is_none() || scope.kernel.is_none(),
            "give --filter or --kernel, not both"
        );
        (plan.call.connection)
            .change_scope(|scope| (scope.kernel, scope.variants) = (None, Some([].into())));
        let filter = (self.filter.as_ref().map(|it| format!("(?i){it}")))
            .or(scope.kernel.map(|it| it.as_str().to_owned()));
        let label = if self.mangled {
            Some("mangled")
        } else {
            self.group.as_deref()
        };
        let functions = (stock("functions").with_optional("label", label)).with(
            "reads_code",
            self.savings || plan.call.view == View::Document,
        );
        plan.provide(functions.with_optional("filter", filter.clone()));
        match plan.call.view {
            View::Text | View::Document => self.plan_lists(plan, !scope.archs.is_empty()),
            View::Page => {
                page::describe_call(plan);
                (filter.iter()).for_each(|it| page::add_flag(plan, "kernel", it));
                page::plan_sizes(plan, filter)
            }
            _ => plan
                .stream(self.sorted("rows").with_optional("top", self.top))
                .map(drop),
        }
    }

    fn conclude(&self, answer: &mut Answer, call: &Context) -> Result<()> {
        call.connection.refuse_narrowed()?;
        if call.view != View::Text {
            return Ok(());
        }
        for section in &mut answer.sections {
            match section.name.as_str() {
                "kernels" if !self.by_arch => section.rows.drop_constant("arch")?,
                "duplicates" | "identical" | "hidden" => {
                    cut_waste(section, self.top.unwrap_or(DEFAULT_TOP_OF_WASTE) as usize)
                }
                _ => {}
            }
            section.rows = readable(&section.rows.whole()?)?.into();
        }
        let more = "--savings adds what dropping a target would save, and the same code under several names.";
        answer
            .sections
            .extend((!self.savings).then(|| Section::text(Layout::Hint, [more])));
        Ok(())
    }
}

impl Size {
    fn sorted(&self, query: &str) -> Call {
        stock(query).with_optional("sort", self.sort.as_ref())
    }

    /// The document is cubloaty's, with our own lists after it.
    fn plan_lists(&self, plan: &mut Plan, has_some_archs: bool) -> Result<()> {
        let of_archs = |query| stock(query).with("some_archs", has_some_archs);
        let is_text = plan.call.view == View::Text;
        let top = self.top.unwrap_or(DEFAULT_TOP);
        let ranked = match self.sort.as_deref() {
            None | Some("file" | "size") => "Largest functions".to_owned(),
            Some(resource) => format!("Functions by {resource}"),
        };
        let mut lists = match is_text {
            true => vec![
                ("composition", "Composition", of_archs("composition")),
                (
                    "libraries",
                    "Libraries",
                    stock("libraries").with("top", top),
                ),
                (
                    "without_cuda",
                    "Large files with no CUDA code",
                    stock("without_cuda").with("top", top),
                ),
                ("hidden", "Hidden by later layers", stock("hidden")),
                ("categories", "Device bytes", of_archs("categories")),
                (
                    "kernels",
                    &ranked,
                    self.sorted("kernels")
                        .with("top", top)
                        .with("by_arch", self.by_arch),
                ),
                (
                    "duplicates",
                    "Compiled in several translation units",
                    stock("duplicates"),
                ),
            ],
            false => vec![
                ("totals", "", stock("totals")),
                ("architectures", "", stock("architectures")),
                ("components", "", stock("json_components")),
                ("categories", "", of_archs("categories")),
                ("kernels", "", self.sorted("json_kernels")),
                ("duplicates", "", stock("duplicates")),
                ("identical", "", stock("identical")),
                ("libraries", "", stock("libraries")),
                ("without_cuda", "", stock("without_cuda")),
                ("hidden", "", stock("hidden")),
            ],
        };
        if is_text && self.savings {
            lists.push((
                "identical",
                "The same code under several names",
                stock("identical"),
            ));
        }
        // What a kernel falls back on may be a target that `--arch` hides.
        if (self.savings || !is_text) && !has_some_archs {
            lists.push(("savings", "If a target were dropped", stock("savings")));
        }
        let loads = format!("What {} loads", self.device.as_deref().unwrap_or_default());
        lists.extend(
            (self.device.iter()).map(|it| ("loaded", &*loads, stock("loaded").with("device", it))),
        );
        plan.is_parallel = is_text;
        plan.call.connection.optimize_once();
        (lists.into_iter())
            .try_for_each(|(name, title, call)| plan.table(name, title, call).map(drop))
    }
}

/// Leaves the first rows, under the total of all.
fn cut_waste(section: &mut Section, top: usize) {
    let rows = section.objects();
    let total = human_bytes(
        rows.iter()
            .filter_map(|row| row["wasted_file_size"].as_i64())
            .sum(),
    );
    section.title = (section.title.as_ref()).map(|title| format!("{title}: {total} wasted"));
    section.footer =
        ((1..rows.len()).contains(&top)).then(|| format!("… and {} more", rows.len() - top));
    section.rows.truncate(top);
}
