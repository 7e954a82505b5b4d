//! Works through images on all cores, in order and in bounded memory.
//!
//! One task opens an image and does as many of its functions as give a batch of rows. Idle threads
//! help with those before they open another image, so few are held at once. Any rest is left to further tasks.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use datafusion::common::exec_datafusion_err;
use datafusion::error::Result;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use rayon::prelude::*;
use tokio::sync::Semaphore;

use super::launched::Launched;
use crate::ingest::{OpenImage, Reader, ScanProgress};

/// Images differ in size, so threads need some slack to stay busy behind a large one.
const TASKS_PER_THREAD: usize = 4;
/// A library's largest images come in a row, one for each target, and must not all be open at once.
const OPEN_BYTES_PER_THREAD: u32 = 48 << 20;
/// A task cannot be stopped midway.
const MOST_CODE_PER_TASK: usize = 64 << 20;

pub trait Job: Send + Sync + 'static {
    type Output: Send + 'static;

    /// One thread does this much code at a time, and holds all that it works out of it.
    const CODE_PER_RUN: usize = 1 << 20;

    /// What the image itself gives, and its functions that are left to do.
    fn open(&self, image: Arc<OpenImage>) -> Result<(Option<Self::Output>, Vec<Launched>)>;

    fn of_functions(&self, functions: &[Launched]) -> Result<Self::Output>;

    /// About how much code gives as much output as one task should hold.
    fn code_bytes_per_task(&self) -> usize;
}

/// What opening an image leaves to do.
enum Piece<T> {
    Done(Vec<T>),
    Pending(Vec<Launched>),
}

/// `is_limited` says that the first few outputs may be all that is wanted, so nothing runs ahead.
pub fn spread<J: Job>(
    job: Arc<J>,
    images: Vec<Arc<OpenImage>>,
    inputs: &Reader,
    is_limited: bool,
) -> BoxStream<'static, Result<J::Output>> {
    let (code_bytes, threads) = (job.code_bytes_per_task(), rayon::current_num_threads());
    let (window, code_bytes) = match is_limited {
        true => (1, code_bytes.min(J::CODE_PER_RUN)),
        false => (
            TASKS_PER_THREAD * threads,
            code_bytes.min(MOST_CODE_PER_TASK),
        ),
    };
    let progress = ScanProgress::new(inputs, images.iter().map(|image| image.entry.size()).sum());
    let opener = job.clone();
    let room = Arc::new(Semaphore::new(OPEN_BYTES_PER_THREAD as usize * threads));
    let pieces = stream::iter(images)
        .then(move |image| with_room(image, room.clone()))
        .map(move |image| {
            let (job, size) = (opener.clone(), image.entry.size());
            in_background(move || Ok((size, open(&*job, image, code_bytes)?)))
        })
        .buffered(window)
        .map_ok(move |(size, pieces)| {
            progress.advance(size);
            stream::iter(pieces).map(Ok)
        })
        .try_flatten();
    let outputs = pieces.map_ok(move |piece| {
        let job = job.clone();
        async move {
            match piece {
                Piece::Done(output) => Ok(output),
                Piece::Pending(functions) => in_background(move || in_runs(&*job, functions)).await,
            }
        }
    });
    (outputs.try_buffered(window))
        .map_ok(|outputs| stream::iter(outputs).map(Ok))
        .try_flatten()
        .boxed()
}

/// Waits for room, which the image then holds until it is dropped.
async fn with_room(image: Arc<OpenImage>, room: Arc<Semaphore>) -> Arc<OpenImage> {
    let bytes = image.entry.size().min(OPEN_BYTES_PER_THREAD.into());
    let held = room.acquire_many_owned(bytes as u32).await;
    image.memo.get_or_compute(|| held.ok());
    image
}

fn open<J: Job>(
    job: &J,
    image: Arc<OpenImage>,
    code_bytes: usize,
) -> Result<Vec<Piece<J::Output>>> {
    let (own, functions) = job.open(image)?;
    let mut tasks = split(functions, code_bytes).into_iter();
    let first = in_runs(job, tasks.next().unwrap_or_default())?;
    let done = Piece::Done(own.into_iter().chain(first).collect());
    Ok([done]
        .into_iter()
        .chain(tasks.map(Piece::Pending))
        .collect())
}

fn in_runs<J: Job>(job: &J, functions: Vec<Launched>) -> Result<Vec<J::Output>> {
    (split(functions, J::CODE_PER_RUN).into_par_iter())
        .with_max_len(1)
        .map(|run| job.of_functions(&run))
        .collect()
}

/// Runs of functions with about `code_bytes` of code in each.
fn split(functions: Vec<Launched>, code_bytes: usize) -> Vec<Vec<Launched>> {
    let (mut chunks, mut filled) = (Vec::<Vec<_>>::new(), 0);
    for function in functions {
        filled += function.code_size();
        match chunks.last_mut().filter(|_| filled <= code_bytes) {
            Some(chunk) => chunk.push(function),
            None => {
                filled = function.code_size();
                chunks.push(vec![function]);
            }
        }
    }
    chunks
}

/// Starts `task` on the thread pool when first polled, unless the query has ended by its turn.
pub async fn in_background<T: Send + 'static>(
    task: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    rayon::spawn_fifo(move || {
        if !sender.is_closed()
            && let Ok(result) = catch_unwind(AssertUnwindSafe(task))
        {
            let _ = sender.send(result);
        }
    });
    (receiver.await).unwrap_or_else(|_| {
        Err(exec_datafusion_err!(
            "a bug in cuxray stopped this query; please report it"
        ))
    })
}
