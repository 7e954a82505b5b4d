//! JUnit XML, which CI systems show as a list of tests.

use std::fmt::Write;

use super::terminal_safe;

/// One test. It has passed if it has neither failures nor errors.
pub struct TestCase {
    pub name: String,
    /// One line for each thing that is wrong.
    pub failures: Vec<String>,
    /// One line for each reason why the test could not be decided.
    pub errors: Vec<String>,
}

/// A report of one suite.
pub fn junit(suite: &str, cases: &[TestCase]) -> String {
    // A test has one outcome, and an error outranks a failure.
    let errors = cases.iter().filter(|case| !case.errors.is_empty()).count();
    let failed = |case: &&TestCase| case.errors.is_empty() && !case.failures.is_empty();
    let (tests, failures) = (cases.len(), cases.iter().filter(failed).count());
    let suite = escaped(suite);
    let totals =
        format!(r#"name="{suite}" tests="{tests}" failures="{failures}" errors="{errors}""#);

    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    let _ = writeln!(xml, "<testsuites {totals}>\n  <testsuite {totals}>");
    for case in cases {
        let name = escaped(&case.name);
        let _ = write!(xml, r#"    <testcase classname="{suite}" name="{name}""#);
        let lines = case.errors.iter().chain(&case.failures);
        let lines: Vec<String> = lines.map(|line| escaped(line)).collect();
        let tag = if case.errors.is_empty() {
            "failure"
        } else {
            "error"
        };
        let _ = match lines.first() {
            None => writeln!(xml, "/>"),
            Some(first) => writeln!(
                xml,
                ">\n      <{tag} message=\"{first}\">{}</{tag}>\n    </testcase>",
                lines.join("\n")
            ),
        };
    }
    xml + "  </testsuite>\n</testsuites>\n"
}

fn escaped(text: &str) -> String {
    let mut xml = String::with_capacity(text.len());
    for c in terminal_safe(text).chars() {
        match c {
            '&' => xml += "&amp;",
            '<' => xml += "&lt;",
            '>' => xml += "&gt;",
            '"' => xml += "&quot;",
            // XML has no way to write these two.
            '\u{fffe}' | '\u{ffff}' => xml.extend(c.escape_default()),
            _ => xml.push(c),
        }
    }
    xml
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_test_has_one_outcome_and_its_text_stays_text() {
        let case = |name: &str, failures: &[&str], errors: &[&str]| TestCase {
            name: name.into(),
            failures: failures.iter().map(|&line| line.into()).collect(),
            errors: errors.iter().map(|&line| line.into()).collect(),
        };
        let cases = [
            case("regs<=32", &[], &[]),
            case("spills", &["k<\"a\"&>\u{1b}", "j"], &[]),
            case("pressure", &["k"], &["unknown"]),
        ];
        let expected = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="gate" tests="3" failures="1" errors="1">
  <testsuite name="gate" tests="3" failures="1" errors="1">
    <testcase classname="gate" name="regs&lt;=32"/>
    <testcase classname="gate" name="spills">
      <failure message="k&lt;&quot;a&quot;&amp;&gt;\u{1b}">k&lt;&quot;a&quot;&amp;&gt;\u{1b}
j</failure>
    </testcase>
    <testcase classname="gate" name="pressure">
      <error message="unknown">unknown
k</error>
    </testcase>
  </testsuite>
</testsuites>
"#;
        assert_eq!(junit("gate", &cases), expected);
    }
}
