//! Lets every form be learned as plain sequential code, while nvdisasm, which takes a third of a
//! second to start, is asked about all of them at once.

use std::cell::{Ref, RefCell};
use std::future::poll_fn;
use std::task::{Context, Poll, Waker};

use anyhow::Result;

use crate::nvdisasm::{Nvdisasm, Question};
use crate::sass::Word;

pub struct Oracle {
    nvdisasm: RefCell<Nvdisasm>,
    /// The words that tasks wait for, by kind of question.
    wanted: RefCell<[Vec<Word>; 2]>,
}

impl Oracle {
    pub fn new(nvdisasm: Nvdisasm) -> Oracle {
        Oracle {
            nvdisasm: nvdisasm.into(),
            wanted: RefCell::default(),
        }
    }

    /// What has been answered so far.
    pub fn answers(&self) -> Ref<'_, Nvdisasm> {
        self.nvdisasm.borrow()
    }

    /// Waits until `words` have been answered.
    pub async fn ask(&self, question: Question, words: &[Word]) {
        let is_open = |word: &&Word| !self.answers().knows(question, **word);
        let open: Vec<_> = words.iter().filter(is_open).collect();
        self.wanted.borrow_mut()[question as usize].extend(open.iter().copied());
        poll_fn(|_| match open.iter().any(is_open) {
            true => Poll::Pending,
            false => Poll::Ready(()),
        })
        .await;
    }

    /// Runs `tasks` to their end, and gives their results in order.
    pub fn run<T>(&self, tasks: impl Iterator<Item = impl Future<Output = T>>) -> Result<Vec<T>> {
        let mut tasks: Vec<_> = tasks.map(|task| (Box::pin(task), None)).collect();
        let mut context = Context::from_waker(Waker::noop());
        loop {
            for (task, result) in tasks.iter_mut().filter(|(_, result)| result.is_none()) {
                if let Poll::Ready(done) = task.as_mut().poll(&mut context) {
                    *result = Some(done);
                }
            }
            let mut wanted = self.wanted.borrow_mut();
            let question = match &*wanted {
                [text, _] if !text.is_empty() => Question::Text,
                [_, registers] if !registers.is_empty() => Question::Registers,
                _ => return Ok(tasks.into_iter().filter_map(|(_, result)| result).collect()),
            };
            let words = std::mem::take(&mut wanted[question as usize]);
            self.nvdisasm.borrow_mut().ask(question, words)?;
        }
    }
}
