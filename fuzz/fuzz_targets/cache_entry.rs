#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| cuxray_fuzz::cache_entry(data));
