//! The names in tar and cpio archives, and the file system that they make when unpacked one over
//! another. Every name and link is resolved inside that tree, and never on this machine.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;

use super::archive::member_name;
use crate::error::Fault;

/// Parts of a path, those of the links on the way included. Links may form a loop.
const MOST_STEPS: usize = 256;
const WHITEOUT: &str = ".wh.";
const OPAQUE: &str = ".wh..wh..opq";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Node {
    File,
    Folder,
    Link(String),
    /// To an earlier name, from the root.
    HardLink(String),
    Special,
}

pub struct Header {
    pub name: String,
    pub node: Node,
    pub size: u64,
    /// Where its data lies in the archive. A sparse file takes less than its size.
    pub stored: Range<usize>,
    /// Why its data is of no use.
    pub fault: Option<Fault>,
}

pub type Visit<'a> = dyn FnMut(Header, &mut dyn Read) -> Result<(), Fault> + 'a;

/// From the root of the archive. `..` stays, since programs differ on where such a member goes, and
/// it must not pass for another.
pub fn normal_name(name: &[u8]) -> Result<String, Fault> {
    let name = member_name(name)?;
    let parts = name.split('/').filter(|part| !matches!(*part, "" | "."));
    Ok(Vec::from_iter(parts).join("/"))
}

