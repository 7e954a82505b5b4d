//! A file and all that was found in it, before any of that has an id.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use super::allowance::of_listing;
use super::file::{Layer, Whole};
use super::recording::Recording;
use super::source::{Origin, Source};
use crate::container::tree::Node;
use crate::container::{Content, DiskFile, Entry, FileKind, Offsets};
use crate::error::Fault;

pub struct Found {
    pub path: String,
    pub kind: FileKind,
    pub size: u64,
    pub stored_size: u64,
    /// Its bytes in the outermost archive that has placed it so far.
    pub stored: Range<usize>,
    /// What the payloads of its entries lie in.
    pub source: Arc<Source>,
    /// `None` while `source` is the whole file.
    pub whole: Option<Whole>,
    pub content: Content,
    pub members: Vec<Found>,
    /// Every name of a tar archive, in order. Those of files stand for its members.
    pub nodes: Vec<(String, Node)>,
    /// Whether all of it is one compressed stream, as a `.tar.gz` is.
    pub is_compressed: bool,
    pub layer: Option<Arc<Layer>>,
    pub hidden_by: Option<u32>,
    /// Whether its cubins may be copies of files that lie nearby.
    pub has_copies: bool,
    pub recording: Option<Box<Recording>>,
}

impl Found {
    pub fn new(path: String, origin: Origin) -> Self {
        Self {
            path,
            kind: FileKind::Other,
            size: 0,
            stored_size: 0,
            stored: 0..0,
            source: Source::new(origin),
            whole: None,
            content: Content::default(),
            members: Vec::new(),
            nodes: Vec::new(),
            is_compressed: false,
            layer: None,
            hidden_by: None,
            has_copies: false,
            recording: None,
        }
    }

    pub fn with_fault(mut self, fault: Fault) -> Self {
        self.content.faults.push(fault);
        self
    }

    pub fn store_at(&mut self, stored: Range<usize>) {
        (self.stored_size, self.stored) = (stored.len() as u64, stored);
    }

    pub fn disk_file(&self) -> Option<&DiskFile> {
        Whole::source(&self.whole, &self.source).on_disk()
    }

    pub fn forget_content(&mut self) {
        (self.content, self.members, self.nodes) = Default::default();
    }

    /// For a file that a later layer deletes or replaces. Only its sizes still count.
    pub fn hide(&mut self, by_layer: u32) {
        let device_size = self.content.device_size;
        self.forget_content();
        (self.content.device_size, self.hidden_by) = (device_size, Some(by_layer));
        self.whole.get_or_insert(Whole::Source(self.source.clone()));
        self.source = Source::new(Origin::Passed);
    }

    /// As `tar` would on unpacking, lets a later member of the same name stand for an earlier one.
    pub fn drop_replaced_members(&mut self) {
        let (mut last, mut linked) = (HashMap::new(), HashSet::new());
        for (nth, (name, node)) in self.nodes.iter().enumerate() {
            match node {
                Node::HardLink(target) if target == name => continue,
                Node::HardLink(target) => linked.extend(last.get(target).copied()),
                _ => {}
            }
            last.insert(name, nth);
        }
        let stays = |(nth, (name, node)): (usize, &(String, Node))| {
            *node != Node::File || last[name] == nth || linked.contains(&nth)
        };
        let stays: Vec<_> = self.nodes.iter().enumerate().map(stays).collect();
        let mut files =
            (self.nodes.iter().zip(&stays)).filter(|((_, node), _)| *node == Node::File);
        (self.members).retain(|_| files.next().is_some_and(|(_, stays)| *stays));
        let mut stays = stays.into_iter();
        self.nodes.retain(|_| stays.next() == Some(true));
    }

    /// Whether this file or any in it passes a test.
    pub fn any(&self, test: fn(&Content) -> bool) -> bool {
        test(&self.content) || self.members.iter().any(|member| member.any(test))
    }

    /// This file, and then all in it.
    pub fn each(&mut self, visit: &mut impl FnMut(&mut Self)) {
        visit(self);
        (self.members.iter_mut()).for_each(|member| member.each(visit));
    }

    /// Moves it and all in it from the bytes of a stream or member to those that store them.
    pub fn place_in_archive(&mut self, offsets: &Offsets) {
        self.each(&mut |file| {
            file.content.place_in_archive(offsets);
            file.stored = offsets.stored_range(file.stored.clone());
        });
    }

    /// Once its members are placed in it.
    pub fn add_up_members(&mut self) {
        let of_members: u64 = self.members.iter().map(Self::stored_device_size).sum();
        self.content.device_size = (self.content.device_size + of_members).min(self.size);
    }

    /// The device share of the bytes that it takes in its archive.
    fn stored_device_size(&self) -> u64 {
        let of_members: u64 = self.members.iter().map(Self::stored_device_size).sum();
        (self.content.stored_device_size() + of_members).min(self.stored.len() as u64)
    }

    /// The bytes that were unpacked to list what it holds, or that a scan will unpack.
    pub fn unpacked_size(&self) -> u64 {
        let entries = self.content.entries.iter();
        let images = entries
            .filter(|it| it.payload.checked_size().is_ok())
            .map(Entry::size);
        let members = (self.members.iter())
            .map(|member| of_listing(member.size, member.stored_size) + member.unpacked_size());
        images.chain(members).fold(0, u64::saturating_add)
    }

    /// The same file, for another image that shares its layer.
    pub fn copy(&self) -> Self {
        Self {
            path: self.path.clone(),
            stored: self.stored.clone(),
            source: self.source.clone(),
            whole: self.whole.clone(),
            content: self.content.clone(),
            members: self.members.iter().map(Self::copy).collect(),
            nodes: self.nodes.clone(),
            layer: self.layer.clone(),
            recording: None,
            ..*self
        }
    }

    /// For a copy, whose bytes are counted elsewhere.
    pub fn take_no_bytes(&mut self) {
        self.place_in_archive(&Offsets::default());
        self.stored_size = 0;
    }
}
