//! Generates `docs/options.md`, and tests that the page is current.

use std::fmt::Write;

use super::check::PREFIX;
use super::unused::{IGNORED, RESTRICTED, Side};
use super::{SECTIONS, Spec};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/options.md");
const COMMAND: &str = "PARKA_UPDATE_DOCS=1 cargo test -p parka-engine --lib options::reference";

const INTRODUCTION: &str = "\
# Options

Parka takes Hudi's options. It looks for each in the reader's or writer's options, then in the catalog table's
properties and the session's `hoodie.*` settings. What a table records, such as its keys, need not be repeated.
Keys and choices match in any letter case, and spaces around a value or after a comma do not matter.

Each option is honoured, [refused](#refused) by name before anything is written, or [ignored](#ignored) because it
cannot change a result. Any other `hoodie.*` key gets one warning in the driver's log.
";

fn code(texts: impl IntoIterator<Item = impl AsRef<str>>, separator: &str) -> String {
    texts.into_iter().map(|text| format!("`{}`", text.as_ref())).collect::<Vec<_>>().join(separator)
}

fn row(spec: &Spec) -> String {
    let aliases = if spec.aliases.is_empty() { String::new() } else { format!(" Also {}.", code(spec.aliases, ", ")) };
    let default = code(spec.default.filter(|default| !default.is_empty()), "");
    format!("| `{}` | {} | {default} | {}{aliases} |", spec.key, (spec.expected)(), spec.doc.trim())
}

fn page() -> Result<String, std::fmt::Error> {
    let mut page = format!("<!-- Generated from native/engine/src/options by: {COMMAND} -->\n{INTRODUCTION}");
    for (title, specs) in SECTIONS {
        writeln!(page, "\n## {title}\n\n| Option | Values | Default | Meaning |\n|---|---|---|---|")?;
        specs.iter().try_for_each(|spec| writeln!(page, "{}", row(spec)))?;
    }
    writeln!(page, "\n## Refused\n\nFrom here on, keys leave out `{PREFIX}`, and `*` stands for any text.")?;
    writeln!(page, "\n| Asks for | On | Options | Accepted values |\n|---|---|---|---|")?;
    for rule in RESTRICTED {
        let side = if rule.affects == Side::Reads { "reads" } else { "writes" };
        writeln!(page, "| {} | {side} | {} | {} |", rule.feature, code(rule.keys, ", "), code(rule.harmless, ", "))?;
    }
    writeln!(page, "\n## Ignored\n\nExcept where an option is listed above.\n\n| Reason | Options |\n|---|---|")?;
    IGNORED.iter().try_for_each(|(reason, keys)| writeln!(page, "| {reason} | {} |", code(*keys, ", ")))?;
    Ok(page)
}

#[test]
fn the_page_in_docs_matches_the_registry() {
    let page = page().unwrap();
    if std::env::var_os("PARKA_UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    assert!(std::fs::read_to_string(PAGE).unwrap() == page, "docs/options.md is out of date; run `{COMMAND}`");
}
