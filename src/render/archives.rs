//! Names an archive once under a table, and not in each of its paths.

/// With more archives, a reader could not look them up.
const MOST_NUMBERED: usize = 20;

/// Gives the lines that say what was taken out. Several archives, or one among plain files, leave numbers.
pub(super) fn drop_from(paths: &mut [Option<String>]) -> Vec<String> {
    let (mut archives, mut members) = (Vec::<String>::new(), 0);
    for (archive, _) in paths.iter().flatten().filter_map(|it| it.split_once('!')) {
        members += 1;
        if !archives.iter().any(|it| it == archive) {
            archives.push(archive.to_owned());
        }
        if archives.len() > MOST_NUMBERED {
            return Vec::new();
        }
    }
    if members == archives.len() {
        return Vec::new();
    }
    let is_only = archives.len() == 1 && members == paths.iter().flatten().count();
    for path in paths.iter_mut().flatten() {
        if let Some((archive, member)) = path.split_once('!') {
            let number = 1 + archives.iter().take_while(|it| *it != archive).count();
            *path = if is_only {
                member.to_owned()
            } else {
                format!("[{number}]!{member}")
            };
        }
    }
    let note = |(number, archive)| match is_only {
        true => format!("The paths are in {archive}."),
        false => format!("[{number}] is {archive}."),
    };
    (1..).zip(archives).map(note).collect()
}
