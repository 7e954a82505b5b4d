//! Rewords the text of DataFusion's and Arrow's errors, which have no structure to go by.
//!
//! `tests/it/teaching.rs` makes each mistake, and so notices when an upgrade changes a text.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// The first pattern that is found in a message gives the whole new one. Types have SQL's names by then.
#[rustfmt::skip]
const PHRASES: &[(&str, &str)] = &[
    (r"^Cannot cast string '((?:sm|compute)_?\d+[af]?|\d+[af])' to value of (?:bigint|double)",
        "'$1' is not a number; a target is text in `arch = 'sm_90a'`, and a number in `sm = 90`"),
    (r"^Cannot cast string '([\d.]+ ?(?i:[kmg]i?b?|b|%|[num]s))' to value of (?:bigint|double)",
        "'$1' is not a number; leave out the unit, and write 48 * 1024 for 48 KB"),
    (r"(?s)^Cannot cast string '(.*)' to value of (\w+)",
        "the text '$1' is not a valid $2; compare and combine text only with text, as in `name = '5'` or \
         `cast(regs as text)`, or use try_cast to get NULL"),
    (r"^Can't cast value (\S+) to type (\w+)", "$1 does not fit the type $2"),
    (r"^Unsupported CAST from (.+) to (.+)", "cannot cast $1 to $2"),
    (r"^Divide by zero", "division by zero; write `a / nullif(b, 0)` to get NULL"),
    (r"comparison operation (?:boolean [<>]=? (?:bigint|double))$",
        "cannot compare a condition with a number; for `a < x < b`, write `a < x and x < b`"),
    (r"comparison operation (?:boolean \S+ (\w+)|(\w+) \S+ boolean)$",
        "cannot compare boolean with $1$2; write `true` or `false`, without quotes"),
    (r"comparison operation (.+?) (?:[<>=!]+|IS (?:NOT )?DISTINCT FROM) (.+)$", "cannot compare $1 with $2"),
    (r"^Can not find compatible types to compare (.+) with \[(.*)\]", "cannot compare $1 with a list of $2"),
    (r"^Failed to coerce types (.+) and (.+) in BETWEEN", "cannot compare $1 with $2"),
    (r"logical boolean operation (.+) (?:AND|OR) (.+)$",
        "`and` and `or` join conditions such as `regs > 0`, not $1 and $2"),
    (r"(?:non-boolean predicate .* returning|requires a boolean expression, got|must be boolean type, but got) (.+)$",
        "expected a condition such as `regs > 0`, but found a value of type $1"),
    (r"common type to coerce (.+) and (.+) in I?LIKE|regex operation (.+) !?~\*? (.+)",
        "a pattern needs text on both sides, not $1$3 and $2$4; write `cast(x as text)`"),
    (r"string concat operation (.+) \|\| (.+)", "`||` joins text, not $1 and $2; write `or` for conditions, or concat(a, b)"),
    (r"arithmetic expression text \+ text", "`+` adds numbers; to join text, write `a || b`"),
    (r"arithmetic expression (boolean \S+ \w+|\w+ \S+ boolean) to", "cannot compute $1; write `cast(condition as bigint)` for 0 or 1"),
    (r"(?:arithmetic expression|(?:bitwise|temporal|arithmetic|decimal) operation) (.+?)(?: to valid types|: .*)?$", "cannot compute $1"),
    (r"^Failed to coerce then \((.+)\) and else \((.+)\) to", "the results of a `case` need one type, not $1 and $2"),
    (r"^Incompatible inputs for Union: .* of type (.+), but got incompatible type (.+) on column '(.*)'",
        "the queries of a `union` need the same types, but `$3` is $2 where an earlier one has $1"),
    (r#"While expanding wildcard, column "(.+?)" must appear in the GROUP BY"#,
        "`$1` has many values in a group; add it to `group by`, write `group by all`, or aggregate it, as with max($1)"),
    (r"^HAVING clause references", "`having` filters groups; add `group by`, or write `where`"),
    (r"^Window function calls are not allowed in (?:WHERE|HAVING)", "to filter on a window function, write `qualify`"),
    (r#"^Projections require unique expression names but the expression "(.+?)" at"#,
        "`$1` is selected twice under one name; give one another with `as`"),
    (r"^Correlated scalar subquery can only be used in",
        "a subquery that reads the outer row can only be in `select`, `where` or `having`; select it under a name, and use that"),
    (r"^Invalid qualifier (.+)", "no table in `from` is called `$1`"),
    (r"^Field (.+) not found in struct", "the struct has no field `$1`; select all of it to see its fields"),
    (r"^Cannot access field at argument \d+: type (.+) is not", "a value of type $1 has no fields"),
    (r"SUM not supported for null", "`sum` needs a number; to count rows, write count(*)"),
    (r"^Substring without for/from", "`substr` needs a start; write substr(text, start [, length])"),
    (r"^Placeholder '(.*)' was not provided", "`$1` has no value; write `$$name`, and give it with --param name=VALUE"),
    (r"^Unsupported binary operator: PGOverlap", "`&&` is not supported; write `and`"),
    (r"^Unsupported ast node in sqltorel: RLike", "`regexp` and `rlike` are not supported; write `text ~ 'pattern'`"),
    (r"^Unsupported (?:ast node(?: in sqltorel:)?|binary operator:|SQL unary operator) (\w+)", "not supported: $1"),
    (r"^Physical plan does not support logical expression",
        "a subquery, aggregate or window function cannot be used there; select it under a name in a subquery, and use that"),
    (r"^Nested type .* is not supported in CSV", "CSV cannot hold a list or a struct; write `cast(x as text)`, or copy to JSON or Parquet"),
    (r"^There is no registered file format with ext (.*)", "cannot write a `.$1` file; choose csv, json, parquet or arrow"),
    (r#"config namespace for key "(.*)""#, "no setting `$1`; ours are written as `set cuxray.NAME = VALUE`"),
    (r#"^Config value "(.*)" not found"#, "no setting `$1`"),
    (r#"^No infix parser for token .*?value: "(.*?)".*( at Line: .*)"#, "unexpected `$1`$2"),
    (r"^(Expected: .*, found: (?i:[kmg]i?b?|[num]s) at .*)", "$1; a number takes no unit, so write 48 * 1024 for 48 KB"),
    (r"^(Expected: end of statement, found: (?i:where|group|having|order|limit) at .*)",
        "$1; the order is `select … from … where … group by … having … order by … limit …`"),
    (r"^(Expected: .*, found: ! at .*)", "$1; write `not`"),
];

/// Arrow's types. `u` may come before a type of integers.
const TYPES: [(&str, &str); 10] = [
    ("Utf8View|LargeUtf8|Utf8|String", "text"),
    ("Int64", "bigint"),
    ("Int32", "integer"),
    ("Int16", "smallint"),
    ("Int8", "tinyint"),
    ("Float64", "double"),
    ("Float32|Float16", "real"),
    ("Decimal32|Decimal64|Decimal128|Decimal256", "decimal"),
    ("Date32|Date64", "date"),
    ("LargeList|FixedSizeList|ListView", "list"),
];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// What is said of a mistake that has a phrase above.
pub fn rephrased(message: &str) -> Option<String> {
    let message = plain(message);
    PHRASES.iter().find_map(|(wrong, right)| {
        let mut text = String::new();
        pattern(wrong).captures(&message)?.expand(right, &mut text);
        Some(text)
    })
}

/// The message in SQL's terms, without the layers that it came through, or a dump of the syntax tree.
pub fn reworded(message: &str) -> String {
    static DUMP: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s):? \[?(?:[A-Z]\w+\()*[A-Z]\w+ \{ \w+: .*"));
    rephrased(message).unwrap_or_else(|| DUMP.replace(&plain(message), "").into_owned())
}

/// Without prefixes, and with SQL's literals and types.
pub fn plain(message: &str) -> String {
    static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"\b(?:Arrow|Cast|Compute|Csv|Json|Parquet|Execution|Internal|External|Invalid argument|I[oO]|Schema|",
            r"Parser|Object Store) error: |Error during planning: |Invalid or Unsupported Configuration: "
        ))
    });
    static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"\b(?:Utf8(?:View)?\("(.*?)"\)|(?:U?Int\d+|Float\d+|Boolean)\(([\w.-]+)\))"#)
    });
    let message = PREFIX.replace_all(message, "");
    with_sql_types(
        &LITERAL.replace_all(&message, |found: &Captures| match found.get(1) {
            Some(text) => format!("'{}'", text.as_str()),
            None => found[2].to_owned(),
        }),
    )
}

/// Quotes and paths hold the user's text, which stays.
pub fn with_sql_types(text: &str) -> String {
    static TYPE: LazyLock<Regex> = LazyLock::new(|| {
        let renamed = TYPES.map(|it| it.0).join("|");
        pattern(&format!(
            r#"`[^`]*`|\B'[^']*'\B|"[^"]*"|\S*[/\\]\S*|\b(U)?({renamed}|Boolean|Null|List|Struct|Map|Binary)\b|\b(Timestamp|Interval|Duration)\([^)]*\)"#
        ))
    });
    let rename = |found: &Captures| {
        let Some(name) = found.get(2).or(found.get(3)).map(|it| it.as_str()) else {
            return found[0].to_owned();
        };
        let ours = (TYPES.iter()).find(|it| it.0.split('|').any(|theirs| theirs == name));
        let sign = found.get(1).map_or("", |_| "u");
        format!("{sign}{}", ours.map_or(name, |it| it.1)).to_lowercase()
    };
    TYPE.replace_all(text, rename).into_owned()
}
