//! From the paths and globs that a query loads to their table, and to the part of it that they select.

use glob::Pattern;
use parka_format::names::DataFileName;
use serde::{Deserialize, Serialize};

use crate::table::Table;
use crate::{Env, Error, ErrorKind, Result};

/// How many patterns the braces of one glob may stand for.
const MAX_ALTERNATIVES: usize = 100_000;

/// Globs without braces, relative to the table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Selection {
    /// A file is selected if one of these matches its path or a directory above it.
    paths: Vec<String>,
    /// If there are any, one of these must also match the end of the file's path.
    endings: Vec<String>,
}

/// Finds the one table that holds all of `paths`.
pub(super) fn locate(env: &Env, paths: &[String]) -> Result<(Table, Selection)> {
    let (first, _) = paths.split_first().ok_or_else(|| Error::invalid("give the table's path: `load(path)`"))?;
    let table = enclosing_table(env, first)?;
    let base = table.base().trim_end_matches('/');
    let mut selection = Selection::default();
    for path in paths {
        let inside = path.strip_prefix(base).filter(|rest| rest.is_empty() || rest.starts_with('/'));
        let inside = inside.ok_or_else(|| Error::invalid(format!("`{path}` is not inside the table `{base}`")))?;
        let inside = inside.trim_matches('/');
        if inside.is_empty() || (!inside.contains('*') && env.storage.stat(path)?.is_some()) {
            selection.paths.push(Pattern::escape(inside));
        } else if inside.contains(['*', '?', '[', '{']) {
            selection.paths.extend(alternatives(inside)?);
        } else {
            return Err(Error::new(ErrorKind::NotFound, format!("the table `{base}` has no partition `{inside}`")));
        }
    }
    Ok((table, selection))
}

fn enclosing_table(env: &Env, path: &str) -> Result<Table> {
    let mut candidate = path.trim_end_matches('/');
    loop {
        let is_data_file = candidate.rsplit('/').next().and_then(DataFileName::parse).is_some();
        if !is_data_file
            && !candidate.contains('*')
            && let Some(table) = Table::open(env, candidate)?
        {
            return Ok(table);
        }
        match candidate.rsplit_once('/') {
            Some((parent, _)) if !parent.is_empty() && !parent.ends_with([':', '/']) => candidate = parent,
            _ => {
                let message = format!(
                    "`{path}` is not a Hudi table, nor inside one: there is no `.hoodie/hoodie.properties`. \
                     Check the path, or write the table first"
                );
                return Err(Error::new(ErrorKind::NotFound, message));
            }
        }
    }
}

/// One of Hadoop's globs as those of the `glob` crate, which has no braces and negates with `!`.
fn alternatives(glob: &str) -> Result<Vec<String>> {
    let invalid = |why: &str| Error::invalid(format!("the glob `{glob}` is not valid: {why}"));
    let mut plain = glob.replace("[^", "[!");
    while plain.contains("**") {
        plain = plain.replace("**", "*");
    }
    let (mut open, mut done) = (vec![plain], Vec::new());
    while let Some(pattern) = open.pop() {
        if let Some((head, rest)) = pattern.rsplit_once('{') {
            let (choices, tail) = rest.split_once('}').ok_or_else(|| invalid("a brace is not closed"))?;
            open.extend(choices.split(',').map(|choice| format!("{head}{choice}{tail}")));
        } else {
            Pattern::new(&pattern).map_err(|error| invalid(error.msg))?;
            done.push(pattern);
        }
        if open.len() + done.len() > MAX_ALTERNATIVES {
            return Err(invalid(&format!("its braces give over {MAX_ALTERNATIVES} paths")));
        }
    }
    Ok(done)
}

impl Selection {
    /// Keeps only files whose path ends with a match of `glob`, in which `*` also matches `/`.
    pub fn require_ending(&mut self, glob: &str) -> Result<()> {
        self.endings = if glob.is_empty() { Vec::new() } else { alternatives(&format!("*{glob}"))? };
        Ok(())
    }

    pub fn matcher(&self) -> Result<Matcher> {
        let compile = |glob: &str| Pattern::new(glob).map_err(|error| Error::invalid(format!("`{glob}`: {error}")));
        Ok(Matcher {
            paths: self.paths.iter().map(|path| segments(path).map(compile).collect()).collect::<Result<_>>()?,
            endings: self.endings.iter().map(|glob| compile(glob)).collect::<Result<_>>()?,
        })
    }
}

pub(super) struct Matcher {
    paths: Vec<Vec<Pattern>>,
    endings: Vec<Pattern>,
}

impl Matcher {
    /// Whether selected files may lie in `directory` or below it.
    pub fn enters(&self, directory: &str) -> bool {
        self.paths.iter().any(|glob| agrees(glob, directory))
    }

    /// Stars past the file's name are allowed, because old jobs often count the levels generously.
    pub fn selects(&self, file: &str) -> bool {
        let depth = segments(file).count();
        let covers =
            |glob: &Vec<Pattern>| agrees(glob, file) && glob.iter().skip(depth).all(|part| part.as_str() == "*");
        let ends = |glob: &Pattern| glob.matches(&format!("/{file}"));
        self.paths.iter().any(covers) && (self.endings.is_empty() || self.endings.iter().any(ends))
    }
}

fn agrees(glob: &[Pattern], path: &str) -> bool {
    glob.iter().zip(segments(path)).all(|(part, segment)| part.matches(segment))
}

pub(super) fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selected(glob: &str, ending: &str) -> Vec<usize> {
        let mut selection = Selection { paths: alternatives(glob).unwrap(), endings: Vec::new() };
        selection.require_ending(ending).unwrap();
        let matcher = selection.matcher().unwrap();
        let files = ["2023/12/a.parquet", "2024/01/b.parquet", "2024/02/c.parquet"];
        (0..files.len()).filter(|&index| matcher.selects(files[index])).collect()
    }

    #[test]
    fn globs_select_files_at_any_depth() {
        for glob in ["", "*", "*/*", "*/*/*", "*/*/*/*", "**/*/*.parquet"] {
            assert_eq!(selected(glob, ""), [0, 1, 2], "{glob}");
        }
        assert_eq!(selected("2024/*", ""), [1, 2]);
        assert_eq!(selected("{2023/12,2024/{02,03}}/*", ""), [0, 2]);
        assert_eq!(selected("202?/0[^1]", ""), [2]);
        assert_eq!(selected("", "/2024/*"), [1, 2]);
    }

    #[test]
    fn malformed_and_explosive_globs_are_refused() {
        for glob in ["{a,b", "[a", &"{a,b}".repeat(40)] {
            assert_eq!(alternatives(glob).unwrap_err().kind(), ErrorKind::InvalidInput, "{glob}");
        }
    }
}