/// Where a container runtime puts a name: `..` cannot leave the root.
pub fn confined(name: &str) -> String {
    let mut parts = Vec::new();
    for part in name.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// What became of a file.
#[derive(Debug, PartialEq, Eq)]
pub enum Fate {
    /// Under its own name if it still has that, else under that of a hard link.
    Visible(String),
    /// By this layer, counted from 0.
    Hidden(usize),
    /// It is a mark that deletes, and no file.
    Whiteout,
}

#[derive(Clone)]
enum Inode {
    File(usize),
    Link(String),
    Other,
}

/// Files are numbered in the order of their layers, and of the headers in each.
#[derive(Default)]
pub struct Tree {
    /// Folders are implied by the names under them.
    names: BTreeMap<String, Inode>,
    fates: Vec<Fate>,
    layer: usize,
}

impl Tree {
    pub fn add_layer(&mut self, nodes: &[(String, Node)]) {
        let nodes = &Vec::from_iter(
            nodes
                .iter()
                .map(|(name, node)| (confined(name), node.clone())),
        );
        // Whiteouts act on lower layers only, wherever they stand in their own.
        let is_whiteout = |name: &str| name.split('/').any(|part| part.starts_with(WHITEOUT));
        for (name, node) in nodes {
            if *node == Node::Folder && matches!(self.names.get(name), Some(Inode::Link(_))) {
                self.remove(name);
            }
        }
        for (name, _) in nodes.iter().filter(|(name, _)| is_whiteout(name)) {
            let (folder, mark) = name.rsplit_once('/').unwrap_or(("", name));
            match mark.strip_prefix(WHITEOUT) {
                _ if mark == OPAQUE => self.empty(&self.resolve(folder)),
                Some("" | "." | "..") | None => {}
                Some(deleted) => self.remove(&join(&self.resolve(folder), deleted)),
            }
        }
        for (name, node) in nodes {
            if is_whiteout(name) {
                (self.fates).extend((*node == Node::File).then_some(Fate::Whiteout));
            } else {
                self.add(self.place(name), node);
            }
        }
        self.layer += 1;
    }

    /// The number of the file that a name leads to.
    pub fn file(&self, name: &str) -> Option<usize> {
        match self.names.get(&self.resolve(name))? {
            Inode::File(number) => Some(*number),
            _ => None,
        }
    }

    pub fn into_fates(mut self) -> Vec<Fate> {
        for (name, inode) in self.names {
            if let Inode::File(number) = inode
                && let Fate::Hidden(_) = self.fates[number]
            {
                self.fates[number] = Fate::Visible(name);
            }
        }
        self.fates
    }

    fn add(&mut self, name: String, node: &Node) {
        let inode = match node {
            Node::Folder => return self.unlink(&name),
            Node::File => {
                self.fates.push(Fate::Visible(name.clone()));
                Inode::File(self.fates.len() - 1)
            }
            Node::Link(target) => Inode::Link(target.clone()),
            Node::HardLink(target) => {
                (self.names.get(&self.place(&confined(target))).cloned()).unwrap_or(Inode::Other)
            }
            Node::Special => Inode::Other,
        };
        if !name.is_empty() {
            self.remove(&name);
        }
        // A file cannot stand where a later name needs a folder.
        for (end, _) in name.match_indices('/').take(MOST_STEPS) {
            self.unlink(&name[..end]);
        }
        self.names.insert(name, inode);
    }

    fn remove(&mut self, name: &str) {
        self.unlink(name);
        self.empty(name);
    }

    fn empty(&mut self, folder: &str) {
        let start = join(folder, "");
        let under = self.names.range(start.clone()..).map(|(name, _)| name);
        let under: Vec<_> = (under.take_while(|name| name.starts_with(&start)).cloned()).collect();
        under.iter().for_each(|name| self.unlink(name));
    }

    fn unlink(&mut self, name: &str) {
        if let Some(Inode::File(number)) = self.names.remove(name)
            && !matches!(&self.fates[number], Fate::Visible(own) if own != name)
        {
            self.fates[number] = Fate::Hidden(self.layer);
        }
    }

    /// Follows the links among a name's folders, but not the name itself.
    fn place(&self, name: &str) -> String {
        let (folder, own) = name.rsplit_once('/').unwrap_or(("", name));
        join(&self.resolve(folder), own)
    }

    fn resolve(&self, name: &str) -> String {
        let (mut path, mut rest) = (String::new(), Vec::from_iter(name.rsplit('/')));
        for _ in 0..MOST_STEPS {
            match rest.pop() {
                None => return path,
                Some("" | ".") => {}
                Some("..") => path.truncate(path.rfind('/').unwrap_or(0)),
                Some(part) => {
                    let next = join(&path, part);
                    let Some(Inode::Link(target)) = self.names.get(&next) else {
                        path = next;
                        continue;
                    };
                    if target.starts_with('/') {
                        path.clear();
                    }
                    rest.extend(target.rsplit('/'));
                    if rest.len() > MOST_STEPS {
                        break;
                    }
                }
            }
        }
        name.to_owned()
    }
}

fn join(folder: &str, name: &str) -> String {
    match folder {
        "" => name.to_owned(),
        _ => [folder, name].join("/"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Layers of names. `a/` is a folder, `a>b` a link and `a=b` a hard link.
    fn fates(layers: &[&str]) -> String {
        let node = |word: &str| match (word.split_once('>'), word.split_once('=')) {
            (Some((name, target)), _) => (name.into(), Node::Link(target.into())),
            (_, Some((name, target))) => (name.into(), Node::HardLink(target.into())),
            _ if word.ends_with('/') => (word.trim_end_matches('/').into(), Node::Folder),
            _ => (word.into(), Node::File),
        };
        let mut tree = Tree::default();
        for layer in layers {
            tree.add_layer(&Vec::from_iter(layer.split(' ').map(node)));
        }
        let word = |fate| match fate {
            Fate::Visible(name) => Some(name),
            Fate::Hidden(layer) => Some(layer.to_string()),
            Fate::Whiteout => None,
        };
        Vec::from_iter(tree.into_fates().into_iter().filter_map(word)).join(" ")
    }

    #[test]
    fn layers_apply_as_the_oci_specification_says() {
        for (layers, expected) in [
            (&["a/x a/y ab", "a/ a/x"][..], "1 a/y ab a/x"),
            (&["a/x a/b/y a.z", ".wh.a"], "1 1 a.z"),
            (&["a/x b/x", "a/y a/.wh..wh..opq"], "1 b/x a/y"),
            (&["a b/x", "c .wh..wh..opq"], "1 1 c"),
            (&["x", "x .wh.x"], "1 x"),
            (&["a/x", "a", "a/y"], "1 2 a/y"),
            (&["x", "x>y"], "1"),
            (&["a/x", "a/.wh. a/.wh..."], "a/x"),
        ] {
            assert_eq!(fates(layers), expected, "{layers:?}");
        }
    }

    #[test]
    fn a_file_lasts_as_long_as_one_of_its_names() {
        assert_eq!(fates(&["x a=x"]), "x");
        assert_eq!(fates(&["x a=x", ".wh.a"]), "x");
        assert_eq!(fates(&["x", "y=x", ".wh.x"]), "y");
        assert_eq!(fates(&["x y=x", ".wh.x", ".wh.y"]), "2");
        assert_eq!(fates(&["x y=x", "x"]), "y x");
    }

    #[test]
    fn links_lead_nowhere_but_into_the_tree() {
        assert_eq!(fates(&["usr/lib/x lib>usr/lib", "lib/x"]), "1 usr/lib/x");
        assert_eq!(fates(&["usr/lib/x lib>usr/lib", "lib/.wh.x"]), "1");
        assert_eq!(fates(&["u/x l>u", "l/ l/.wh..wh..opq l/x"]), "u/x l/x");
        assert_eq!(
            fates(&["a/up>../../../etc a/abs>/etc a/up/x a/abs/y"]),
            "etc/x etc/y"
        );
        assert_eq!(fates(&["a>b b>a a/x"]), "a/x");
        assert_eq!(fates(&["a/c", "../a/b/../c"]), "1 a/c");
        assert_eq!(normal_name(b"/../a/./b/../c").unwrap(), "../a/b/../c");
    }
}
