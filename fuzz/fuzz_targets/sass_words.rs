#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| cuxray_fuzz::sass_words(data));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    cuxray_fuzz::mutate_words(&mut data[..most.max(size)], size, seed)
        .unwrap_or_else(|| libfuzzer_sys::fuzzer_mutate(data, size, size.max(1)))
        .min(most)
});
