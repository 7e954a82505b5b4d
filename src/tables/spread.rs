//! Works through images on all cores, in order and in bounded memory.
//!
//! One task opens an image, or a few small ones, and does as many functions as give a batch of rows. Idle
//! threads help with those before they open another image, so few are held at once. Any rest is left to further tasks.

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
/// Those that give few rows hold little while they wait their turn.
const LIGHT_TASKS_PER_THREAD: usize = 16;
/// A library's largest images come in a row, one for each target, and must not all be open at once.
const OPEN_BYTES_PER_THREAD: u32 = 48 << 20;
/// A task and its batch cost more than unpacking a small image does, so those share one.
const MOST_BYTES_TOGETHER: u64 = 2 << 20;
const LEAST_BYTES_OF_FILE: u64 = 128 << 10;
/// A small image may still take long to analyse, so each thread gets at least this many tasks.
const LEAST_TASKS_IN_ALL: u64 = 64;
/// A task cannot be stopped midway.
const MOST_CODE_PER_TASK: usize = 64 << 20;

pub trait Job: Send + Sync + 'static {
    type Output: Send + 'static;

    /// What the images themselves give, and their functions that are left to do.
    fn open(&self, images: &[Arc<OpenImage>]) -> Result<(Option<Self::Output>, Vec<Launched>)>;

    fn of_functions(&self, functions: &[Launched]) -> Result<Self::Output>;

    /// About how much code gives as much output as one task should hold.
    fn code_bytes_per_task(&self) -> usize;

    /// One thread does this much code at a time, and holds all that it works out of it.
    fn code_per_run(&self) -> usize;
}

/// What opening images leaves to do.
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
    let total = bytes_of(&images);
    let tasks = match code_bytes > MOST_CODE_PER_TASK {
        true => LIGHT_TASKS_PER_THREAD,
        false => TASKS_PER_THREAD,
    };
    let (window, code_bytes, together) = match is_limited {
        true => (1, code_bytes.min(job.code_per_run()), 0),
        false => (
            tasks * threads,
            code_bytes.min(MOST_CODE_PER_TASK),
            MOST_BYTES_TOGETHER.min(total / (LEAST_TASKS_IN_ALL * threads as u64)),
        ),
    };
    let progress = ScanProgress::new(inputs, total);
    let opener = job.clone();
    let room = Arc::new(Semaphore::new(OPEN_BYTES_PER_THREAD as usize * threads));
    let pieces = stream::iter(groups(images, together))
        .then(move |images| with_room(images, room.clone()))
        .map(move |images| {
            let (job, size) = (opener.clone(), bytes_of(&images));
            in_background(move || Ok((size, open(&*job, images, code_bytes)?)))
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

fn bytes_of(images: &[Arc<OpenImage>]) -> u64 {
    images.iter().map(|image| image.entry.size()).sum()
}

/// An open image may hold all of its file, and a process only so many maps, so files count too.
fn groups(images: Vec<Arc<OpenImage>>, most: u64) -> Vec<Vec<Arc<OpenImage>>> {
    let mut last_file = None;
    split(images, most as usize, |image| {
        let is_first = last_file.replace(image.file.id) != Some(image.file.id);
        let of_file = u64::from(is_first) * image.file.size.max(LEAST_BYTES_OF_FILE);
        image.entry.size().max(of_file).max(1) as usize
    })
}

/// Waits for room, which the images then hold until they are dropped.
async fn with_room(images: Vec<Arc<OpenImage>>, room: Arc<Semaphore>) -> Vec<Arc<OpenImage>> {
    let bytes = bytes_of(&images).min(OPEN_BYTES_PER_THREAD.into());
    let held = Arc::new(room.acquire_many_owned(bytes as u32).await.ok());
    (images.iter()).for_each(|image| _ = image.memo.get_or_compute(|| held.clone()));
    images
}

fn open<J: Job>(
    job: &J,
    images: Vec<Arc<OpenImage>>,
    code_bytes: usize,
) -> Result<Vec<Piece<J::Output>>> {
    let (own, functions) = job.open(&images)?;
    let mut tasks = split(functions, code_bytes, |it| it.code_size()).into_iter();
    let first = in_runs(job, tasks.next().unwrap_or_default())?;
    let done = Piece::Done(own.into_iter().chain(first).collect());
    Ok([done]
        .into_iter()
        .chain(tasks.map(Piece::Pending))
        .collect())
}

fn in_runs<J: Job>(job: &J, functions: Vec<Launched>) -> Result<Vec<J::Output>> {
    (split(functions, job.code_per_run(), |it| it.code_size()).into_par_iter())
        .with_max_len(1)
        .map(|run| job.of_functions(&run))
        .collect()
}

/// Runs of one item, or of as many as fit in `most` bytes.
fn split<T>(items: Vec<T>, most: usize, mut bytes: impl FnMut(&T) -> usize) -> Vec<Vec<T>> {
    let (mut runs, mut filled) = (Vec::<Vec<_>>::new(), 0_usize);
    for item in items {
        let bytes = bytes(&item);
        filled = filled.saturating_add(bytes);
        match runs.last_mut().filter(|_| filled <= most) {
            Some(run) => run.push(item),
            None => {
                filled = bytes;
                runs.push(vec![item]);
            }
        }
    }
    runs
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_holds_what_fits_or_one_item_that_does_not() {
        let runs = split(vec![4, 6, 1, 30, 2, 2, 7], 10, |&it| it);
        assert_eq!(runs, [vec![4, 6], vec![1], vec![30], vec![2, 2], vec![7]]);
    }
}
